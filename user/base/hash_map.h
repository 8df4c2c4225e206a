/* A hash table of structs that start with their key, which is compared as bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash_map {
	size_t item_size;
	size_t key_size;
	void **items; /* every item; the owner may reorder them */
	size_t count;
	void **slots;
	size_t slot_count; /* a power of two, at least twice `count` */
};

/* An empty map of `type`, whose first member is `key`. */
#define HASH_MAP_OF(type, key)                                                                     \
	((struct hash_map){ .item_size = sizeof(type), .key_size = sizeof(((type *)0)->key) })

void *hash_map_find(const struct hash_map *map, const void *key);

/* A new item is zero but for its key. NULL without memory. Items never move. */
void *hash_map_find_or_add(struct hash_map *map, const void *key);

/* Frees each item for which `test` is true; `test` releases what the item owns. */
void hash_map_remove_if(struct hash_map *map, bool (*test)(void *item, void *context),
			void *context);

/* Frees all items, and leaves the map empty and usable. */
void hash_map_release(struct hash_map *map);

uint64_t hash_bytes(const char *key, size_t size);
