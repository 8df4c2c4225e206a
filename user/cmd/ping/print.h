/* The result of ping. */
#pragma once

#include <stdio.h>

#include "cmd/ping/ping.h"
#include "cmd/ping/wakeups.h"

struct ping_result {
	const struct ping_opts *opts;
	struct wakeup_figures figures;
	uint64_t spurious;
	bool explained;
};

void ping_print(FILE *out, const struct ping_result *result, bool with_histogram);
void ping_json(FILE *out, const struct ping_result *result);
