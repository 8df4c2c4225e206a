#include "base/hash_map.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
	FEWEST_SLOTS = 64
};

uint64_t hash_more(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at, MIN(sizeof(word), size - at));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

uint64_t hash_bytes(const char *key, size_t size)
{
	return hash_more(0, key, size);
}

static bool has_key(const struct hash_map *map, const void *item, const void *key)
{
	return map->ops ? map->ops->equal(item, key) : !memcmp(item, key, map->key_size);
}

/* The slot that holds `key`, or the empty one where it belongs. */
static void **slot_of(const struct hash_map *map, const void *key)
{
	uint64_t hash = map->ops ? map->ops->hash(key) : hash_bytes(key, map->key_size);
	size_t mask = map->slot_count - 1, at = hash & mask;

	while (map->slots[at] && !has_key(map, map->slots[at], key))
		at = (at + 1) & mask;
	return &map->slots[at];
}

static void fill_slots(struct hash_map *map)
{
	memset(map->slots, 0, map->slot_count * sizeof(void *));
	for (size_t i = 0; i < map->count; i++)
		*slot_of(map, map->items[i]) = map->items[i];
}

static bool grow(struct hash_map *map)
{
	size_t slot_count = map->slot_count ? 2 * map->slot_count : FEWEST_SLOTS;
	void **items = reallocarray(map->items, slot_count / 2, sizeof(void *));
	void **slots;

	if (!items)
		return false;
	map->items = items;
	slots = reallocarray(map->slots, slot_count, sizeof(void *));
	if (!slots)
		return false;
	map->slots = slots;
	map->slot_count = slot_count;
	fill_slots(map);
	return true;
}

void *hash_map_find(const struct hash_map *map, const void *key)
{
	return map->count ? *slot_of(map, key) : NULL;
}

void *hash_map_find_or_add(struct hash_map *map, const void *key)
{
	void *item = hash_map_find(map, key);

	if (item)
		return item;
	if (map->count == map->slot_count / 2 && !grow(map))
		return NULL;
	item = calloc(1, map->item_size);
	if (!item)
		return NULL;
	memcpy(item, key, map->key_size);
	*slot_of(map, key) = item;
	map->items[map->count++] = item;
	return item;
}

void hash_map_remove_if(struct hash_map *map, bool (*test)(void *item, void *context),
			void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < map->count; i++) {
		if (test(map->items[i], context))
			free(map->items[i]);
		else
			map->items[kept++] = map->items[i];
	}
	if (kept == map->count)
		return;
	/* After a burst, stop paying for its size. The arrays shrink at the next grow(). */
	while (map->slot_count > FEWEST_SLOTS && map->slot_count > 8 * map->count)
		map->slot_count /= 2;
	map->count = kept;
	fill_slots(map);
}

void hash_map_release(struct hash_map *map)
{
	for (size_t i = 0; i < map->count; i++)
		free(map->items[i]);
	free(map->items);
	free(map->slots);
	*map = (struct hash_map){ .ops = map->ops,
				  .item_size = map->item_size,
				  .key_size = map->key_size };
}
