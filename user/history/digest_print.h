/* Answers from a history, as text and as JSON. `directory` is where its traces are. */
#pragma once

#include <stdio.h>

#include "history/digest.h"

typedef VECTOR(char *) file_paths;

/* One line `wait`, in words. */
void past_wait_print(FILE *out, const struct past_line *line, const char *directory);

/* Returns 0 or -ENOMEM. */
int digest_print(FILE *out, const struct digest *digest, const char *directory);

/* The line `coverage`. */
void digest_json(FILE *out, const struct digest *digest, const char *directory,
		 const file_paths *bad_files);
