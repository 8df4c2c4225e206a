/* An interval's threads, summed and judged for each value of some keys. */
#pragma once

#include "explain/findings.h"
#include "explain/usual.h"

/* A thread's time cannot be split by these. */
#define KEYS_OF_WAITS (KEY_BIT(KEY_CPU) | KEY_BIT(KEY_KIND) | KEY_BIT(KEY_WAKER))

/* All of it must outlive the reports. */
struct reports_opts {
	const struct namer *names;
	struct key_list keys; /* with none, all threads make one report */
	const char *subject;  /* of that one */
	struct selection_notes notes;
	bool can_poll;		  /* this machine's idle CPUs, which do not yet */
	const char *group_option; /* that gives `govern` the same threads; may be NULL */
	size_t most_holders;	  /* that a JSON line lists; 0 for all */
	struct usual (*usual_of)(void *history, const char *workload); /* may be NULL */
	void *history;
};

struct report {
	struct key_entry entry;
	const struct reports *reports;
	char *subject; /* raw bytes */
	struct summary summary;
	struct findings findings;
	const char *served_by; /* the workload of all its requests; "" if there are several */
	struct change change;
	uint64_t harm; /* a finding_weight(), by which the reports are ranked */
};

struct reports {
	struct reports_opts opts;
	const struct interval *interval;
	struct hash_map map;
	struct report **items; /* worst first; there is at least one */
	size_t count;
};

/* The interval was taken for_findings, and must outlive the reports. Returns 0 or -ENOMEM. */
int reports_new(const struct interval *interval, const struct reports_opts *opts,
		struct reports **out);
void reports_free(struct reports *reports); /* accepts NULL */

/* Whether it has a finding that is not usual for it. */
bool report_has_news(const struct report *report);
