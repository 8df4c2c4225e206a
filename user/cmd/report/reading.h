/* What the readers of the several types of line share. */
#pragma once

#include "cmd/report/run.h"
#include "history/digest.h"
#include "lines/reader.h"

enum {
	MAX_NAME_BYTES = 4096 /* longer ones are cut */
};

struct run_reading {
	struct saved_run *run;
	struct time_span wanted; /* from --since to --until */
	bool without_ids; /* pids and tids are no part of a key, as they differ from run to run */
	int64_t clock_offset_ns;      /* from the monotonic clock to the time since the epoch */
	struct time_span last_report; /* on the monotonic clock */
	struct digest digest;	      /* it puts a history's workloads in the terminal's order */
};

/* The line's `start_ns` and `end_ns`, as times since the epoch. */
int read_report_span(struct run_reading *reading, const struct json_line *line,
		     struct time_span *span, struct error *err);

/* The error for a result of columns_add(). */
int refuse_report(int code, struct error *err);

/* The number of a name. */
uint32_t read_name(struct names *names, struct field name);

/* A key's value as raw bytes: `waker` is an object, the others are plain. Returns `text`. */
const char *key_value_text(char text[MAX_NAME_BYTES], struct field value, bool without_ids);
