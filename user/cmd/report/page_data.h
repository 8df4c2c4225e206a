/*
 * The JSON object that the page's scripts draw. The statistics are worked out here, but for those
 * of a stretch that the reader zooms into.
 */
#pragma once

#include <stdio.h>

#include "cmd/report/run.h"

enum {
	PAGE_MAX_RUNS = 2,
	PAGE_MAX_ROWS = 2000, /* of a run; the rest share one row */
};

struct page_run {
	const char *name;
	struct saved_run run; /* not empty */
};

/* Returns 0 or -ENOMEM. */
int page_write_data(FILE *out, struct page_run *runs, size_t count);
