#include "cmd/govern/preload.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "client/pages.h"

#define SHIM_FILE "libwakelat-preload.so"

/* Out of the way of the low numbers that shells and daemons take for themselves. */
#define COPY_FD_FLOOR 200

static int find_shim(char path[PATH_MAX], struct error *err)
{
	char *slash = realpath("/proc/self/exe", path) ? strrchr(path, '/') : NULL;

	if (slash && (size_t)(slash - path) + sizeof("/" SHIM_FILE) <= PATH_MAX) {
		memcpy(slash, "/" SHIM_FILE, sizeof("/" SHIM_FILE));
		if (!access(path, R_OK))
			return 0;
	}
	if (realpath(WAKELAT_PRELOAD_PATH, path))
		return 0;
	return error_fail(err, -ENOENT,
			  "--preload needs " WAKELAT_PRELOAD_PATH ", "
			  "or that file beside wakelat itself; install it");
}

static bool open_to_all(const char *path)
{
	char part[PATH_MAX];
	struct stat file;

	if (stat(path, &file) || !(file.st_mode & S_IROTH))
		return false;
	snprintf(part, sizeof(part), "%s", path);
	for (char *slash; (slash = strrchr(part, '/')) && slash > part;) {
		*slash = '\0';
		if (stat(part, &file) || !(file.st_mode & S_IXOTH))
			return false;
	}
	return true;
}

/* The descriptor stays open across exec. */
static int copy_to_memory(const char *path)
{
	int source = open(path, O_RDONLY | O_CLOEXEC);
	int memory = memfd_create(SHIM_FILE, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	ssize_t copied = -1;
	int result = -1;

	while (source >= 0 && memory >= 0 && (copied = sendfile(memory, source, NULL, INT_MAX)) > 0)
		continue;
	if (!copied &&
	    !fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL)) {
		result = fcntl(memory, F_DUPFD, COPY_FD_FLOOR);
		result = result < 0 ? dup(memory) : result;
	}
	result = result < 0 ? -errno : result;
	close_if_open(memory);
	close_if_open(source);
	return result;
}

/* The command inherits our own filters, which allow sockets and polls: we use them too. */
static int vouch_for_own_filters(struct error *err)
{
	unsigned int filters = preload_count_filters(getpid());
	char text[16];

	snprintf(text, sizeof(text), "%u", filters);
	return filters && setenv(SECCOMP_VARIABLE, text, 0) ? error_no_memory(err) : 0;
}

static int append_to_variable(const char *name, const char *item, struct error *err)
{
	const char *others = getenv(name);
	char *list;
	int result;

	if (asprintf(&list, "%s%s%s", others ? others : "", others && *others ? ":" : "", item) < 0)
		return error_no_memory(err);
	result = setenv(name, list, 1) ? error_no_memory(err) : 0;
	free(list);
	return result;
}

int preload_arrange(const char *program, uid_t uid, int *copy_fd, struct error *err)
{
	char path[PATH_MAX];
	int result = find_shim(path, err);

	*copy_fd = -1;
	if (result)
		return result;
	/* LD_PRELOAD cannot quote its separators. */
	if ((uid && !open_to_all(path)) || strpbrk(path, " :")) {
		result = copy_to_memory(path);
		if (result < 0)
			return error_system(err, result, "copy %s", path);
		*copy_fd = result;
		snprintf(path, sizeof(path), "/proc/self/fd/%d", *copy_fd);
	}
	/* Last, so that a sanitizer's library stays first. */
	result = append_to_variable("LD_PRELOAD", path, err);
	/* The shim makes this the default, but a program can bring defaults of its own. */
	if (!result && preload_needs_asan(program))
		result = append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0", err);
	return result ? result : vouch_for_own_filters(err);
}
