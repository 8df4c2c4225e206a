/*
 * Our JSON lines as structs, whose members are named for the fields of docs/formats.md. They point
 * into the line's text. Lists stay text: step through them with field_next(). Pure.
 */
#pragma once

#include "base/span.h"
#include "lines/fields.h"

enum line_type {
	LINE_INTERVAL,
	LINE_WHY,
	LINE_WAIT,
	LINE_HISTORY,
	LINE_WORKLOADS,
	LINE_USUAL,
	LINE_REQUEST,
	LINE_OTHER, /* nothing reads it back, or a later wakelat wrote it */
};

struct interval_line {
	uint64_t dropped, discarded;
	struct field rows, groups;
};

struct why_line {
	uint64_t count, sum_ns, run_ns, max_ns, p99_ns, dropped, lost;
	struct field subject, time_ns, blocked_ns, cause_ns, behind, findings;
};

struct wait_line {
	uint64_t tid, cpu, wait_ns;
	struct field comm, cause, behind, trace;
	bool open;
};

struct history_line {
	uint64_t stall_ns, left_out, names_left_out, findings_left_out, unsampled_ns;
	struct field selection;
};

struct workloads_line {
	struct field workloads;
};

struct request_line {
	uint64_t latency_ns;
	struct field part, trace;
};

struct json_line {
	struct field text;
	enum line_type type;
	unsigned int version;
	struct field time, start_ns, end_ns, workload, requests; /* each may be missing */
	union {
		struct interval_line interval;
		struct why_line why;
		struct wait_line wait;
		struct history_line history;
		struct workloads_line workloads;
		struct request_line request;
	};
};

/*
 * Returns 0, or an error that does not name the line:
 *   -ENODATA          it is cut short
 *   -EPROTONOSUPPORT  it has a version that this wakelat does not know
 *   -EINVAL           anything else
 */
int line_parse(struct field text, struct json_line *line, struct error *err);

/* A field `time`, in nanoseconds since the epoch. */
int line_read_time(struct field time, uint64_t *realtime_ns, struct error *err);

/* `start_ns` and `end_ns`, which are on the monotonic clock. */
int line_read_period(const struct json_line *line, struct time_span *period, struct error *err);

/* The elements of the lists. */

struct row_item {
	uint64_t count, sum_ns, run_ns, max_ns;
	struct field fine;
};

struct group_item {
	struct field name, state, state_ns, reason, reason_role, followed, summary;
};

/* Of `behind`. */
struct holder_item {
	uint64_t pid, ns;
	struct field comm, workload;
	bool own;
};

/* What sums need of a finding. lines/finding.h reads all of it. */
struct finding_item {
	struct field text; /* the whole object */
	uint64_t ns, longest_ns, request_ns;
	struct field kind, workload, time, cause, behind;
};

/* Of `workloads`. A history's line `wait` has the same fields. `cgroup` came with 0.2.0. */
struct names_item {
	struct field workload, process, unit, namespace, pod, container, cgroup;
};

/* After an error, the members that could be read are set all the same. */
int row_item_read(struct field object, struct row_item *row, struct error *err);
int group_item_read(struct field object, struct group_item *group, struct error *err);
int holder_item_read(struct field object, struct holder_item *holder, struct error *err);
int finding_item_read(struct field object, struct finding_item *finding, struct error *err);
struct names_item names_item_of(struct field object);
