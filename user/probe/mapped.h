/* BPF maps as user space reads them: arrays in memory, and doorbells. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct bpf_map;
struct ring_buffer;

#define load_acquire(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define store_seq_cst(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)

/* All zeros is an array that is not mapped. */
struct mapped_array {
	void *items;
	size_t bytes;
	size_t item_size;
};

/* Maps all of it. */
int mapped_array_open(struct mapped_array *array, const struct bpf_map *map, struct error *err);

/* Maps at least the first `count` items; call again for more. `items` may move. */
int mapped_array_reach(struct mapped_array *array, const struct bpf_map *map, size_t count,
		       struct error *err);
void mapped_array_release(struct mapped_array *array);

static inline void *mapped_item(const struct mapped_array *array, size_t index)
{
	return (char *)array->items + index * array->item_size;
}

/* A ring buffer that only wakes user space. BPF notifies once each time that it is armed. */
struct doorbell {
	struct ring_buffer *ring;
	uint32_t *armed;
	int fd; /* readable once it has rung */
};

int doorbell_open(struct doorbell *doorbell, const struct bpf_map *ring, uint32_t *armed,
		  struct error *err);
void doorbell_close(struct doorbell *doorbell);

/* None of these makes a system call. */
void doorbell_arm(struct doorbell *doorbell);
void doorbell_disarm(struct doorbell *doorbell);

/* Makes the descriptor quiet again. Returns whether the doorbell had rung. */
bool doorbell_consume(struct doorbell *doorbell);
