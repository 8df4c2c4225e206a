/* Finds the code that a name stands for, in running processes or in a program yet to start. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "callers/pids.h"
#include "callers/target.h"
#include "symbols/user.h"
#include "base/vector.h"

/* Each needs a probe of its own, and each probe takes the kernel a while to remove. */
#define MOST_DEFINITIONS 64

enum definition_kind {
	DEFINITION_PLAIN,
	DEFINITION_RESOLVER, /* of an IFUNC: it returns the code that is really called */
	DEFINITION_VDSO,
};

struct definition {
	enum definition_kind kind;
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

struct definitions_scope {
	struct user_symbols *symbols;
	const struct pids *running;
	const char *program;	/* the path of one that is about to start, or NULL */
	char *const *arguments; /* its arguments, from the first on */
};

/*
 * An IFUNC gives its resolver, and what that has already chosen in the running processes.
 * A name that is not found is bad input, with the nearest names in the message.
 */
int definitions_find(const struct target *target, const struct definitions_scope *scope,
		     struct definitions *out, struct error *err);

/* Adds the code at `place`, unless it is listed already. Returns 0 or a negative errno. */
int definitions_add_place(struct definitions *definitions, const struct user_place *place);

void definitions_release(struct definitions *definitions);
