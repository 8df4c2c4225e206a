#include "symbols/files.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int locate(int root, const char *path, int flags)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags, .resolve = RESOLVE_IN_ROOT };

	if (root == OWN_ROOT)
		return open(path, O_PATH | O_CLOEXEC | flags);
	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static int open_regular(int root, const char *path, int flags)
{
	int location = locate(root, path, flags);
	int fd = -ENOEXEC;
	struct stat status;

	if (location < 0)
		return -errno;
	if (!fstat(location, &status) && S_ISREG(status.st_mode)) {
		char link[32];

		snprintf(link, sizeof(link), "/proc/self/fd/%d", location);
		/* O_NONBLOCK, or the owner's lease on the file could hold us up. */
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			fd = -errno;
	}
	close(location);
	return fd;
}

int files_open_regular(int root, const char *path)
{
	return open_regular(root, path, 0);
}

int files_open_no_link(int root, const char *path)
{
	return open_regular(root, path, O_NOFOLLOW);
}

int files_open_root(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/root", pid);

	int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root < 0 ? -errno : root;
}

int files_split_root(const char **path, int *root)
{
	static const char before[] = "/proc/", after[] = "/root/";
	char *rest;

	if (strncmp(*path, before, strlen(before)) != 0)
		return 0;

	unsigned long pid = strtoul(*path + strlen(before), &rest, 10);

	if (!pid || pid > INT32_MAX || strncmp(rest, after, strlen(after)) != 0)
		return 0;
	*path = rest + strlen(after) - 1;
	*root = files_open_root(pid);
	return *root < 0 ? *root : 0;
}
