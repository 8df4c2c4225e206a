/* All that was measured between two reports. Whoever takes it from the collector owns it. */
#pragma once

#include "base/span.h"
#include "base/vector.h"
#include "chains_abi.h"
#include "explain/blame.h"
#include "explain/demand.h"
#include "stats/table.h"

#define DEFAULT_STALL_NS UINT64_C(50000000)
#define STARVED_NS UINT64_C(100000000)
#define SLOW_WAIT_NS UINT64_C(1000000)

enum {
	INCIDENTS_KEPT = 8,
	BLOCKAGES_KEPT = 8,
};

/* The waits of at least the stall limit that ended in the interval. */
struct stalls {
	uint64_t counts[CAUSES]; /* by each one's leading cause */

	/* Of those that no quota or budget caused. */
	struct blame blame;
	struct time_span longest;
	struct time_span incidents[INCIDENTS_KEPT]; /* the first that do not overlap */
	uint32_t incident_count;
};

/* A thread of a chain, as it was named when the block ended. */
struct named_link {
	struct identity who;
	uint64_t ns;
	uint8_t activity;	  /* enum activity */
	uint8_t cause;		  /* enum cause, with ACTIVITY_WAITING */
	struct holder_key behind; /* with CAUSE_CONTENTION; all zeros if it is not known */
};

/* Long blocks that held work up, and whose chains ended in the same way. */
struct blockage {
	uint64_t count;
	uint64_t ns;
	uint64_t longest_ns;
	uint32_t threads;
	uint32_t length; /* the shortest of their chains stands for all */
	struct named_link links[MAX_LINKS];
	struct identity blocked;
	uint8_t activity;
};

struct blockages {
	struct blockage *items; /* a vector */
	size_t count;
	size_t capacity;
};

/* One selected thread's part of an interval. */
struct thread_times {
	uint64_t key; /* tells it from all other threads of the run */
	struct identity who;
	uint64_t ns[COUNTERS]; /* exact; the first ACTIVITIES add up to its lifetime here */

	/*
	 * A sample of its waiting time, open waits included. It is right on average, and may be
	 * empty: blame_add_scaled() fits a sum of these to the exact time.
	 */
	struct blame blame;
	uint64_t slow_ns[CAUSES]; /* the part of that sample in waits of SLOW_WAIT_NS or more */
	uint64_t slow_own_ns;	  /* and of that, behind its own program */
	struct stalls *stalls;	  /* NULL if it had none */
	struct cpu_limit limit;	  /* the quota that last throttled it */

	/* A wait that had lasted OPEN_WAIT_NS and not ended when the interval did. */
	uint64_t open_ns; /* from its start, which may lie before the interval; 0 for none */
	struct blame open_blame;

	/* The rest only with causes_opts.with_blocks. */
	uint64_t interrupted_ns; /* of its running time, as are the next two */
	uint64_t stolen_ns;
	uint64_t reclaim_ns;
	struct sources interrupters;
	uint64_t open_block_ns; /* on a lock, or stopped, when the interval ended */
	uint8_t open_block_activity;
	struct blockages blockages;
};

/* Why some causes could not be known. */
enum caveat {
	CAVEAT_SCHED_EXT = 1,
	CAVEAT_CORE_SCHEDULING = 2,
};

struct interval {
	struct table *table; /* the waits that ended; its totals have the start and the end */
	/*
	 * Of struct thread_times. With causes: each selected thread, but without with_blocks only
	 * those that ran or waited. Otherwise only those with an open wait, if they were asked for.
	 */
	struct hash_map threads;
	VECTOR(struct demand) demands; /* of each quota that was hit; only with_blocks */
	uint64_t lost_waits;	       /* long ones that their CPU's ring had no room for */
	uint64_t lost_records;	       /* threads' ends and long blocks, likewise */
	unsigned int caveats;
};

struct interval *interval_new(void);	       /* NULL without memory; it has no table yet */
void interval_free(struct interval *interval); /* accepts NULL */

/* Finds or adds the thread; NULL without memory. */
struct thread_times *interval_thread(struct interval *interval, uint64_t key);

/* NULL if that quota was not followed. */
struct demand *interval_demand(const struct interval *interval, const struct cpu_limit *limit);

/* Lengthens `into`, which may be new, by the interval that follows it. Returns 0 or -ENOMEM. */
int interval_append(struct interval *into, const struct interval *next);

/* All of these return 0 or -ENOMEM. `*into` is allocated when it is first needed. */
int stalls_add_wait(struct stalls **into, struct time_span wait, const struct blame *blame);
int stalls_add(struct stalls **into, const struct stalls *from);
void stalls_free(struct stalls *stalls); /* accepts NULL */
uint64_t stalls_count(const struct stalls *stalls);

/* The last link of the chain. */
const struct named_link *blockage_root(const struct blockage *blockage);

/* Merges it with one that ends alike. The cheapest gives way when there are too many. */
int blockages_add(struct blockages *into, const struct blockage *from, bool is_new_thread);
