/* What a recipe, or the command line, asks for. Pure. */
#pragma once

#include "base/vector.h"
#include "cmd/hist/language/source.h"

enum {
	RECIPE_MAX_COMMANDS = 65536,
	RECIPE_PATH_SIZE = 1024,
};

enum recipe_command_kind {
	RECIPE_TRIGGER,	  /* write `text` to the trigger file of `event` */
	RECIPE_SYNTHETIC, /* define or remove `text` */
	RECIPE_SHOW,	  /* print the tables of `event` */
	RECIPE_SLEEP,
	RECIPE_SKIPPED, /* is not run, or has no meaning here; `text` says why */
};

struct recipe_command {
	enum recipe_command_kind kind;
	unsigned int line; /* 0 on the command line */
	char *event;
	char *text;
	bool replace;
	uint64_t sleep_ns;
};

/* All zeros is empty. */
struct recipe_commands {
	VECTOR(struct recipe_command) list;
	char directory[RECIPE_PATH_SIZE]; /* where `cd` has led */
	unsigned int skipped_line;	  /* the last that got a note */
	unsigned int block_depth;	  /* of the loops, conditions and functions that are open */
	bool expects_body; /* the last command was the head of a loop or a condition */
};

/* Adds `command` with copies of `event` and `text`, which may be NULL. */
int recipe_commands_add(struct recipe_commands *commands, struct recipe_command command,
			const char *event, const char *text, struct error *err);

/*
 * Adds what the shell commands in `line` ask for, or nothing. Returns what shell_split() does
 * for an incomplete line.
 */
int recipe_commands_parse(struct recipe_commands *commands, const char *line, unsigned int number,
			  struct error *err);

/* Frees all but the first `count`; with 0, all memory. */
void recipe_commands_truncate(struct recipe_commands *commands, size_t count);
