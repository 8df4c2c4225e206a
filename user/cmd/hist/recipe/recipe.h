/*
 * Reads a recipe as it was pasted: it finds the commands among prompts, comments and old output,
 * and undoes what web pages and editors did to them. Pure.
 */
#pragma once

#include "cmd/hist/recipe/commands.h"
#include "cmd/hist/recipe/shell.h"

/* Start with all zeros but `commands`. */
struct recipe {
	struct recipe_commands *commands;
	unsigned int line_number; /* of the command that an error is about */

	unsigned int lines_read;
	char line[SHELL_LINE_MAX];
	size_t line_length;
	bool line_too_long;
	bool after_return;
	char command[SHELL_LINE_MAX]; /* not empty while it is continued */
	bool in_quotes;
	bool in_transcript; /* the last command had a prompt, so its output may follow */
};

/* Takes bytes from `input` up to the end of one line. After an error it can go on with the next. */
int recipe_feed(struct recipe *recipe, struct span *input, struct error *err);

/* The input has ended. */
int recipe_finish(struct recipe *recipe, struct error *err);
