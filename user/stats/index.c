#include "stats/index.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
	FEWEST_SLOTS = 64
};

uint64_t hash_bytes(const char *key, size_t size)
{
	uint64_t state = 0;

	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, key + at, MIN(sizeof(word), size - at));
		state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		state ^= state >> 32;
	}
	return state;
}

/* The slot that holds `key`, or the empty one where it belongs. */
static void **slot_of(const struct index *index, const void *key)
{
	size_t mask = index->slot_count - 1, at = hash_bytes(key, index->key_size) & mask;

	while (index->slots[at] && memcmp(index->slots[at], key, index->key_size))
		at = (at + 1) & mask;
	return &index->slots[at];
}

static void fill_slots(struct index *index)
{
	memset(index->slots, 0, index->slot_count * sizeof(void *));
	for (size_t i = 0; i < index->count; i++)
		*slot_of(index, index->items[i]) = index->items[i];
}

static bool grow(struct index *index)
{
	size_t slot_count = index->slot_count ? 2 * index->slot_count : FEWEST_SLOTS;
	void **items = reallocarray(index->items, slot_count / 2, sizeof(void *));
	void **slots;

	if (!items)
		return false;
	index->items = items;
	slots = reallocarray(index->slots, slot_count, sizeof(void *));
	if (!slots)
		return false;
	index->slots = slots;
	index->slot_count = slot_count;
	fill_slots(index);
	return true;
}

void *index_find(const struct index *index, const void *key)
{
	return index->count ? *slot_of(index, key) : NULL;
}

void *index_find_or_add(struct index *index, const void *key)
{
	void *item = index_find(index, key);

	if (item)
		return item;
	if (index->count == index->slot_count / 2 && !grow(index))
		return NULL;
	item = calloc(1, index->item_size);
	if (!item)
		return NULL;
	memcpy(item, key, index->key_size);
	*slot_of(index, key) = item;
	index->items[index->count++] = item;
	return item;
}

void index_remove_if(struct index *index, bool (*test)(void *item, void *context), void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < index->count; i++) {
		if (test(index->items[i], context))
			free(index->items[i]);
		else
			index->items[kept++] = index->items[i];
	}
	if (kept == index->count)
		return;
	/* After a burst, stop paying for its size. The arrays shrink at the next grow(). */
	while (index->slot_count > FEWEST_SLOTS && index->slot_count > 8 * index->count)
		index->slot_count /= 2;
	index->count = kept;
	fill_slots(index);
}

void index_release(struct index *index)
{
	for (size_t i = 0; i < index->count; i++)
		free(index->items[i]);
	free(index->items);
	free(index->slots);
	*index = (struct index){ .item_size = index->item_size, .key_size = index->key_size };
}
