/* The facts of the time between two reports. Whoever takes them from the collector owns them. */
#pragma once

#include "explain/chains.h"
#include "explain/demand.h"
#include "explain/service.h"
#include "explain/stalls.h"
#include "stats/table.h"

/* The part of the sampled waits that one cgroup's quota caused. */
struct throttle {
	struct cpu_limit limit;
	uint64_t ns;
	uint64_t stalls;
};

struct throttles VECTOR_MEMBERS(struct throttle);

/* Merges it with one of the same limit. Returns that, or NULL without memory. */
struct throttle *throttles_add(struct throttles *into, const struct throttle *from);

/* What a thread was blocked in when the interval ended. */
struct open_block {
	uint64_t ns; /* from its start, which may lie before the interval; 0 for none */
	uint8_t activity;
	/* The rest is as in a thread_sample, and all zeros if no scan has seen the block. */
	uint8_t object;
	uint32_t lock_name;
	uint64_t argument;
	/* A kernel lock's owner, or a full pipe's reader, if that is known. */
	struct identity holder;
	uint8_t holder_activity;
};

/* As a link's `activity`. */
unsigned int open_block_state(const struct open_block *block);

/* One selected thread's part of an interval. */
struct thread_times {
	uint64_t key; /* tells it from all other threads of the run */
	struct identity who;
	uint32_t folded;       /* 0, or the number of ended threads of which this is the sum */
	bool has_ended;	       /* and nothing more will be added */
	uint64_t ns[COUNTERS]; /* exact; the first ACTIVITIES add up to its lifetime here */

	/*
	 * A sample of its waiting time, open waits included. It is right on average, and may be
	 * empty: blame_add_scaled() fits a sum of these to the exact time.
	 */
	struct blame blame;
	uint64_t slow_ns[CAUSES]; /* the part of that sample in waits of SLOW_WAIT_NS or more */
	uint64_t slow_own_ns;	  /* and of that, behind its own program */
	struct throttles throttles;
	struct stalls *stalls; /* NULL if it had none */

	/* A wait that had lasted OPEN_WAIT_NS and not ended when the interval did. */
	uint64_t open_ns; /* from its start, which may lie before the interval; 0 for none */
	struct blame open_blame;

	/* The rest only with causes_opts.for_findings. */
	uint64_t interrupted_ns; /* of its running time, as are the next two */
	uint64_t stolen_ns;
	uint64_t reclaim_ns;
	struct sources interrupters;
	struct open_block open_block;
	uint16_t cpus; /* on how many it may run; 0 if no scan has seen it */
	bool is_in_idle_group;
	uint16_t disk_call; /* one more than the system call in which scans mostly found it on a
			       disk */
	struct chain_totals chains;
};

uint64_t lifetime_ns(const uint64_t ns[COUNTERS]);

/* Why some causes could not be known. */
enum caveat {
	CAVEAT_SCHED_EXT = 1,
	CAVEAT_CORE_SCHEDULING = 2,
};

/* What was not examined. */
enum blind_spot {
	BLIND_TO_REQUESTS = 1 << 0,
	BLIND_IN_LOCKDOWN = 1 << 1,
	BLIND_TO_UNIX_AND_UDP = 1 << 2,
	BLIND_TO_OPEN_REQUESTS = 1 << 3,
	BLIND_TO_CONNECTIONS = 1 << 4,
	BLIND_TO_KERNEL_LOCKS = 1 << 5,
	BLIND_TO_STEAL = 1 << 6,
	BLIND_TO_REFAULTS = 1 << 7,
	BLIND_TO_EARLIER_WAITS = 1 << 8,
	BLIND_TO_WAKERS = 1 << 9,
	BLIND_TO_NEW_CPUS = 1 << 10,
};

/* What the processes of one name and cgroup, selected or not, sent to one disk. */
struct disk_traffic {
	char disk[DISK_NAME_SIZE];
	struct identity who;
	uint64_t bytes;
	uint64_t count;
};

struct interval {
	struct table *table;  /* the waits that ended; its totals have the start and the end */
	uint64_t realtime_ns; /* of its end */
	/*
	 * Of struct thread_times. With causes: each selected thread, but without for_findings only
	 * those that ran or waited. Otherwise only those with an open wait, if they were asked for.
	 */
	struct hash_map threads;
	size_t sums;		 /* of those, how many are of ended threads */
	struct hash_map demands; /* of struct demand, for each quota that was hit; for_findings */
	uint64_t lost_waits;	 /* long ones that their CPU's ring had no room for */
	uint64_t lost_records;	 /* threads' ends and long blocks, likewise */
	unsigned int caveats;
	unsigned int blind_spots;

	/* The rest only with causes_opts.with_requests. */
	struct hash_map services;
	VECTOR(struct disk_traffic) disks;
	uint64_t unseen_ns;  /* for which sockets were not watched */
	uint64_t made_up_ns; /* such time, also of the interval before, for which a sample stands */
	uint64_t softirqs_unseen_ns; /* the part of that in which soft interrupts were not either */
	uint64_t lost_requests;	     /* slow ones that there was no time to split for on_request */
};

struct interval *interval_new(void);	       /* NULL without memory; it has no table yet */
void interval_free(struct interval *interval); /* accepts NULL */

struct time_span interval_span(const struct interval *interval);

/* Finds or adds the thread; NULL without memory. */
struct thread_times *interval_thread(struct interval *interval, uint64_t key);

/* Finds or adds the service of the thread, as `keys` tell them apart; NULL without memory. */
struct service *interval_service(struct interval *interval, const struct identity *who,
				 unsigned int keys);

/* The share of the time for which sockets were watched. */
uint64_t interval_counted_ns(const struct interval *interval); /* that its requests stand for */
double interval_seen_share(const struct interval *interval);

/* NULL if that quota was not followed. */
struct demand *interval_demand(const struct interval *interval, const struct cpu_limit *limit);

/* Starts to follow a quota, in place of an earlier one of its cgroup. NULL without memory. */
struct demand *interval_follow(struct interval *interval, const struct cpu_limit *limit,
			       uint64_t from_ns);

/* A quota that throttled is followed from the next interval's start, so their arrivals join. 0 or
 * -ENOMEM. */
int interval_pass_demands(struct interval *ended, struct interval *next, uint64_t end_ns);

/* Lengthens `into`, which may be new, by the next. Returns 0 or -ENOMEM. */
int interval_append(struct interval *into, const struct interval *next);

/*
 * Sums the short-lived threads that have ended, so that memory grows with the values of `keys`, a
 * mask without KEY_TID, and not with the threads. `*table` has the waits of the interval so far. It
 * is replaced by one in which their rows are summed too. Returns 0 or -ENOMEM.
 */
int interval_fold(struct interval *interval, struct table **table, unsigned int keys);
