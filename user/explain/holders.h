/*
 * What the holder of a lock did while a thread waited for it. The holder is the thread that ended
 * the wait. If it had been waiting for that lock too, the walk goes on to its own waker.
 */
#pragma once

#include "explain/cause.h"
#include "explain/turns.h"

/* What a walk back through the threads' tracks may use. */
struct past {
	const struct tracks *tracks;
	const struct blame_source *source;
	long steps;	 /* that are left */
	bool has_failed; /* for want of memory */
};

static inline uint64_t known_since(const struct past *past, const struct track *thread)
{
	return MAX(past->tracks->known_ns, thread->known_ns);
}

/* Fills an empty `blame` with the part `span` of the absence's wait for a CPU. */
void blame_absence(struct past *past, const struct track *thread, const struct absence *absence,
		   struct time_span span, struct blame *blame);

/*
 * The chain from `holder`, which ended the wait at the end of `span`. Returns true if it leads back
 * to `waiter`, which so had asked for what it waited for.
 */
bool chain_of_holder(struct past *past, const struct track *waiter, const struct track *holder,
		     struct time_span span, struct chain *chain);
