#include "base/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

int read_small_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), code;
	ssize_t length;

	text[0] = '\0';
	if (fd < 0)
		return error_code(-errno);
	length = read(fd, text, size - 1);
	code = -errno;
	close(fd);
	if (length < 0)
		return error_code(code);
	text[length - (length && text[length - 1] == '\n')] = '\0';
	return 0;
}

static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -errno;
	if (S_ISDIR(status.st_mode))
		return -EISDIR;
	return status.st_mode & 0111 ? 0 : -EACCES;
}

int find_program(const char *name, char path[PATH_MAX])
{
	const char *directories = getenv("PATH");
	int result = -ENOENT;

	if (strchr(name, '/') || !*name) {
		snprintf(path, PATH_MAX, "%s", name);
		return check_program(name);
	}
	for (const char *at = directories ? directories : "/usr/bin:/bin";; at++) {
		int length = (int)strcspn(at, ":"), code;

		snprintf(path, PATH_MAX, "%.*s/%s", length ? length : 1, length ? at : ".", name);
		code = check_program(path);
		if (!code)
			return 0;
		result = code == -EACCES ? code : result;
		at += length;
		if (!*at)
			return result;
	}
}
