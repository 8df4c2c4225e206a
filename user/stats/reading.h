/* What a row in the kernel has gained between two readings. */
#pragma once

#include "rows_abi.h"
#include "stats/table.h"

/* A row at one instant: its waits are those in the buckets, and then the recent ones. */
struct row_snapshot {
	struct row_totals totals;
	uint32_t recent_count;
	uint32_t recent_ns[RECENT_WAITS];
	struct row_buckets *buckets;
};

/* The last snapshot, which owns its buckets. All zeros is a row that was never read. */
struct reading {
	struct row_snapshot last;
	uint64_t run_ns;
};

static inline uint64_t snapshot_waits(const struct row_snapshot *snapshot)
{
	return snapshot->totals.count + snapshot->recent_count;
}

/*
 * Adds the waits that are new in `now` to `row`. Its buckets are needed only if its totals have
 * another count than the last one's. `lapped` grows by the waits that are lost because a bucket
 * went round its 16 bits. Returns 0 or -ENOMEM.
 */
int reading_advance(struct reading *reading, const struct row_snapshot *now, uint64_t bucket_ns,
		    struct row *row, uint64_t *lapped);

/* Leaves it as never read. */
void reading_release(struct reading *reading);
