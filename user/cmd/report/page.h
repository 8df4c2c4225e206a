/* One self-contained HTML page for a run, or for two runs side by side. */
#pragma once

#include <stdio.h>

#include "cmd/report/run.h"

enum {
	PAGE_MAX_RUNS = 2,
	PAGE_MAX_ROWS = 2000, /* of a run; the rest share one row */
};

struct page_run {
	const char *name;
	struct run run; /* not empty */
};

/* Returns 0 or -ENOMEM. The caller checks `out` for errors. */
int page_write(FILE *out, struct page_run *runs, size_t count);
