#include "govern/preload.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/files.h"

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
			  "--preload needs " WAKELAT_PRELOAD_PATH ", or that file beside wakelat "
			  "itself; install it");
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

int preload_arrange(uid_t uid, int *copy_fd, struct error *err)
{
	const char *others = getenv("LD_PRELOAD");
	char path[PATH_MAX];
	char *list;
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
	if (asprintf(&list, "%s%s%s", others ? others : "", others && *others ? ":" : "", path) < 0)
		return error_no_memory(err);
	result = setenv("LD_PRELOAD", list, 1) ? error_no_memory(err) : 0;
	free(list);
	return result;
}

static const char *elf_obstacle(Elf *elf)
{
	size_t count = 0;

	/* A script: its interpreter is not looked into. */
	if (elf_kind(elf) != ELF_K_ELF || elf_getphdrnum(elf, &count))
		return NULL;
	if (gelf_getclass(elf) != ELFCLASS64)
		return "is a 32-bit program";
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;

		if (gelf_getphdr(elf, (int)i, &header) && header.p_type == PT_INTERP)
			return NULL;
	}
	return "is statically linked";
}

const char *preload_obstacle(const char *program, uid_t uid)
{
	const char *obstacle;
	struct stat file;
	Elf *elf;
	int fd;

	if (stat(program, &file) || !S_ISREG(file.st_mode))
		return NULL;
	if (file.st_mode & S_ISUID && file.st_uid != uid)
		return "is setuid";
	if (file.st_mode & S_ISGID && (uid || file.st_gid != getgid()))
		return "is setgid";
	if (uid && getxattr(program, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	fd = open(program, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	obstacle = elf_obstacle(elf);
	elf_end(elf);
	close(fd);
	return obstacle;
}
