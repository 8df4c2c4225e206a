/* The last few seconds, judged for each workload. A paused screen keeps its view. */
#pragma once

#include "cmd/top/controls.h"
#include "cmd/top/minutes.h"
#include "explain/reports.h"

enum {
	RECENT_INTERVALS = 5
};

struct recent {
	struct interval
		*intervals[RECENT_INTERVALS]; /* oldest first; NULL until there are enough */
	struct minutes minutes;
};

/* Takes the interval over, also if it fails. Returns 0 or -ENOMEM. */
int recent_add(struct recent *recent, struct interval *interval, const struct namer *names);
void recent_release(struct recent *recent);

struct view_line {
	const struct report *report;
	const char *name; /* raw bytes, like the culprit */
	size_t rank;	  /* by harm */
	double wait_percent;
	double requests_per_s; /* scaled up if they were sampled */
	uint64_t p99_ns;       /* of those, or the age of the oldest if all are open */
	uint64_t wait_p99_ns;
	bool has_news;
	bool is_minor;	 /* only shown when asked for */
	uint64_t max_ns; /* counting waits that have not ended */
	const char *cause;
	char *culprit;
	struct minute minute;
};

struct view {
	struct interval *interval;
	struct reports *reports;
	VECTOR(struct view_line) lines;
	size_t shown; /* the first lines, which pass the filter */
	size_t with_findings;
};

/* Of `opts` it sets the keys. Returns 0 or -ENOMEM. */
int view_new(const struct recent *recent, struct reports_opts opts, struct view **out);
void view_free(struct view *view); /* accepts NULL */

/* Filters and sorts the lines. */
void view_arrange(struct view *view, const struct controls *controls);

/* Among all lines; NULL if the workload has no thread any more. */
const struct view_line *view_find(const struct view *view, const char *workload);
