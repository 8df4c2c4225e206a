/*
 * How a cgroup used its CPU quota in each period, and what quota would have been enough.
 *
 * Cutting the throttled stretches out shows how it would have run without one. A service that is
 * throttled catches up at a pace that it would never have needed, so there the demand is each
 * request's work, at the time that it arrived.
 */
#pragma once

#include "base/vector.h"
#include "explain/blame.h"

enum {
	PERIOD_BINS = 50,
	MAX_PERIODS = 1200, /* the older half goes when there are more */
};

struct period_use {
	float ns[PERIOD_BINS];
	uint16_t arrivals[PERIOD_BINS]; /* of requests */
	bool was_throttled;
};

struct demand {
	struct cpu_limit limit;
	uint64_t from_ns; /* what has been looked at */
	uint64_t to_ns;
	uint64_t first_period;
	VECTOR(struct period_use) periods;
	struct blame users;	   /* its holders are who ran under the quota; none is `own` */
	uint64_t arrivals_from_ns; /* they are complete from here on; 0 if there are none */
	uint64_t work_ns;	   /* of `worked` requests */
	uint64_t worked;
};

struct demand demand_empty(struct cpu_limit limit, uint64_t from_ns);
void demand_release(struct demand *demand);

/* Whether the two limits are the same quota of the same cgroup. */
bool limit_equals(const struct cpu_limit *a, const struct cpu_limit *b);

/* Both return 0 or -ENOMEM. */
int demand_add_run(struct demand *demand, uint64_t start_ns, uint64_t end_ns, bool ended_throttled);
int demand_append(struct demand *into, const struct demand *next);

bool demand_was_throttled(const struct demand *demand);

/* A request that a thread under the quota has answered. `work_ns` is 0 if it is not known. */
int demand_add_request(struct demand *demand, uint64_t arrival_ns, uint64_t work_ns);

enum quota_outlook {
	QUOTA_TOO_FEW_PERIODS,
	QUOTA_NO_TOP, /* it wanted more at every moment at which it was allowed to run */
	QUOTA_SUGGESTED,
};

struct quota_advice {
	enum quota_outlook outlook;
	uint64_t quota_ns; /* with QUOTA_NO_TOP, a period's use at the pace that was seen */
	uint32_t periods;
	uint32_t throttled_periods;
};

/* Returns 0 or -ENOMEM. */
int demand_advise(const struct demand *demand, struct quota_advice *advice);
