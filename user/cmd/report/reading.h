/* What the readers of the several types of line share. */
#pragma once

#include "cmd/report/json_line.h"
#include "cmd/report/run.h"

struct reading {
	struct run *run;
	bool without_ids; /* pids and tids are no part of a key, as they differ from run to run */
	struct json_line line;
	/* From the monotonic clock to the time since the epoch, and the last report on the former.
	 */
	int64_t clock_offset_ns;
	struct time_span last_report;
};

/* Each adds the parsed line to the run. */
int interval_read(struct reading *reading, struct error *err);
int why_read(struct reading *reading, struct error *err);
int wait_read(struct reading *reading, struct error *err);
int history_period_read(struct reading *reading, struct error *err);

/* The line's `start_ns` and `end_ns`, as times since the epoch. */
int read_report_span(struct reading *reading, struct time_span *span, struct error *err);
int read_time(json_object *object, uint64_t *ns, struct error *err);

/* The error for a result of columns_add(). */
int refuse_report(int code, struct error *err);

/* The number of an escaped name. */
uint32_t read_name(struct names *names, const char *text);

/* A key's value as escaped text: `waker` is an object, the others are plain. */
const char *key_value_text(char text[JSON_MAX_NAME_BYTES], json_object *value, bool without_ids);
