/* What a session says on standard error about whom it measures. */
#pragma once

#include "cli/session_options.h"

/* "Tracing WHAT of WHOM, for HOW LONG". */
void announce(const char *what, const struct session_opts *opts, const struct selector *selector);

/* At the start: that nothing matches yet, or what the selection probably left out by mistake. */
void announce_gaps(const struct session_opts *opts, struct selector *selector);

/* At the end: that nothing ever matched, or that selected threads were missed. */
void announce_losses(const struct session_opts *opts, struct selector *selector);
