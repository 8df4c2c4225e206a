#include "base/hash_map.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
	FEWEST_SLOTS = 8
};

/* With the hash at hand, neither a collision nor growing has to fetch an item from memory. */
struct hash_slot {
	uint64_t hash;
	void *item;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* A copy of a fixed size is one load. One of any other is a call. */
uint64_t hash_more(uint64_t hash, const void *bytes, size_t size)
{
	const char *at = bytes;
	uint64_t word;
	uint32_t half;

	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = mix(hash, word);
	}
	/* Not through `word`: a load of it would have to wait for the two stores that made it. */
	if (size == sizeof(half)) {
		memcpy(&half, at, sizeof(half));
		return mix(hash, half);
	}
	word = 0;
	if (size)
		memcpy(&word, at, size);
	return size ? mix(hash, word) : hash;
}

uint64_t hash_bytes(const char *key, size_t size)
{
	return hash_more(0, key, size);
}

/* Its hash is that of the key. */
static bool has_key(const struct hash_map *map, const void *item, const void *key)
{
	if (map->ops)
		return map->ops->equal(item, key);
	/* No two keys of one word have the same hash, so the item need not be fetched. */
	return map->key_size <= sizeof(uint64_t) || !memcmp(item, key, map->key_size);
}

static uint64_t hash_of(const struct hash_map *map, const void *key)
{
	return map->ops ? map->ops->hash(key) : hash_bytes(key, map->key_size);
}

/* Puts an item that is not there yet into the first empty slot from its own on. */
static void place(struct hash_map *map, struct hash_slot slot)
{
	size_t mask = map->slot_count - 1, at = slot.hash & mask;

	while (map->slots[at].item)
		at = (at + 1) & mask;
	map->slots[at] = slot;
}

static void fill_slots(struct hash_map *map)
{
	memset(map->slots, 0, map->slot_count * sizeof(*map->slots));
	for (size_t i = 0; i < map->count; i++)
		place(map, (struct hash_slot){ hash_of(map, map->items[i]), map->items[i] });
}

static bool grow(struct hash_map *map)
{
	size_t old_count = map->slot_count, slot_count = old_count ? 2 * old_count : FEWEST_SLOTS;
	void **items = reallocarray(map->items, slot_count / 2, sizeof(void *));
	struct hash_slot *old = map->slots, *slots;

	if (!items)
		return false;
	map->items = items;
	slots = calloc(slot_count, sizeof(*slots));
	if (!slots)
		return false;
	map->slots = slots;
	map->slot_count = slot_count;
	for (size_t i = 0; i < old_count; i++)
		if (old[i].item)
			place(map, old[i]);
	free(old);
	return true;
}

static void *find(const struct hash_map *map, const void *key, uint64_t hash)
{
	size_t mask = map->slot_count - 1;

	for (size_t at = hash & mask; map->slots[at].item; at = (at + 1) & mask)
		if (map->slots[at].hash == hash && has_key(map, map->slots[at].item, key))
			return map->slots[at].item;
	return NULL;
}

void *hash_map_find(const struct hash_map *map, const void *key)
{
	return map->count ? find(map, key, hash_of(map, key)) : NULL;
}

void *hash_map_find_or_add(struct hash_map *map, const void *key)
{
	uint64_t hash = hash_of(map, key);
	void *item = map->count ? find(map, key, hash) : NULL;

	if (item)
		return item;
	if (map->count == map->slot_count / 2 && !grow(map))
		return NULL;
	item = calloc(1, map->item_size);
	if (!item)
		return NULL;
	memcpy(item, key, map->key_size);
	place(map, (struct hash_slot){ hash, item });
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

struct age_limit {
	size_t offset;
	uint64_t time;
};

static bool is_older(void *item, void *context)
{
	const struct age_limit *limit = context;

	return *(const uint64_t *)((const char *)item + limit->offset) <= limit->time;
}

void hash_map_remove_older(struct hash_map *map, size_t time_offset)
{
	struct age_limit mean = { time_offset, 0 };

	foreach_in_map (const char, item, map)
		mean.time += *(const uint64_t *)(item + time_offset) / map->count + 1;
	hash_map_remove_if(map, is_older, &mean);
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
