/* Opens each file that the user names for us to write, so that doing it as root harms nothing. */
#pragma once

#include <sys/types.h>

#include "sys/path.h"

struct outfile {
	int fd;
	bool is_regular;
	bool created;
	char label[256]; /* for messages: 'PATH', or standard output */

	/* The rest is private. */
	struct resolved_path place;
	const char *option;
	bool inherited; /* the caller's shell has opened it, and chose whether to truncate it */
	struct outfile *next;
};

/*
 * `path` is NULL or "-" for standard output, and `option` is the flag that gave it. Refuses another
 * user's symlink, and a file that is open here already. Waits ten seconds for a FIFO's reader, or
 * until a stop signal. An existing file keeps its contents until outfile_truncate().
 *
 * `file` must not move until it is closed, which is allowed after a failure too. For one thread.
 */
int outfile_open(struct outfile *file, const char *path, const char *option, struct error *err);

/* Does nothing to a pipe, a device or standard output. Returns 0 or -errno. */
int outfile_truncate(const struct outfile *file, off_t size);

/* With `discard`, removes the file if we made it. */
void outfile_close(struct outfile *file, bool discard);
