/* A hash table of structs that start with their key, which is compared as bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct index {
	size_t item_size;
	size_t key_size;
	void **items; /* every item; the owner may reorder them */
	size_t count;
	void **slots;
	size_t slot_count; /* a power of two, at least twice `count` */
};

/* An empty index of `type`, whose first member is `key`. */
#define INDEX_OF(type, key)                                                                        \
	((struct index){ .item_size = sizeof(type), .key_size = sizeof(((type *)0)->key) })

void *index_find(const struct index *index, const void *key);

/* A new item is zero but for its key. NULL without memory. Items never move. */
void *index_find_or_add(struct index *index, const void *key);

/* Frees each item for which `test` is true; `test` releases what the item owns. */
void index_remove_if(struct index *index, bool (*test)(void *item, void *context), void *context);

/* Frees all items, and leaves the index empty and usable. */
void index_release(struct index *index);

uint64_t hash_bytes(const char *key, size_t size);
