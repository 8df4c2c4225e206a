/* User space's side of the row allocator: which rows are in use, and freeing the retired ones. */
#pragma once

#include "probe/mapped.h"

struct sched_bpf;

/* All zeros may be closed. */
struct pool {
	struct pool_control *control;
	struct mapped_array words;
	struct mapped_array cursors;
	struct doorbell doorbell; /* notifies when it is time to free rows */
	uint32_t row_count;
	uint32_t online_cpus;
};

enum pool_rows {
	ROWS_TAKEN,
	ROWS_RETIRED /* the newest row of each thread that has given its rows up */
};

/* Before the object is loaded. */
void pool_configure(struct sched_bpf *skeleton, uint32_t row_count, int cpus);

int pool_open(struct pool *pool, struct sched_bpf *skeleton, uint32_t row_count, struct error *err);
void pool_close(struct pool *pool);

/* The next such row above `number`, or NO_ROW. Start with NO_ROW. */
uint32_t pool_next(const struct pool *pool, enum pool_rows which, uint32_t number);

/* The rows that are taken, less those known to be retired. */
uint32_t pool_live_rows(const struct pool *pool);

/* Arms the doorbell for when a quarter of the free rows have been taken and retired. */
void pool_arm_doorbell(struct pool *pool);

/* The rows are zeroed first. Call pool_next_generation() after the last. */
void pool_free_row(struct pool *pool, uint32_t number);
void pool_next_generation(struct pool *pool);
