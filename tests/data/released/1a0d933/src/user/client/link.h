/* A process's tie to its governor: finding it, and keeping its pages mapped. Private. */
#pragma once

#include <time.h>

#include "client/pages.h"

#define INTERNAL __attribute__((visibility("hidden")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Once mapped, the pages never move: a new governor's are mapped over the old. */
struct wakelat_link {
	_Atomic(const struct decision_page *) decision;
	_Atomic(struct report_page *) report;
	_Atomic uint32_t generation; /* of the pages */
	_Atomic bool pending;	     /* a connection awaits its answer */
	_Atomic uint64_t next_try_ns;
};

extern INTERNAL struct wakelat_link wakelat_link;

/* Takes the next step toward a governor. Never blocks. */
INTERNAL void wakelat_link_tend(void);

/* Maps a governor's pages, and leaves the descriptors open. Returns 0 or a negative errno. */
INTERNAL int wakelat_link_adopt(int decision_fd, int report_fd);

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
