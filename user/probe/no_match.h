/*
 * What a selection missed. Each call writes one sentence, in lower case and without a full stop,
 * and returns true; or returns false. Print it with text_print_message() or as a JSON string.
 * The probes must be loaded. Each call looks at every thread, unless the answer is known.
 */
#pragma once

#include "probe/select.h"

enum {
	NO_MATCH_SIZE = 1024
};

/* No thread matches now, and none has so far. It gives the nearest names. */
bool selector_no_match(struct selector *selector, char *text, size_t size);

/* -p leaves a process's children out, or --comm takes a main thread without its other threads. */
bool selector_omissions(struct selector *selector, char *text, size_t size);
