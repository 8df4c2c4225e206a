/* Hands out rows, and tells the loader when to take the retired ones back. */
#pragma once

#include "pool_abi.h"
#include "thread.bpf.h"

MAPPED_ARRAY(pool_shelves, struct shelf);
MAPPED_ARRAY(pool_visitors, struct pool_visitor);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} pool_doorbell SEC(".maps");

struct pool_control pool_control;

static __always_inline void pool_spend_allowance(void)
{
	struct pool_visitor *visitor = array_lookup(&pool_visitors, bpf_get_smp_processor_id());

	if (visitor && --visitor->allowance <= 0)
		doorbell_notify(&pool_doorbell, &pool_control.doorbell_armed);
}

static long take_from_next_shelf(__u32 unused, __u32 *number)
{
	__u32 cpu = bpf_get_smp_processor_id(), place;
	struct pool_visitor *visitor = array_lookup(&pool_visitors, cpu);
	struct shelf *shelf;
	__u64 taken, lowest_free;

	if (!visitor || visitor->passed > config.shelf_mask)
		return LOOP_DONE;
	/* An odd step reaches every shelf. */
	place = (cpu + visitor->passed * (2 * cpu + 1)) & config.shelf_mask;
	shelf = array_lookup(&pool_shelves, place);
	if (!shelf)
		return LOOP_DONE;
	taken = READ_ONCE(shelf->taken);
	lowest_free = ~taken & (taken + 1);
	if (!lowest_free) {
		visitor->passed++;
		return LOOP_ON;
	}
	if (__sync_fetch_and_or(&shelf->taken, lowest_free) & lowest_free)
		return LOOP_ON;
	*number = place * SHELF_ROWS + count_ones(lowest_free - 1) + 1;
	return LOOP_DONE;
}

/* NO_ROW if all are taken. A CPU finds that out once, and looks again after the next restock. */
static __always_inline __u32 pool_take(void)
{
	struct pool_visitor *visitor = array_lookup(&pool_visitors, bpf_get_smp_processor_id());
	__u32 restocks = READ_ONCE(pool_control.restocks), number = NO_ROW;

	if (visitor && visitor->restocks != restocks) {
		visitor->restocks = restocks;
		visitor->passed = 0;
	}
	/* Each turn passes a shelf, or finds that another CPU has taken a row. */
	bpf_loop((config.shelf_mask + 1) * (SHELF_ROWS + 1), take_from_next_shelf, &number, 0);
	if (number != NO_ROW)
		pool_spend_allowance();
	return number;
}

static __always_inline void pool_retire(__u32 number)
{
	struct shelf *shelf = array_lookup(&pool_shelves, (number - 1) / SHELF_ROWS);
	__u64 bit = 1ULL << (number - 1) % SHELF_ROWS;

	/* Using the result makes the operation a barrier on arm64. */
	if (shelf && !(__sync_fetch_and_or(&shelf->retired, bit) & bit))
		pool_spend_allowance();
}
