/*
 * The JSON object that the page's scripts draw. A moment is counted from the run's start. The
 * statistics are worked out here, but for those of a stretch that the reader zooms into.
 */
#pragma once

#include "base/json.h"
#include "cmd/report/page.h"

/* Returns 0 or -ENOMEM. */
int page_write_data(FILE *out, struct page_run *runs, size_t count);

/* Parts of that, for each other. */
int page_write_causes(struct json *json, struct causes *causes, uint64_t origin_ns);
void page_write_span(struct json *json, struct time_span span, uint64_t origin_ns);
void page_write_column(struct json *json, const struct column *column, uint64_t origin_ns);
