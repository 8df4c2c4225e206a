#include "fastpath/election.h"

#include <stdbool.h>

#define ENOUGH_WAKEUPS 32

static bool is_senior(const struct dispatcher_candidate *a, const struct dispatcher_candidate *b)
{
	bool a_is_main = a->tid == a->pid;
	bool b_is_main = b->tid == b->pid;

	return a_is_main != b_is_main ? a_is_main : a->tid < b->tid;
}

/*
 * Two threads that answer each other give about as many wakeups each, so the tie is wide. It is
 * wider still for the incumbent, so that noise does not swap the roles back and forth.
 */
uint32_t elect_dispatcher(const struct dispatcher_candidate *candidates, size_t count,
			  uint32_t incumbent)
{
	const struct dispatcher_candidate *winner = NULL;
	uint64_t most = 0;

	for (size_t i = 0; i < count; i++)
		if (candidates[i].wakeups > most)
			most = candidates[i].wakeups;
	if (most < ENOUGH_WAKEUPS)
		return 0;
	for (const struct dispatcher_candidate *each = candidates; each < candidates + count;
	     each++) {
		uint64_t needed = each->tid == incumbent ? most / 3 : most - most / 3;

		if (each->wakeups >= needed && (!winner || is_senior(each, winner)))
			winner = each;
	}
	return winner ? winner->tid : 0;
}
