#include "symbols/files.h"

#include <errno.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int locate(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	if (root == OWN_ROOT)
		return open(path, O_PATH | O_CLOEXEC);
	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int files_open_regular(int root, const char *path)
{
	int location = locate(root, path);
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

const char *files_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
