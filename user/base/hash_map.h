/* A hash table of structs that start with their key, which is compared as bytes by default. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For a key that points to some of its contents, such as a string. */
struct hash_key_ops {
	uint64_t (*hash)(const void *key);
	bool (*equal)(const void *a, const void *b);
};

struct hash_map {
	const struct hash_key_ops *ops; /* may be NULL */
	size_t item_size;
	size_t key_size;
	void **items; /* every item; the owner may reorder them */
	size_t count;
	struct hash_slot *slots;
	size_t slot_count; /* a power of two, at least twice `count` */
};

/* An empty map of `type`, whose first member is `key`. */
#define HASH_MAP_OF(type, key)                                                                     \
	((struct hash_map){ .item_size = sizeof(type), .key_size = sizeof(((type *)0)->key) })

/* The same with `key_ops`. What a key points to must stay as it is while its item is in the map. */
#define HASH_MAP_WITH(type, key, key_ops)                                                          \
	((struct hash_map){ .ops = (key_ops),                                                      \
			    .item_size = sizeof(type),                                             \
			    .key_size = sizeof(((type *)0)->key) })

/* Items may be added meanwhile. The inner loop only declares the item, and passes a `break` on. */
#define foreach_in_map(type, item, map)                                                            \
	for (size_t item##_at = 0, item##_goes_on = 1; item##_goes_on && item##_at < (map)->count; \
	     item##_at++)                                                                          \
		for (__typeof__(type) *(item) = (item##_goes_on = 0, (map)->items[item##_at]);     \
		     !item##_goes_on; item##_goes_on = 1)

void *hash_map_find(const struct hash_map *map, const void *key);

/* A new item is zero but for its key. NULL without memory. Items never move. */
void *hash_map_find_or_add(struct hash_map *map, const void *key);

/* Frees each item for which `test` is true; `test` releases what the item owns. */
void hash_map_remove_if(struct hash_map *map, bool (*test)(void *item, void *context),
			void *context);

/* Frees the items whose time, a uint64_t at that offset, is no later than the mean of all. */
void hash_map_remove_older(struct hash_map *map, size_t time_offset);

/* Frees all items, and leaves the map empty and usable. */
void hash_map_release(struct hash_map *map);

uint64_t hash_bytes(const char *key, size_t size);

/* Adds more bytes to a hash, for a key of several parts. */
uint64_t hash_more(uint64_t hash, const void *bytes, size_t size);
