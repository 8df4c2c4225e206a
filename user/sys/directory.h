/* A directory that only root can have written in. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct directory {
	char path[PATH_MAX]; /* absolute */
	bool created;
};

/*
 * Makes the directory if it is missing, open to all for reading. Refuses a symlink, and one that
 * is not root's. `option` is the flag by which the user can choose another.
 */
int directory_prepare(struct directory *dir, const char *path, const char *option,
		      struct error *err);

/* After a failed start: removes the directory if we made it, and it is empty. */
void directory_undo(struct directory *dir);
