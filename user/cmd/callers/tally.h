/*
 * One interval's calls by call site or by stack. A site's count is exact. Where only some of its
 * stacks were taken, the other calls are shared out among those. Pure.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/hash_map.h"
#include "base/vector.h"

#define TALLY_MOST_STACKS 100000 /* in an interval; further ones count as not taken */

/* Frames as raw text, innermost first, each ending in a NUL. */
struct backtrace {
	const char *frames;
	size_t size;
};

struct tally_row {
	struct backtrace backtrace;
	uint64_t calls;
};

struct tally_site {
	VECTOR(struct tally_stack *) stacks;
};

struct tally {
	struct hash_map stacks;
	VECTOR(struct tally_row) rows;
};

/*
 * All that return int give 0 or -ENOMEM, and copy their backtraces. A zeroed tally or site is
 * empty.
 */

/* A stack that was taken at odds of one in `weight`. -ENOSPC past TALLY_MOST_STACKS. */
int tally_add_stack(struct tally *tally, struct tally_site *site, struct backtrace backtrace,
		    uint64_t weight);

/*
 * Makes rows of a site's stacks and of the `untaken` calls, and empties the site. If it has no
 * stack, the calls go under `fallback`.
 */
int tally_close_site(struct tally *tally, struct tally_site *site, uint64_t untaken,
		     struct backtrace fallback);

/* Merges rows that read the same, and sorts them, most calls first. */
void tally_sort(struct tally *tally);

/* Empties the tally for the next interval. Its sites must be closed, or dropped. */
void tally_release(struct tally *tally);
