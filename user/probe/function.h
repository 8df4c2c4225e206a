/* Finds the code that a name stands for, in running processes or in a program yet to start. */
#pragma once

#include <stdint.h>

#include "probe/function_files.h"

/* Each needs a probe of its own, and each probe takes the kernel a while to remove. */
#define MOST_DEFINITIONS 64

enum definition_kind {
	DEFINITION_PLAIN,
	DEFINITION_RESOLVER, /* of an IFUNC: it returns the code that is really called */
	DEFINITION_VDSO,
};

struct definition {
	enum definition_kind kind;
	int rank; /* see definition_is_current() */
	int fd;
	uint64_t device;
	uint64_t inode;
	uint64_t offset;
	char file_name[NAME_MAX + 1];
};

struct definitions {
	VECTOR(struct definition) list;
	bool is_loaded; /* false if a library was named that none of the processes has yet */
	char unread[NAME_MAX + 1]; /* a file that could not be searched, or "" */
};

/*
 * An IFUNC gives its resolver, and what that has already chosen in the running processes.
 * A name that is not found is bad input, with the nearest names in the message.
 */
int function_find(const struct function_name *name, const struct function_scope *scope,
		  struct definitions *out, struct error *err);

/* Adds the code at `place`, unless it is listed already. Returns 0 or a negative errno. */
int definitions_add_place(struct definitions *definitions, const struct user_place *place);

/*
 * Whether a program that is linked today would get this one from its file: not an old version, a
 * later overload, or a compiler's copy, which may take other arguments.
 */
bool definition_is_current(const struct definitions *definitions,
			   const struct definition *definition);

void definitions_release(struct definitions *definitions);
