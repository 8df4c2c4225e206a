/* The values by which waits are grouped. wait_key.h has the table of keys. */
#pragma once

#include <stdint.h>

#include "base/hash_map.h"
#include "base/workload.h"
#include "wait_key.h"

/* The names of enum key_field and enum wait_kind; each list ends with NULL. */
extern const char *const key_names[];
extern const char *const kind_names[];

/* The keys that were asked for, in their order. */
struct key_list {
	enum key_field fields[KEY_FIELDS];
	unsigned int count;
};

unsigned int key_list_mask(const struct key_list *keys);

/* The member's type for each type of the table. */
typedef char key_value_THREAD_NAME[COMM_SIZE];
typedef uint32_t key_value_NUMBER;
typedef const char *key_value_STRING; /* borrowed; NULL reads as "" */
typedef uint32_t key_value_KIND;
typedef struct waker key_value_WAKER;

enum key_type {
	KEY_TYPE_THREAD_NAME,
	KEY_TYPE_NUMBER,
	KEY_TYPE_STRING,
	KEY_TYPE_KIND,
	KEY_TYPE_WAKER,
};

/* A member for each key, under the key's name. Those that were not asked for are zero. */
#define KEY_MEMBER(FIELD, name, type, width, sources) key_value_##type name;
struct key {
	KEY_TABLE(KEY_MEMBER)
};

struct key_descriptor {
	enum key_type type;
	size_t offset; /* in struct key */
	size_t size;
	int width; /* of its column in a table */
};

extern const struct key_descriptor key_descriptors[KEY_FIELDS];

static inline const void *key_value(const struct key *key, enum key_field field)
{
	return (const char *)key + key_descriptors[field].offset;
}

/*
 * Every key of a thread. `thread` needs only what is known: comm, process, pid and tid, say.
 * The key borrows `cgroup`, which is the cgroup's path, and the workload's strings.
 */
struct key key_of(const struct wait_key *thread, const char *cgroup, struct workload workload);

/* `key` with only the fields in `mask`. */
struct key key_project(const struct key *key, unsigned int mask);

enum {
	KEY_TEXT_SIZE = COMM_SIZE + 16
};

/* The value's bytes, not escaped: in `room`, or the key's own string. A waker is NAME[PID]. */
const char *key_text(const struct key *key, enum key_field field, char room[KEY_TEXT_SIZE]);

int key_compare(const struct key *a, const struct key *b, enum key_field field);
bool key_equals(const struct key *a, const struct key *b);

/*
 * For a hash map by key, HASH_MAP_OF(struct item, slot), of items that start like this. A struct
 * that embeds it as `entry` uses HASH_MAP_OF(struct item, entry.slot).
 */
struct key_entry {
	uint64_t slot;
	char *strings; /* those of `key`; free them with the item */
	struct key key;
};

/* A new item is zero but for its entry, which has copies of the strings. NULL without memory. */
void *key_map_find_or_add(struct hash_map *map, const struct key *key);
void *key_map_find(const struct hash_map *map, const struct key *key);
