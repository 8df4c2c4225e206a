#include "sys/path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

#define MAX_LINKS 40 /* the kernel's MAXSYMLINKS */

struct walk {
	const char *path;
	const char *option;
	unsigned int flags;
	unsigned int links;
	bool in_process_root; /* below /proc/PID/root, where a container's root is not ours */
	char rest[PATH_MAX];
	struct resolved_path *at;
};

uid_t calling_user(void)
{
	const char *sudo_uid = getenv("SUDO_UID");
	struct error ignored;
	uint64_t caller;

	return sudo_uid && !parse_number(sudo_uid, 0, UINT32_MAX, &caller, &ignored) ? caller
										     : geteuid();
}

bool user_is_trusted(uid_t uid)
{
	return !uid || uid == geteuid() || uid == calling_user();
}

bool others_control(const struct stat *directory)
{
	return !user_is_trusted(directory->st_uid) ||
	       (directory->st_mode & (S_IWGRP | S_IWOTH) && !(directory->st_mode & S_ISVTX));
}

static int enter(struct walk *walk, const char *name, int flags, struct error *err)
{
	int fd = openat(walk->at->dir_fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
	struct stat status;

	if (fd < 0)
		return -errno;
	close_if_open(walk->at->dir_fd);
	walk->at->dir_fd = fd;
	if (walk->flags & PATH_TRUSTED_PARENTS && (fstat(fd, &status) || others_control(&status)))
		return error_input(err,
				   "%s is below '%s', in which another user could replace it; give "
				   "%s a path that only root can write",
				   walk->path, name, walk->option);
	return 0;
}

/* Moves the next component from `rest` to `name`. "dir/" ends in ".", as for the kernel. */
static int take_component(struct walk *walk)
{
	const char *start = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(start, "/");

	if (length > NAME_MAX)
		return -ENAMETOOLONG;
	snprintf(walk->at->name, sizeof(walk->at->name), "%.*s", length ? (int)length : 1,
		 length ? start : ".");
	memmove(walk->rest, start + length, strlen(start + length) + 1);
	return 0;
}

/* Puts the link's text before the rest of the path. */
static int expand_link(struct walk *walk, int link_fd, struct error *err)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link_fd, "", target, sizeof(target));
	size_t rest = strlen(walk->rest) + 1;

	if (length <= 0)
		return length ? -errno : -ENOENT;
	if (++walk->links > MAX_LINKS)
		return -ELOOP;
	if (length + rest > sizeof(walk->rest))
		return -ENAMETOOLONG;
	memmove(walk->rest + length, walk->rest, rest);
	memcpy(walk->rest, target, length);
	return target[0] == '/' ? enter(walk, "/", 0, err) : 0;
}

static int check_link(const struct walk *walk, uid_t owner, bool is_proc, struct error *err)
{
	const char *name = walk->at->name;

	/* In a user namespace, the kernel's own link has an owner that is not mapped. */
	if (!user_is_trusted(owner) && !(is_proc && !strcmp(name, "self")))
		return error_input(err,
				   "%s leads through '%s', a symlink of another user (uid %u); "
				   "remove it, or give %s another path",
				   walk->path, name, owner, walk->option);
	if (walk->in_process_root)
		return error_input(err,
				   "%s leads through '%s', a symlink that may point out of that "
				   "process's root; give %s the path that it stands for",
				   walk->path, name, walk->option);
	return 0;
}

/* Returns 1 at the end of the path. The link is held open, so its text is its owner's. */
static int follow_link(struct walk *walk, int link_fd, uid_t owner, struct error *err)
{
	struct statfs system;
	bool is_proc = !fstatfs(link_fd, &system) && system.f_type == PROC_SUPER_MAGIC;

	if (check_link(walk, owner, is_proc, err))
		return -EINVAL;
	if (!is_proc)
		return expand_link(walk, link_fd, err);
	walk->in_process_root = !strcmp(walk->at->name, "root");
	if (*walk->rest)
		return enter(walk, walk->at->name, 0, err);
	walk->at->is_proc_link = true;
	return 1;
}

/* Returns 1 at the end of the path. */
static int step(struct walk *walk, struct error *err)
{
	int result = take_component(walk), fd;
	bool last = !*walk->rest;
	struct stat status;

	if (result)
		return result;
	if (last && walk->flags & PATH_KEEP_LAST_LINK)
		return 1;
	fd = openat(walk->at->dir_fd, walk->at->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && !fstat(fd, &status) && S_ISLNK(status.st_mode))
		result = follow_link(walk, fd, status.st_uid, err);
	else
		result = last ? 1 : enter(walk, walk->at->name, O_NOFOLLOW, err);
	close_if_open(fd);
	return result;
}

static int start(struct walk *walk, struct error *err)
{
	char base[PATH_MAX] = "";

	if (!*walk->path)
		return -ENOENT;
	/* The working directory's parents count too. */
	if (walk->flags & PATH_TRUSTED_PARENTS && *walk->path != '/' && !getcwd(base, sizeof(base)))
		return -errno;
	if ((size_t)snprintf(walk->rest, sizeof(walk->rest), "%s%s%s", base, *base ? "/" : "",
			     walk->path) >= sizeof(walk->rest))
		return -ENAMETOOLONG;
	return enter(walk, *walk->rest == '/' ? "/" : ".", 0, err);
}

int path_resolve(const char *path, unsigned int flags, const char *option,
		 struct resolved_path *out, struct error *err)
{
	struct walk walk = { .path = path, .option = option, .flags = flags, .at = out };
	int result;

	*out = (struct resolved_path){ .dir_fd = AT_FDCWD };
	for (result = start(&walk, err); !result;)
		result = step(&walk, err);
	if (result > 0)
		return 0;
	close_if_open(out->dir_fd);
	out->dir_fd = -1;
	return result;
}
