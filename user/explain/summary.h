/* The sum of some threads' parts of an interval. It judges nothing. */
#pragma once

#include "explain/interval.h"

struct open_wait {
	struct identity who;
	uint64_t ns;
};

struct summary {
	struct time_span span;
	uint64_t counted_ns; /* the time that its requests stand for; at least 1 */
	VECTOR(const struct thread_times *) parts;
	uint64_t threads;
	uint64_t ns[COUNTERS];
	struct row waits;      /* those that ended; the caller merges them in */
	struct blame blame;    /* after summary_finish(), it adds up to ns[ACTIVITY_WAITING] */
	struct stalls *stalls; /* may be NULL */
	VECTOR(struct open_wait) open_waits; /* longest first */
	struct service service; /* the caller merges them in; its calls end up costliest first */
};

struct summary summary_empty(const struct interval *interval);
void summary_release(struct summary *summary);

/* `times` must outlive the summary. Both return 0 or -ENOMEM. */
int summary_add(struct summary *summary, const struct thread_times *times);
int summary_finish(struct summary *summary);

uint64_t summary_blocked_ns(const struct summary *summary);

/* The time in which a CPU was wanted, and waiting's share of it, from 0 to 100. */
uint64_t summary_wanted_ns(const struct summary *summary);
double summary_wait_percent(const struct summary *summary);
double summary_cpus_used(const struct summary *summary);

/* How many CPUs it may use, if it runs on all of them nearly all the time. Else 0. */
uint64_t summary_busy_cpus(const struct summary *summary);
