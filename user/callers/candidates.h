/* The files in which a function is looked for: those that are loaded, or are about to be. */
#pragma once

#include "base/error.h"
#include "callers/definitions.h"

struct candidate {
	struct image *image;
	char *path;
	uint64_t device;
	uint64_t inode;
	bool is_owned; /* otherwise the image is that of a loaded module */
	bool is_program;
};

struct candidates {
	VECTOR(struct candidate) list;
	bool is_loaded;
	char unread[NAME_MAX + 1]; /* a file that more privilege would have opened, or "" */
};

/* With a library named in `target`, only that one. */
int candidates_gather(const struct target *target, const struct definitions_scope *scope,
		      struct candidates *out, struct error *err);
void candidates_release(struct candidates *candidates);
