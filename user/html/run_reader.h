/* Reads the JSON lines of watch or govern back into a run. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "html/run.h"

#define RUN_MAX_LINE_BYTES ((size_t)256 << 20)

/*
 * Adds the stream's intervals to `run`, which the caller releases even after an error. With
 * `without_ids`, pids and tids are no part of a row's key, as they differ from run to run.
 * `cut_line` becomes the number of a last line that ends too early, or 0.
 */
int run_read(FILE *in, bool without_ids, struct run *run, uint64_t *cut_line, struct error *err);
