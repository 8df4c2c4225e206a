/* Directories in which root writes, and in which no other user can have planted anything. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct directory {
	char path[PATH_MAX]; /* absolute */
	bool created;
};

/*
 * For use by its path, also by other processes. Makes the directory if it is missing, open to all
 * for reading. Refuses a symlink, one that is not root's, and one that another user could move
 * away. `option` is the flag by which the user can choose another.
 */
int directory_prepare(struct directory *dir, const char *path, const char *option,
		      struct error *err);

/* After a failed start: removes the directory if we made it, and it is empty. */
void directory_undo(struct directory *dir);

/*
 * For files that we name ourselves. Returns a descriptor for the *at() calls, or an error. Makes
 * the directory if it is missing, closed to other users. Refuses another user's symlink, and a
 * directory in which another user could replace our files. A sticky one, such as /tmp, is taken.
 */
int directory_open_private(const char *path, const char *option, struct error *err);

/* A new file there, which only we can read. Returns a descriptor for writing, or -errno. */
int directory_create_file(int dir_fd, const char *name);
