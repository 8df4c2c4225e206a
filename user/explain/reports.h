/* An interval's threads, summed and judged for each value of some keys. */
#pragma once

#include "explain/findings.h"
#include "sys/workloads.h"

/* A thread's time cannot be split by these. */
#define KEYS_OF_WAITS (KEY_BIT(KEY_CPU) | KEY_BIT(KEY_KIND) | KEY_BIT(KEY_WAKER))

struct stack_store;

/* All of it must outlive the reports. */
struct reports_opts {
	struct workloads *workloads;
	struct key_list keys;	    /* with none, all threads make one report */
	const char *subject;	    /* of that one */
	const char *no_match;	    /* why no thread matched, or NULL */
	const char *omissions;	    /* what the selection left out, or NULL */
	struct stack_store *stacks; /* may be NULL */
};

struct report {
	struct key_entry entry;
	const struct reports *reports;
	char *subject; /* raw bytes */
	struct summary summary;
	struct findings findings;
	struct quota_advice advice;  /* with FINDING_THROTTLED, like `demand` */
	const struct demand *demand; /* may be NULL */
};

struct reports {
	struct reports_opts opts;
	const struct interval *interval;
	struct hash_map map;
	struct report **items; /* worst first; there is at least one */
	size_t count;
};

/* The interval was taken with_blocks, and must outlive the reports. Returns 0 or -ENOMEM. */
int reports_new(const struct interval *interval, const struct reports_opts *opts,
		struct reports **out);
void reports_free(struct reports *reports); /* accepts NULL */

/* A thread's key, with the fields in `mask`. It borrows from `who` and from the cache. */
struct key thread_key(const struct identity *who, unsigned int mask, struct workloads *workloads);
