/*
 * Names call sites and stacks as they arrive, and turns the kernel's counts into an interval's
 * rows.
 */
#pragma once

#include "cmd/callers/tally.h"
#include "callers_abi.h"
#include "symbols/stacks.h"

enum callers_view {
	VIEW_SITES,
	VIEW_STACKS,
	VIEW_FOLDED, /* stacks without offsets */
};

struct sites_opts {
	enum callers_view view;
	const char *function; /* as the user wrote it */
	bool is_indirect;     /* so the innermost frame takes that name, not its own */
	struct user_symbols *symbols;
	const struct kernel_symbols *kernel; /* NULL for a user function */
};

/* One interval. The rows last until the next sites_begin_interval(). */
struct site_sums {
	uint64_t calls;
	uint64_t untaken;
	const struct tally_row *rows; /* most calls first */
	size_t row_count;
};

struct sites;

struct sites *sites_new(const struct sites_opts *opts);
void sites_free(struct sites *sites); /* accepts NULL */

/* These return 0 or a negative errno. */
int sites_add(struct sites *sites, const struct callers_event *event);
int sites_add_stack(struct sites *sites, const struct stack_event *record);
int sites_end_interval(struct sites *sites, int counts_map, struct site_sums *out);

void sites_begin_interval(struct sites *sites);
