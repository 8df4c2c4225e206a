/* Reads the lines of a history's directory, also while it is written. docs/history.md has them. */
#pragma once

#include "base/units.h"
#include "lines/fields.h"
#include "history/span.h"

#define DEFAULT_HISTORY_DIR "/var/lib/wakelat"

/* A line `workloads` names each workload that has run, and again after at most this long. */
#define WORKLOADS_LISTED_EVERY_NS (600 * NS_PER_S)

enum {
	HISTORY_VERSION = 1
};

enum history_type {
	HISTORY_PERIOD,	   /* "history": that this stretch was recorded */
	HISTORY_WHY,	   /* "why" */
	HISTORY_WAIT,	   /* "wait" */
	HISTORY_WORKLOADS, /* "workloads": names that were seen */
	HISTORY_TYPES,
};

struct history_line {
	struct field text; /* has no control character, and ends in no NUL or newline */
	enum history_type type;
	struct time_span span; /* of the period or the wait; its end is the field `time` */
};

struct history_visitor {
	/* A result other than 0 ends the reading, and is returned; `err` is then the visitor's. */
	int (*on_line)(const struct history_line *line, void *context);
	/* Once for each file that was not read whole. `problem` is a clause: "it is damaged". */
	void (*on_bad_file)(const char *path, const char *problem, void *context);
	void *context;
};

/* Fails as history_read() would if the directory cannot be opened. */
int history_check(const char *directory, struct error *err);

/* Visits the lines that overlap `span`, oldest file first. Other types of line are left out. */
int history_read(const char *directory, struct time_span span,
		 const struct history_visitor *visitor, struct error *err);

/* The same for the bytes of one file. */
int history_read_bytes(const char *path, const uint8_t *bytes, size_t size, struct time_span span,
		       const struct history_visitor *visitor, struct error *err);
