/* The files in which a function is looked for: those that are loaded, or are about to be. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "probe/function_name.h"
#include "probe/pids.h"
#include "symbols/user.h"

struct function_scope {
	struct user_symbols *symbols; /* may be NULL if none is running */
	const struct pids *running;
	const char *program;	/* the path of one that is about to start, or NULL */
	char *const *arguments; /* its arguments, from the first on */
};

struct function_file {
	struct image *image;
	char *path;
	uint64_t device;
	uint64_t inode;
	bool is_owned; /* otherwise the image is that of a loaded module */
	bool is_program;
};

struct function_files {
	VECTOR(struct function_file) list;
	bool is_loaded;
	char unread[NAME_MAX + 1]; /* a file that more privilege would have opened, or "" */
};

/* With a library named in `name`, only that one. */
int function_files_gather(const struct function_name *name, const struct function_scope *scope,
			  struct function_files *out, struct error *err);
void function_files_release(struct function_files *candidates);
