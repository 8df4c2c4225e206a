/* The lines `wait` of a history: which stalls get one, and when. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "history/ration.h"
#include "sched/causes.h"

enum {
	HOLDERS_STORED = 16 /* in a line; under a flood there are thousands */
};

struct stall_lines;

/* Both must outlive it. NULL without memory. */
struct stall_lines *stall_lines_new(const struct namer *names, struct rations *rations);
void stall_lines_free(struct stall_lines *lines); /* accepts NULL */

/*
 * `trace_ns` names the wait's trace, or is 0. The line of an open wait is held back, and dropped
 * if the wait ends soon. Returns 0 or -ENOMEM.
 */
int stall_lines_add(struct stall_lines *lines, FILE *out, const struct long_wait *wait,
		    bool is_open, uint64_t trace_ns);

/* Writes the lines of the open waits that were last seen before `seen_before_ns`. */
void stall_lines_write_open(struct stall_lines *lines, FILE *out, uint64_t seen_before_ns);

/* Returns how many stalls got no line in the period that ends. */
uint64_t stall_lines_end_period(struct stall_lines *lines);

/* The fields by which a query finds a process, but for `workload`. */
void process_names_json(struct json *json, const struct identity *who, const struct namer *names);

struct ration *ration_of(struct rations *rations, enum line_group group, const struct identity *who,
			 const struct namer *names);
