/* One self-contained HTML page for a run, or for two runs side by side. */
#pragma once

#include "cmd/report/page_data.h"

/* Returns 0 or -ENOMEM. The caller checks `out` for errors. */
int page_write(FILE *out, struct page_run *runs, size_t count);
