#include "lines/history.h"

#include "base/clock.h"

enum {
	HISTORY_VERSION = 1
};

struct json history_line_begin(FILE *out, const char *type, struct time_span span)
{
	struct json json = json_begin_line(out, type, HISTORY_VERSION);

	json_uint(&json, "start_ns", span.start_ns);
	json_uint(&json, "end_ns", span.end_ns);
	json_time(&json, "time", realtime_at(span.end_ns));
	return json;
}
