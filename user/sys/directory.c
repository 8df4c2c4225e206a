#include "sys/directory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MODE 0755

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

int directory_prepare(struct directory *dir, const char *path, const char *option,
		      struct error *err)
{
	char given[PATH_MAX - NAME_MAX];
	struct stat file;

	*dir = (struct directory){ 0 };
	if ((size_t)snprintf(given, sizeof(given), "%s", path) >= sizeof(given))
		return error_input(err, "the path of %s is too long; choose a shorter one", option);
	trim(given);
	dir->created = !mkdir(given, MODE);
	if (!dir->created && errno != EEXIST)
		return error_system(err, -errno, "make the directory %s for %s", given, option);
	if ((dir->created && chmod(given, MODE)) || lstat(given, &file))
		return error_system(err, -errno, "use the directory %s", given);
	if (flaw(&file)) {
		if (dir->created)
			rmdir(given);
		return error_input(err, "%s %s; give %s a real directory that only root can write",
				   given, flaw(&file), option);
	}
	if (!realpath(given, dir->path))
		return error_system(err, -errno, "use the directory %s", given);
	return 0;
}

void directory_undo(struct directory *dir)
{
	if (dir->created)
		rmdir(dir->path);
	dir->created = false;
}
