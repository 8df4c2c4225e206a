/*
 * The slow loop: a randomised experiment on whether a fast path, spinning or idle polling, raises
 * progress or shortens the median request, and leaves the p99 alone.
 *
 * It runs pairs of stints, one in each arm, and tosses a coin for their order. So whatever else
 * moves the group's speed, drift included, is as likely to favour one arm as the other. Between
 * pairs it holds the arm that leads, for ever longer. The fast path leads once it is proven.
 *
 * Reports, JSON and the manual call a stint a "block".
 */
#pragma once

#include "fastpath/gain.h"

enum phase {
	PHASE_READY,	/* for a pair, as soon as the fast path is in use */
	PHASE_STARTING, /* until progress is being counted */
	PHASE_STINT,
	PHASE_HOLD,
};

/* All zeros at the start: the fast loop decides. */
struct slow_status {
	enum phase phase;
	enum arm arm;
	enum arm lead;
	bool pair_follows_soon; /* on this hold */
	struct gain gain;	/* under the load that has lasted longest */
};

/* Tells when the rate of waits has left the one at which the lead was first held. */
struct rate_watch {
	uint64_t ns;
	uint64_t waits;
	double first_rate;
	unsigned int stretches_changed;
};

/*
 * A processor or a hypervisor can stay alert for most of a second after polling ends, and short
 * stints then show no gain. That comes out when a pair that followed a long rest showed one.
 */
struct lingering {
	bool is_possible;
	bool is_suspected; /* so each stint waits for the last one's effect to wear off */
	bool needs_pilot;  /* a first pair in a fixed order, which proves nothing */
	bool pair_is_fresh;
	uint64_t off_ns;
	double fresh_benefit;
};

struct slow_loop {
	struct slow_status status;
	uint64_t random;
	uint64_t phase_ns;
	uint64_t on_ns; /* lately; it leaks away */
	uint64_t unbroken_ns;
	uint64_t quiet_ns;
	uint64_t stint_ns;
	uint64_t hold_ns;
	uint64_t next_hold_ns[ARMS];
	struct rate_watch watch;
	struct lingering lingering;
	bool load_changed;
	bool proven;
	bool raises_tail;	/* that was shown, and is still likely */
	bool has_had_all_pairs; /* under this load */

	struct pair pair; /* under way */
	uint64_t stint_on_ns;
	unsigned int void_pairs;
	unsigned int broken_pairs; /* in a row, as the load stopped */

	/* The last pairs, as far back as the load was the same. */
	struct pair pairs[ESTIMATE_MAX_VALUES];
	struct gain recent;
	uint64_t load_ns;
	uint64_t reported_ns; /* how long the load of the status's gain lasted */
};

/* What the fast loop has to say about a period. */
struct fast_view {
	bool was_on;
	bool would_try; /* if it were let */
	bool must_wait; /* as another experiment has a pair under way */
	uint64_t waits; /* that the fast path could shorten */
};

void slow_loop_init(struct slow_loop *loop, uint32_t seed);

/* For a fast path whose effect may linger. It stays off until the first pair. */
void slow_loop_init_lingering(struct slow_loop *loop, uint32_t seed);

void slow_loop_step(struct slow_loop *loop, const struct period *period, struct fast_view fast);

/* How soon it needs its next step; UINT64_MAX if it does not mind. */
uint64_t slow_loop_due_ns(const struct slow_loop *loop);

/* Whether a pair is under way. */
static inline bool slow_loop_compares(const struct slow_status *status)
{
	return status->phase == PHASE_STARTING || status->phase == PHASE_STINT;
}

const char *phase_name(enum phase phase);
