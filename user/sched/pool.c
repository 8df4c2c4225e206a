#include "sched/pool.h"

#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/array.h"
#include "sched/skeleton.h"

void pool_configure(struct sched_bpf *skeleton, uint32_t row_count, int cpus)
{
	uint32_t words = power_of_two_from(howmany(row_count, WORD_ROWS));

	skeleton->rodata->config.word_mask = words - 1;
	bpf_map__set_max_entries(skeleton->maps.pool_words, words);
	bpf_map__set_max_entries(skeleton->maps.pool_cursors, cpus);
	bpf_map__set_max_entries(skeleton->maps.pool_doorbell, getpagesize());
}

static struct pool_word *word_of(const struct pool *pool, uint32_t number)
{
	return mapped_item(&pool->words, (number - 1) / WORD_ROWS);
}

static uint64_t bit_of(uint32_t number)
{
	return UINT64_C(1) << (number - 1) % WORD_ROWS;
}

static uint32_t bits_in_bitmap(const struct pool *pool)
{
	return pool->words.bytes / sizeof(struct pool_word) * WORD_ROWS;
}

int pool_open(struct pool *pool, struct sched_bpf *skeleton, uint32_t row_count, struct error *err)
{
	int result = mapped_array_open(&pool->words, skeleton->maps.pool_words, err);

	pool->control = &skeleton->bss->pool_control;
	pool->row_count = row_count;
	pool->online_cpus = get_nprocs();
	if (!result)
		result = mapped_array_open(&pool->cursors, skeleton->maps.pool_cursors, err);
	if (!result)
		result = doorbell_open(&pool->doorbell, skeleton->maps.pool_doorbell,
				       &pool->control->doorbell_armed, err);
	if (result)
		return result;
	/* The places that have no row are taken for good. */
	for (uint32_t number = row_count + 1; number <= bits_in_bitmap(pool); number++)
		word_of(pool, number)->taken |= bit_of(number);
	pool_arm_doorbell(pool);
	return 0;
}

void pool_close(struct pool *pool)
{
	doorbell_close(&pool->doorbell);
	mapped_array_release(&pool->cursors);
	mapped_array_release(&pool->words);
}

uint32_t pool_next(const struct pool *pool, enum pool_rows which, uint32_t number)
{
	for (; number < pool->row_count; number = roundup(number + 1, WORD_ROWS)) {
		const struct pool_word *word = word_of(pool, number + 1);
		uint64_t bits = which == ROWS_TAKEN ? load_acquire(word->taken)
						    : load_acquire(word->retired);

		bits >>= number % WORD_ROWS;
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

	for (uint32_t number = 1; number <= pool->row_count; number += WORD_ROWS) {
		const struct pool_word *word = word_of(pool, number);

		live += __builtin_popcountll(load_acquire(word->taken) &
					     ~load_acquire(word->retired));
	}
	return live - (roundup(pool->row_count, WORD_ROWS) - pool->row_count);
}

/* No CPU knows what the others did, so each gets a share. The first to spend it notifies. */
void pool_arm_doorbell(struct pool *pool)
{
	struct pool_cursor *cursors = pool->cursors.items;
	uint32_t share = (pool->row_count - pool_live_rows(pool)) / 2 / pool->online_cpus;

	for (size_t cpu = 0; cpu < pool->cursors.bytes / sizeof(*cursors); cpu++)
		store_seq_cst(cursors[cpu].budget, share);
	doorbell_arm(&pool->doorbell);
}

void pool_free_row(struct pool *pool, uint32_t number)
{
	struct pool_word *word = word_of(pool, number);

	__atomic_fetch_and(&word->retired, ~bit_of(number), __ATOMIC_SEQ_CST);
	__atomic_fetch_and(&word->taken, ~bit_of(number), __ATOMIC_SEQ_CST);
}

void pool_next_generation(struct pool *pool)
{
	store_seq_cst(pool->control->generation, pool->control->generation + 1);
}
