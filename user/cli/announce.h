/* The line on standard error that says that the probes are live. */
#pragma once

#include "cli/session_options.h"

/* "Tracing WHAT of WHOM, for HOW LONG". */
void announce(const char *what, const struct session_opts *opts, const struct selector *selector);
