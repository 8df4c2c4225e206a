/*
 * What a thread's block was for. A thread that waits for work is idle, and one that sleeps with a
 * request in hand is held up, whatever its futex looks like.
 */
#pragma once

#include "explain/tracks.h"

/* `mark` is the thread's last before the block, and may be NULL. */
bool is_idle_block(const struct track *thread, const struct absence *block,
		   const struct mark *mark);

/* The same, for a caller that does not have the mark at hand. */
bool was_idle_in(const struct track *thread, const struct absence *block);

/* Whether the thread was in a block at that moment, and was not idle there. */
bool was_held_up(const struct track *thread, uint64_t time_ns);

/* Whether the thread has yet to finish with what it last touched. */
bool has_in_hand(const struct mark *mark);

/*
 * The block that stands for this one. Repeated timed waits on one futex are one wait for a lock, if
 * a thread ends the last.
 */
const struct absence *last_of_lock_waits(const struct track *thread, const struct absence *block);

/* The call that a thread in a poll was waiting for, or NULL. */
const struct exchange *awaited_call(const struct track *thread, const struct absence *block);

/* The part for a block that is not idle. `block` is from last_of_lock_waits(). */
enum part part_of_block(const struct tracks *tracks, const struct track *thread,
			const struct absence *block);
