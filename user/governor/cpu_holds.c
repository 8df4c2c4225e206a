#include "governor/cpu_holds.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/files.h"
#include "sys/cpuidle.h"

struct record_path {
	char text[PATH_MAX];
};

static struct record_path record_of(const char *run_dir, unsigned int cpu)
{
	struct record_path path;

	snprintf(path.text, sizeof(path.text), "%s/cpu%u.poll", run_dir, cpu);
	return path;
}

/* Whoever can open a file can lock it, and in a sticky directory anybody can make one. */
static int open_record(const char *path, int flags)
{
	int fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, 0600);
	struct stat file;

	if (fd < 0)
		return -errno;
	if (!fstat(fd, &file) && S_ISREG(file.st_mode) && !file.st_uid)
		return fd;
	close(fd);
	return -EPERM;
}

/* One at a time changes the records, until it closes the descriptor that this returns. */
static int take_turn(const char *run_dir)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/cpus.poll", run_dir);
	fd = open_record(path, O_CREAT);
	if (fd >= 0)
		flock(fd, LOCK_EX);
	return fd;
}

/* Returns -EBUSY if the limit is neither of the two. */
static int change_limit(unsigned int cpu, const char *from, const char *to)
{
	struct cpu_path path = cpu_limit_path(cpu);
	char value[32];
	int result = read_small_file(path.text, value, sizeof(value)), fd;

	if (result || !strcmp(value, to))
		return result;
	if (strcmp(value, from) != 0)
		return -EBUSY;
	fd = open(path.text, O_WRONLY | O_CLOEXEC);
	result = fd < 0 || write(fd, to, strlen(to)) < 0 ? -errno : 0;
	close_if_open(fd);
	return result;
}

/* Closes the record. Returns 1 for the last holder, 0 for another, or a negative errno. */
static int restore_if_last(const char *run_dir, unsigned int cpu, int fd)
{
	int result = 0;

	if (!flock(fd, LOCK_EX | LOCK_NB)) {
		result = change_limit(cpu, CPU_LIMIT_POLL, CPU_LIMIT_NONE);
		if (!result || result == -EBUSY || result == -ENOENT)
			result = unlink(record_of(run_dir, cpu).text) ? -errno : 1;
	}
	close(fd);
	return result;
}

/* The record comes first, so that no death can leave a setting without one. */
static int take_in_turn(const char *run_dir, unsigned int cpu)
{
	struct record_path record = record_of(run_dir, cpu);
	int fd = open_record(record.text, 0), result;
	char value[32];

	if (fd == -ENOENT) {
		result = read_small_file(cpu_limit_path(cpu).text, value, sizeof(value));
		if (result || strcmp(value, CPU_LIMIT_NONE) != 0)
			return result ? result : -EBUSY;
		fd = open_record(record.text, O_CREAT);
	}
	if (fd < 0)
		return fd;
	result = flock(fd, LOCK_SH) ? -errno : change_limit(cpu, CPU_LIMIT_NONE, CPU_LIMIT_POLL);
	if (result)
		restore_if_last(run_dir, cpu, fd);
	return result ? result : fd;
}

int cpu_hold_take(const char *run_dir, unsigned int cpu)
{
	int turn = take_turn(run_dir);
	int result = turn < 0 ? turn : take_in_turn(run_dir, cpu);

	close_if_open(turn);
	return result;
}

void cpu_hold_release(const char *run_dir, unsigned int cpu, int fd)
{
	int turn = take_turn(run_dir);

	restore_if_last(run_dir, cpu, fd);
	close_if_open(turn);
}

int cpu_holds_restore(const char *run_dir)
{
	int cpus = get_nprocs_conf(), restored = 0, failure = 0;

	for (int cpu = 0; cpu < cpus; cpu++) {
		struct record_path record = record_of(run_dir, cpu);
		int turn, fd, result;
		struct stat file;

		/* Another user's file is no record. */
		if (lstat(record.text, &file) || file.st_uid)
			continue;
		turn = take_turn(run_dir);
		fd = turn < 0 ? turn : open_record(record.text, 0);
		result = fd < 0 ? fd : restore_if_last(run_dir, cpu, fd);
		close_if_open(turn);
		if (result < 0 && result != -ENOENT)
			failure = result;
		restored += result > 0;
	}
	return failure ? failure : restored;
}
