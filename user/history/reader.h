/* Reads the lines of a history's directory, also while it is written. docs/formats.md has them. */
#pragma once

#include "base/workload.h"
#include "base/units.h"
#include "lines/reader.h"
#include "history/span.h"

#define DEFAULT_HISTORY_DIR "/var/lib/wakelat"

/* A line `workloads` names each workload that has run, and again after at most this long. */
#define WORKLOADS_LISTED_EVERY_NS (600 * NS_PER_S)

struct past_line {
	struct json_line json; /* of any type that a history has */
	struct time_span
		span; /* of the period, the wait or the request; its end is the field `time` */
};

struct history_visitor {
	/* A result other than 0 ends the reading, and is returned; `err` is then the visitor's. */
	int (*on_line)(const struct past_line *line, void *context);
	/* Once for each file that was not read whole. `problem` is a clause: "it is damaged". */
	void (*on_bad_file)(const char *path, const char *problem, void *context);
	void *context;
};

/* Fails as history_read() would if the directory cannot be opened. */
int history_check(const char *directory, struct error *err);

/* Visits each line that overlaps `span` once, oldest file first, also if a file has copies. */
int history_read(const char *directory, struct time_span span,
		 const struct history_visitor *visitor, struct error *err);

/* The same for one file. It takes `fd` over. */
int history_read_file(const char *path, int fd, struct time_span span,
		      const struct history_visitor *visitor, struct error *err);
