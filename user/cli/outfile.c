#include "cli/outfile.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "cli/command.h"
#include "cli/signals.h"

enum {
	READER_WAIT_S = 10,
	READER_POLL_MS = 20,
	/* With O_NONBLOCK, a FIFO that nobody reads fails with ENXIO and does not hang. */
	OPEN_FLAGS = O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
};

/* Which files are open is a fact about the process, whichever command or module opened them. */
static struct outfile *open_files;

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int inherit(struct outfile *file, int fd, struct error *err)
{
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return error_fail(err, -EBADF,
				  "%s is closed, so the results would be lost; give %s a file",
				  file->label, file->option);
	file->inherited = true;
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return file->fd < 0 ? error_system(err, -errno, "write to %s", file->label) : 0;
}

/*
 * The N of /dev/stdout or /dev/fd/N, or -1. Opening it again would undo >>, and fail on a socket.
 */
static int own_descriptor(const struct resolved_path *place)
{
	struct stat named, own;
	struct error ignored;
	uint64_t fd;

	if (!place->is_proc_link || parse_number(place->name, 0, INT_MAX, &fd, &ignored) ||
	    fstatat(place->dir_fd, place->name, &named, 0) || fstat((int)fd, &own))
		return -1;
	return same_file(&named, &own) ? (int)fd : -1;
}

static int try_open(struct outfile *file)
{
	const struct resolved_path *place = &file->place;

	file->fd = openat(place->dir_fd, place->name, OPEN_FLAGS | O_CREAT | O_EXCL, 0666);
	file->created = file->fd >= 0;
	if (!file->created && errno == EEXIST)
		file->fd = openat(place->dir_fd, place->name,
				  OPEN_FLAGS | (place->is_proc_link ? 0 : O_NOFOLLOW));
	return file->fd < 0 || fcntl(file->fd, F_SETFL, 0) ? -errno : 0;
}

static bool is_fifo(const struct resolved_path *place)
{
	struct stat status;

	return !fstatat(place->dir_fd, place->name, &status, 0) && S_ISFIFO(status.st_mode);
}

/* The kernel has no event for a reader's coming, but for the end of an open that blocks. */
static int wait_for_reader(struct outfile *file)
{
	uint64_t end_ns = monotonic_ns() + READER_WAIT_S * NS_PER_S;
	int code;

	note("waiting up to %ds for a reader of the FIFO %s", READER_WAIT_S, file->label);
	do {
		poll(NULL, 0, READER_POLL_MS);
		code = try_open(file);
	} while (code == -ENXIO && !stop_signal_pending() && monotonic_ns() < end_ns);
	return code;
}

static int open_path(struct outfile *file, const char *path, struct error *err)
{
	int code = path_resolve(path, 0, file->option, &file->place, err), own;

	if (code == -EINVAL)
		return code;
	own = code ? -1 : own_descriptor(&file->place);
	if (own >= 0)
		return inherit(file, own, err);
	if (!code)
		code = try_open(file);
	if (code == -ENXIO && is_fifo(&file->place)) {
		code = wait_for_reader(file);
		if (code == -ENXIO)
			return error_fail(err, code,
					  "nobody reads the FIFO %s; start its reader first",
					  file->label);
	}
	return code ? error_system(err, code, "write to %s", file->label) : 0;
}

/* With fs.protected_hardlinks off, a hard link redirects a write as a symlink does. */
static bool may_be_planted(const struct outfile *file, const struct stat *status)
{
	struct stat directory;

	if (file->inherited || !file->is_regular || status->st_nlink < 2)
		return false;
	return fstat(file->place.dir_fd, &directory) || directory.st_mode & (S_IWGRP | S_IWOTH) ||
	       (!user_is_trusted(directory.st_uid) && directory.st_uid != status->st_uid);
}

static int check_opened(struct outfile *file, struct error *err)
{
	struct stat status, other_status;

	if (fstat(file->fd, &status))
		return error_system(err, -errno, "write to %s", file->label);
	file->is_regular = S_ISREG(status.st_mode);
	if (may_be_planted(file, &status))
		return error_input(err,
				   "%s is a hard link that another user could have made; remove "
				   "it, or give %s another path",
				   file->label, file->option);
	/* A terminal and /dev/null can take two outputs. */
	if (S_ISCHR(status.st_mode))
		return 0;
	for (const struct outfile *other = open_files; other; other = other->next)
		if (!fstat(other->fd, &other_status) && same_file(&status, &other_status))
			return error_input(err,
					   "two outputs would both go to %s; give %s and %s "
					   "different files",
					   file->label, other->option, file->option);
	return 0;
}

int outfile_open(struct outfile *file, const char *path, const char *option, struct error *err)
{
	int result;

	*file = (struct outfile){
		.fd = -1, .label = "standard output", .place.dir_fd = -1, .option = option
	};
	if (path && strcmp(path, "-") != 0) {
		snprintf(file->label, sizeof(file->label), "'%.250s'", path);
		result = open_path(file, path, err);
	} else {
		result = inherit(file, STDOUT_FILENO, err);
	}
	if (!result)
		result = check_opened(file, err);
	if (result) {
		outfile_close(file, true);
		return result;
	}
	file->next = open_files;
	open_files = file;
	return 0;
}

int outfile_truncate(const struct outfile *file, off_t size)
{
	return file->is_regular && !file->inherited && ftruncate(file->fd, size) ? -errno : 0;
}

void outfile_close(struct outfile *file, bool discard)
{
	for (struct outfile **link = &open_files; *link; link = &(*link)->next) {
		if (*link == file) {
			*link = file->next;
			break;
		}
	}
	if (discard && file->created)
		unlinkat(file->place.dir_fd, file->place.name, 0);
	close_if_open(file->fd);
	close_if_open(file->place.dir_fd);
	*file = (struct outfile){ .fd = -1, .place.dir_fd = -1 };
}
