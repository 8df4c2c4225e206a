#include "probe/mapped.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "base/array.h"

int mapped_array_reach(struct mapped_array *array, const struct bpf_map *map, size_t count,
		       struct error *err)
{
	size_t item_size = roundup(bpf_map__value_size(map), 8);
	size_t bytes = count * item_size;
	void *items;

	if (bytes <= array->bytes)
		return 0;
	/* The kernel maps every page at once, so only what is in use is asked for. */
	bytes = MIN(MAX(bytes, 2 * array->bytes), bpf_map__max_entries(map) * item_size);
	items = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	if (items == MAP_FAILED)
		return error_system(err, -errno, "map the kernel's counters");
	mapped_array_release(array);
	*array = (struct mapped_array){ items, bytes, item_size };
	return 0;
}

int mapped_array_open(struct mapped_array *array, const struct bpf_map *map, struct error *err)
{
	return mapped_array_reach(array, map, bpf_map__max_entries(map), err);
}

void mapped_array_release(struct mapped_array *array)
{
	if (array->items)
		munmap(array->items, array->bytes);
	*array = (struct mapped_array){ 0 };
}

static int ignore_record(void *context, void *record, size_t size)
{
	(void)context;
	(void)record;
	(void)size;
	return 0;
}

int doorbell_open(struct doorbell *doorbell, const struct bpf_map *ring, uint32_t *armed,
		  struct error *err)
{
	doorbell->fd = bpf_map__fd(ring);
	doorbell->armed = armed;
	doorbell->ring = ring_buffer__new(doorbell->fd, ignore_record, NULL, NULL);
	return doorbell->ring ? 0 : error_system(err, -errno, "map the kernel's ring buffer");
}

void doorbell_close(struct doorbell *doorbell)
{
	ring_buffer__free(doorbell->ring);
	doorbell->ring = NULL;
}

void doorbell_arm(struct doorbell *doorbell)
{
	store_seq_cst(*doorbell->armed, 1);
}

void doorbell_disarm(struct doorbell *doorbell)
{
	store_seq_cst(*doorbell->armed, 0);
}

bool doorbell_consume(struct doorbell *doorbell)
{
	return ring_buffer__consume(doorbell->ring) > 0;
}
