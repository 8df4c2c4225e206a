/* A process's tie to its governor: finding it, and keeping its pages mapped. Private. */
#pragma once

#include <time.h>

#include "client/internal.h"
#include "client/pages.h"

/* Once mapped, the pages never move: a new governor's are mapped over the old. */
struct wakelat_link {
	_Atomic(const struct decision_page *) decision;
	_Atomic(struct report_page *) report;
	_Atomic uint32_t generation; /* of the pages */
	_Atomic bool pending;	     /* a connection awaits its answer */
	_Atomic bool inherited;	     /* the pages came through fork(), and the parent shares them */
	_Atomic uint64_t next_try_ns;
};

#define NO_GROUP_YET UINT64_MAX /* as `next_try_ns` */
#define NEVER_AGAIN (UINT64_MAX - 1)

extern INTERNAL struct wakelat_link wakelat_link;

/* A thread's last reading of the decision. A thread that waits very often reuses it. */
struct recent_decision {
	unsigned int uses_left;
	enum wakelat_role role;
	uint32_t sequence;
	uint32_t budget_ns;
	const struct decision_page *page;
	struct spin_counts *counts;
	uint64_t valid_until_ns;

	/* These outlast a reading. */
	unsigned int gap_bucket; /* of the last park that was timed */
	unsigned int untimed_polls;
	uint32_t unreported_quick; /* wins, which the next reading adds to `counts` */
};

extern INTERNAL THREAD_LOCAL struct recent_decision wakelat_recent;

/* Takes the next step toward a governor. Never blocks. */
INTERNAL void wakelat_link_poll(void);

/*
 * Names the default group, and leaves the connection until the process waits often. It is then
 * made only if `may_connect` agrees; one refusal is final.
 */
INTERNAL void wakelat_link_join_lazily(bool (*may_connect)(void));

/* Names the default group until wakelat_join() names another. Never blocks. */
INTERNAL void wakelat_link_join_provisionally(void);

/* Maps a governor's pages, and leaves the descriptors open. Returns 0 or a negative errno. */
INTERNAL int wakelat_link_adopt(int decision_fd, int report_fd);

/* A governor stops reading a report page when the process that it gave the page to ends. */
static inline bool link_is_orphaned(void)
{
	return atomic_load_explicit(&wakelat_link.inherited, memory_order_relaxed) &&
	       !atomic_load_explicit(&wakelat_link.report->has_reader, memory_order_relaxed);
}

static inline uint64_t link_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* The coarse clock is a read of memory, and lags by up to a tick. */
#define COARSE_LAG_NS 20000000U

/* A lease that ends too far ahead comes from another time namespace, and would never expire. */
static inline bool lease_holds(uint64_t valid_until_ns, uint64_t coarse_now_ns)
{
	return valid_until_ns > coarse_now_ns + COARSE_LAG_NS &&
	       valid_until_ns < coarse_now_ns + 2 * (uint64_t)LEASE_NS;
}
