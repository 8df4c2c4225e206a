/* In the page's data, a moment is counted from the run's start, which is `origin_ns`. */
#pragma once

#include "base/json.h"
#include "base/units.h"
#include "cmd/report/columns.h"

static inline void page_write_span(struct json *json, struct time_span span, uint64_t origin_ns)
{
	json_int(json, "start_us", (int64_t)(span.start_ns - origin_ns) / (int64_t)NS_PER_US);
	json_int(json, "end_us", (int64_t)(span.end_ns - origin_ns) / (int64_t)NS_PER_US);
}

static inline void page_write_column(struct json *json, const struct column *column,
				     uint64_t origin_ns)
{
	page_write_span(json, column->span, origin_ns);
	json_double(json, "measured_s", (double)column->measured_ns / NS_PER_S);
}
