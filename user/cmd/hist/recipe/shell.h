/* Splits a line into words and operators as a shell would. It expands nothing and runs nothing. */
#pragma once

#include "cmd/hist/language/source.h"

enum {
	SHELL_LINE_MAX = 2 * SOURCE_MAX,
	SHELL_MAX_TOKENS = 128,
	SHELL_INCOMPLETE = 1, /* a quote is open, or an operator waits for what follows it */
	SHELL_IN_QUOTES = 2,
};

enum token_kind {
	TOKEN_WORD,
	TOKEN_REPLACE, /* > */
	TOKEN_APPEND,  /* >> */
	TOKEN_PIPE,    /* | */
	TOKEN_INPUT,   /* < or << */
	/* The rest end a command. */
	TOKEN_SEPARATOR,  /* ; or && */
	TOKEN_OR,	  /* || */
	TOKEN_BACKGROUND, /* & */
};

struct token {
	enum token_kind kind;
	const char *word;	  /* without its quotes; "" for an operator */
	const char *at;		  /* in the line */
	const char *substitution; /* where $( or ` is in the line, or NULL; it stays in `word` */
};

struct tokens {
	struct token items[SHELL_MAX_TOKENS];
	unsigned int count;
	char text[SHELL_LINE_MAX + SHELL_MAX_TOKENS];
};

/*
 * The line has fewer than SHELL_LINE_MAX bytes. Returns 0, SHELL_INCOMPLETE, that and
 * SHELL_IN_QUOTES, or a negative errno.
 */
int shell_split(const struct source *line, struct tokens *out);
