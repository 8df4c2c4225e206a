#include "stats/key.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define DESCRIPTOR(FIELD, name, type, width, sources)                                              \
	{ KEY_TYPE_##type, offsetof(struct key, name), sizeof(key_value_##type), width },

const struct key_descriptor key_descriptors[KEY_FIELDS] = { KEY_TABLE(DESCRIPTOR) };
const char *const key_names[] = { KEY_TABLE(KEY_NAME) NULL };
const char *const kind_names[] = { "woken", "preempted", NULL };

unsigned int key_list_mask(const struct key_list *keys)
{
	unsigned int mask = 0;

	for (unsigned int i = 0; i < keys->count; i++)
		mask |= KEY_BIT(keys->fields[i]);
	return mask;
}

struct key key_of(const struct wait_key *thread, const char *cgroup, struct workload workload)
{
	/* In the table's order and without designators, so that the compiler finds one missing. */
	struct key key = { "",
			   thread->pid,
			   thread->tid,
			   thread->cpu,
			   cgroup,
			   thread->kind,
			   thread->waker,
			   "",
			   workload.name,
			   workload.unit,
			   workload.namespace,
			   workload.pod,
			   workload.container };

	/* The kernel may leave an older name's bytes after the NUL. */
	memcpy(key.comm, thread->comm, strnlen(thread->comm, COMM_SIZE));
	memcpy(key.process, thread->process, strnlen(thread->process, COMM_SIZE));
	memset(key.waker.comm, 0, COMM_SIZE);
	memcpy(key.waker.comm, thread->waker.comm, strnlen(thread->waker.comm, COMM_SIZE));
	return key;
}

struct key key_project(const struct key *key, unsigned int mask)
{
	struct key out = { 0 };

	for (enum key_field field = 0; field < KEY_FIELDS; field++)
		if (mask & KEY_BIT(field))
			memcpy((char *)&out + key_descriptors[field].offset, key_value(key, field),
			       key_descriptors[field].size);
	return out;
}

static const char *string_of(const struct key *key, enum key_field field)
{
	return *(const key_value_STRING *)key_value(key, field) ?: "";
}

static const char *waker_text(const struct waker *waker, char room[KEY_TEXT_SIZE])
{
	if (waker->type != WAKER_TASK)
		return waker->type == WAKER_INTERRUPT ? "<interrupt>" : "-";
	snprintf(room, KEY_TEXT_SIZE, "%.*s[%u]", COMM_SIZE, waker->comm, waker->pid);
	return room;
}

const char *key_text(const struct key *key, enum key_field field, char room[KEY_TEXT_SIZE])
{
	const void *value = key_value(key, field);

	switch (key_descriptors[field].type) {
	case KEY_TYPE_THREAD_NAME:
		snprintf(room, KEY_TEXT_SIZE, "%.*s", COMM_SIZE, (const char *)value);
		break;
	case KEY_TYPE_NUMBER:
		snprintf(room, KEY_TEXT_SIZE, "%u", *(const uint32_t *)value);
		break;
	case KEY_TYPE_STRING:
		return string_of(key, field);
	case KEY_TYPE_KIND:
		return kind_names[*(const uint32_t *)value];
	case KEY_TYPE_WAKER:
		return waker_text(value, room);
	}
	return room;
}

static int compare_wakers(const struct waker *a, const struct waker *b)
{
	return strncmp(a->comm, b->comm, COMM_SIZE) ?:
	       COMPARE(a->pid, b->pid)		    ?:
						      COMPARE(a->type, b->type);
}

int key_compare(const struct key *a, const struct key *b, enum key_field field)
{
	const void *left = key_value(a, field), *right = key_value(b, field);

	switch (key_descriptors[field].type) {
	case KEY_TYPE_THREAD_NAME:
		return strncmp(left, right, COMM_SIZE);
	case KEY_TYPE_NUMBER:
	case KEY_TYPE_KIND:
		return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
	case KEY_TYPE_STRING:
		return strcmp(string_of(a, field), string_of(b, field));
	case KEY_TYPE_WAKER:
		return compare_wakers(left, right);
	}
	return 0;
}

bool key_equals(const struct key *a, const struct key *b)
{
	for (enum key_field field = 0; field < KEY_FIELDS; field++)
		if (key_compare(a, b, field))
			return false;
	return true;
}

static uint64_t hash_key(const struct key *key)
{
	uint64_t parts[KEY_FIELDS];

	for (enum key_field field = 0; field < KEY_FIELDS; field++) {
		const char *bytes = key_value(key, field);
		size_t size = key_descriptors[field].size;

		if (key_descriptors[field].type == KEY_TYPE_STRING) {
			bytes = string_of(key, field);
			size = strlen(bytes);
		}
		parts[field] = hash_bytes(bytes, size);
	}
	return hash_bytes((const char *)parts, sizeof(parts));
}

/* Keys with one hash take the numbers after it. Leaves `slot` at the key's, or at a free one. */
static struct key_entry *probe(const struct hash_map *map, const struct key *key, uint64_t *slot)
{
	struct key_entry *entry;

	*slot = hash_key(key);
	while ((entry = hash_map_find(map, slot)) && !key_equals(&entry->key, key))
		++*slot;
	return entry;
}

void *key_map_find(const struct hash_map *map, const struct key *key)
{
	uint64_t slot;

	return probe(map, key, &slot);
}

/* Gives the entry's key strings of its own. */
static bool copy_strings(struct key_entry *entry)
{
	size_t size = 0;
	char *at;

	for (enum key_field field = 0; field < KEY_FIELDS; field++)
		if (key_descriptors[field].type == KEY_TYPE_STRING)
			size += strlen(string_of(&entry->key, field)) + 1;
	at = entry->strings = malloc(size);
	for (enum key_field field = 0; at && field < KEY_FIELDS; field++) {
		char *copy = at;

		if (key_descriptors[field].type != KEY_TYPE_STRING)
			continue;
		at = stpcpy(copy, string_of(&entry->key, field)) + 1;
		*(key_value_STRING *)((char *)&entry->key + key_descriptors[field].offset) = copy;
	}
	return at;
}

void *key_map_find_or_add(struct hash_map *map, const struct key *key)
{
	struct key_entry made = { .key = *key }, *entry = probe(map, key, &made.slot);

	if (entry || !copy_strings(&made))
		return entry;
	entry = hash_map_find_or_add(map, &made.slot);
	if (entry)
		*entry = made;
	else
		free(made.strings);
	return entry;
}
