/* Where the commands of `hist -f` come from: a file, or a stream that is still being written. */
#pragma once

#include "cmd/hist/recipe/recipe.h"

struct hist_input {
	const char *name; /* for messages; NULL for the command line */
	struct recipe_commands commands;
	struct recipe recipe;
	int fd;	      /* -1 once all has been read */
	int ready_fd; /* readable when `fd` is, for as long as more may come */
	bool faulty;  /* a line was refused while tracing, and the run went on */
};

#define HIST_INPUT_EMPTY                                                                           \
	{                                                                                          \
		.fd = -1, .ready_fd = -1                                                           \
	}

/* Reads a file to its end. Reads "-" until it has a trigger and its writer pauses. */
int hist_input_open(struct hist_input *input, const char *path, struct error *err);
void hist_input_close(struct hist_input *input);

/* Reads what has arrived. A wrong line is reported and left out. */
int hist_input_read_more(struct hist_input *input, struct error *err);

/* Says in `err` which line it is about. */
void hist_input_locate(const struct hist_input *input, unsigned int line, struct error *err);

/* Prints an error that is not to end the run. */
void hist_input_complain(struct hist_input *input, struct error *err);
