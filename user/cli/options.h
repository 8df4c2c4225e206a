/* Reads a command line from tables, which also make its --help. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "cli/command.h"

/* A table of these ends with an entry that has no `set`. */
struct option_spec {
	const char *name;  /* after "--"; may be NULL */
	char letter;	   /* after "-"; may be 0 */
	const char *value; /* the value's name in the help; NULL for a flag */
	const char *help;  /* one short line */
	/* `text` is NULL for a flag. The parser puts the option's name before an error. */
	int (*set)(void *field, const char *text, struct error *err);
	size_t offset; /* of the field in the group's values */
};

/* A table, and the struct that it fills. A list of these ends with { 0 }. */
struct option_group {
	const struct option_spec *specs;
	void *values;
};

struct arguments {
	char **words; /* what is not an option, in order */
	int count;
	char **command; /* what follows "--", ending in NULL; NULL if there is no "--" */
};

/* Options and words may be mixed; argv is reordered. --help prints the help and exits. */
int options_parse(const struct command *command, const struct option_group *groups, int argc,
		  char **argv, struct arguments *args, struct error *err);

/* Setters, by the type of their field. */
int option_flag(void *field, const char *text, struct error *err);    /* bool */
int option_text(void *field, const char *text, struct error *err);    /* const char *, not empty */
int option_once(void *field, const char *text, struct error *err);    /* the same, not repeated */
int option_count(void *field, const char *text, struct error *err);   /* uint64_t, from 1 */
int option_seconds(void *field, const char *text, struct error *err); /* uint64_t ns; "2" is 2s */
int option_duration(void *field, const char *text,
		    struct error *err); /* uint64_t ns; needs a unit */

/* Whether `text` is `name`, in any case and with '_' or '-'. */
bool option_is(const char *text, const char *name);

struct option_alias {
	const char *alias;
	const char *name;
};

/* The name for which `text` is an alias, or else `text`. The table ends with { 0 }. */
const char *option_unalias(const char *text, const struct option_alias *aliases);

/* The index of `text` in `choices`, which ends with NULL, or an error that lists them. */
int option_choice(const char *text, const char *const *choices, struct error *err);

/* Calls `set` for each item of a comma-separated list. */
int option_list(void *field, const char *text,
		int (*set)(void *field, const char *item, struct error *err), struct error *err);
