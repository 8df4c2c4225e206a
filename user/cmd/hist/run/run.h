/* Executes the commands of `hist`. */
#pragma once

#include "cmd/hist/recipe/input.h"
#include "cmd/hist/run/output.h"

/*
 * First tries every command known so far with nothing attached, then traces. Returns the exit
 * status, or a negative errno.
 */
int hist_run(const struct session_opts *opts, struct hist_input *input,
	     const struct shown_events *shown, struct error *err);
