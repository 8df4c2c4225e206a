#include "sys/directory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sys/path.h"

#define PUBLIC_MODE 0755
#define PRIVATE_MODE 0700

/* "link/" and "link/." would have lstat() follow the link. */
static void trim(char *path)
{
	size_t length = strlen(path);

	while (length > 1 &&
	       (path[length - 1] == '/' || (path[length - 1] == '.' && path[length - 2] == '/')))
		path[--length] = '\0';
}

static const char *flaw(const struct stat *file)
{
	if (S_ISLNK(file->st_mode))
		return "is a symlink";
	if (!S_ISDIR(file->st_mode))
		return "is not a directory";
	if (file->st_uid)
		return "is not root's";
	if (file->st_mode & (S_IWGRP | S_IWOTH) && !(file->st_mode & S_ISVTX))
		return "can be written by others than root";
	return NULL;
}

struct request {
	char path[PATH_MAX - NAME_MAX];
	const char *option;
	unsigned int path_flags;
	mode_t mode;
	bool created;
};

/* Returns an O_PATH descriptor of whatever has that name, after making it if it was missing. */
static int find_or_make(struct request *request, const char *path, struct error *err)
{
	struct resolved_path place;
	int result;

	if ((size_t)snprintf(request->path, sizeof(request->path), "%s", path) >=
	    sizeof(request->path))
		return error_input(err, "the path of %s is too long; choose a shorter one",
				   request->option);
	trim(request->path);
	result = path_resolve(request->path, request->path_flags, request->option, &place, err);
	if (result == -EINVAL)
		return result;
	if (!result) {
		/* On a frozen file system mkdir blocks, even if there is nothing to make. */
		bool exists = !faccessat(place.dir_fd, place.name, F_OK, AT_EACCESS);

		request->created = !exists && !mkdirat(place.dir_fd, place.name, request->mode);
		if (exists || request->created || errno == EEXIST)
			result = openat(place.dir_fd, place.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		else
			result = -1;
		result = result < 0 ? -errno : result;
		close(place.dir_fd);
	}
	if (result < 0)
		return error_system(err, result, "make the directory %s for %s", request->path,
				    request->option);
	return result;
}

int directory_prepare(struct directory *dir, const char *path, const char *option,
		      struct error *err)
{
	struct request request = { .option = option,
				   .path_flags = PATH_KEEP_LAST_LINK | PATH_TRUSTED_PARENTS,
				   .mode = PUBLIC_MODE };
	int fd = find_or_make(&request, path, err), result = 0;
	struct stat file;

	*dir = (struct directory){ 0 };
	if (fd < 0)
		return fd;
	/* chmod() undoes the umask. */
	if ((request.created && chmod(request.path, PUBLIC_MODE)) || fstat(fd, &file) ||
	    (!flaw(&file) && !realpath(request.path, dir->path)))
		result = error_system(err, -errno, "use the directory %s", request.path);
	else if (flaw(&file))
		result =
			error_input(err, "%s %s; give %s a real directory that only root can write",
				    request.path, flaw(&file), option);
	close(fd);
	if (result && request.created)
		rmdir(request.path);
	dir->created = !result && request.created;
	return result;
}

void directory_undo(struct directory *dir)
{
	if (dir->created)
		rmdir(dir->path);
	dir->created = false;
}

int directory_open_private(const char *path, const char *option, struct error *err)
{
	struct request request = { .option = option, .mode = PRIVATE_MODE };
	int fd = find_or_make(&request, path, err), result;
	struct stat file;

	if (fd < 0)
		return fd;
	if (fstat(fd, &file) || !S_ISDIR(file.st_mode))
		result = error_input(err, "%s is not a directory; give %s one", path, option);
	else if (others_control(&file))
		result = error_input(err,
				     "another user could replace the files in %s; give %s a "
				     "directory that only you can write",
				     path, option);
	else if ((result = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		result = error_system(err, -errno, "use the directory %s", path);
	close(fd);
	return result;
}

int directory_create_file(int dir_fd, const char *name)
{
	int fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd;
}
