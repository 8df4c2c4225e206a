#include "sched/pool.h"

#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/array.h"
#include "sched/skeleton.h"

void pool_configure(struct sched_bpf *skeleton, uint32_t row_count, int cpus)
{
	uint32_t shelves = power_of_two_from(howmany(row_count, SHELF_ROWS));

	skeleton->rodata->config.shelf_mask = shelves - 1;
	bpf_map__set_max_entries(skeleton->maps.pool_shelves, shelves);
	bpf_map__set_max_entries(skeleton->maps.pool_visitors, cpus);
	bpf_map__set_max_entries(skeleton->maps.pool_doorbell, getpagesize());
}

static struct shelf *shelf_of(const struct pool *pool, uint32_t number)
{
	return mapped_item(&pool->shelves, (number - 1) / SHELF_ROWS);
}

static uint64_t bit_of(uint32_t number)
{
	return UINT64_C(1) << (number - 1) % SHELF_ROWS;
}

static uint32_t room_on_shelves(const struct pool *pool)
{
	return pool->shelves.bytes / sizeof(struct shelf) * SHELF_ROWS;
}

int pool_open(struct pool *pool, struct sched_bpf *skeleton, uint32_t row_count, struct error *err)
{
	int result = mapped_array_open(&pool->shelves, skeleton->maps.pool_shelves, err);

	pool->control = &skeleton->bss->pool_control;
	pool->row_count = row_count;
	pool->online_cpus = get_nprocs();
	if (!result)
		result = mapped_array_open(&pool->visitors, skeleton->maps.pool_visitors, err);
	if (!result)
		result = doorbell_open(&pool->doorbell, skeleton->maps.pool_doorbell,
				       &pool->control->doorbell_armed, err);
	if (result)
		return result;
	/* The places that have no row are taken for good. */
	for (uint32_t number = row_count + 1; number <= room_on_shelves(pool); number++)
		shelf_of(pool, number)->taken |= bit_of(number);
	pool_arm_doorbell(pool);
	return 0;
}

void pool_close(struct pool *pool)
{
	doorbell_close(&pool->doorbell);
	mapped_array_release(&pool->visitors);
	mapped_array_release(&pool->shelves);
}

uint32_t pool_next(const struct pool *pool, enum pool_rows which, uint32_t number)
{
	for (; number < pool->row_count; number = roundup(number + 1, SHELF_ROWS)) {
		const struct shelf *shelf = shelf_of(pool, number + 1);
		uint64_t bits = which == ROWS_TAKEN ? load_acquire(shelf->taken)
						    : load_acquire(shelf->retired);

		bits >>= number % SHELF_ROWS;
		if (bits) {
			number += __builtin_ctzll(bits) + 1;
			return number <= pool->row_count ? number : NO_ROW;
		}
	}
	return NO_ROW;
}

uint32_t pool_live_rows(const struct pool *pool)
{
	uint32_t live = 0;

	for (uint32_t number = 1; number <= pool->row_count; number += SHELF_ROWS) {
		const struct shelf *shelf = shelf_of(pool, number);

		live += __builtin_popcountll(load_acquire(shelf->taken) &
					     ~load_acquire(shelf->retired));
	}
	return live - (roundup(pool->row_count, SHELF_ROWS) - pool->row_count);
}

/* No CPU knows what the others have done, so each gets its share, and the first to spend it rings.
 */
void pool_arm_doorbell(struct pool *pool)
{
	struct pool_visitor *visitors = pool->visitors.items;
	uint32_t share = (pool->row_count - pool_live_rows(pool)) / 2 / pool->online_cpus;

	for (size_t cpu = 0; cpu < pool->visitors.bytes / sizeof(*visitors); cpu++)
		store_seq_cst(visitors[cpu].allowance, share);
	doorbell_arm(&pool->doorbell);
}

void pool_put_back(struct pool *pool, uint32_t number)
{
	struct shelf *shelf = shelf_of(pool, number);

	__atomic_fetch_and(&shelf->retired, ~bit_of(number), __ATOMIC_SEQ_CST);
	__atomic_fetch_and(&shelf->taken, ~bit_of(number), __ATOMIC_SEQ_CST);
}

void pool_announce(struct pool *pool)
{
	store_seq_cst(pool->control->restocks, pool->control->restocks + 1);
}
