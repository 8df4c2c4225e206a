#include "cmd/report/names.h"

#define OVERHEAD_BYTES 96 /* of a name: its entry, its slots and the allocator's headers */

struct entry {
	uint64_t key; /* the text's hash, or the next number that was free */
	uint32_t number;
};

struct names names_empty(size_t room)
{
	return (struct names){ .numbers = HASH_MAP_OF(struct entry, key), .room = room };
}

void names_release(struct names *names)
{
	foreach (text, &names->texts)
		free(*text);
	free(names->texts.items);
	hash_map_release(&names->numbers);
	*names = names_empty(0);
}

static uint32_t add_new(struct names *names, uint64_t key, const char *text)
{
	size_t size = strlen(text) + OVERHEAD_BYTES;
	char *copy = size <= names->room && vector_reserve(&names->texts, 1) ? strdup(text) : NULL;
	struct entry *entry = copy ? hash_map_find_or_add(&names->numbers, &key) : NULL;

	if (!entry) {
		free(copy);
		names->overflowed = true;
		return NAME_OTHERS;
	}
	entry->number = names_count(names);
	names->texts.items[names->texts.count++] = copy;
	names->room -= size;
	return entry->number;
}

/* If the name is not there, `key` is left at the place for it. */
static uint32_t find(const struct names *names, const char *text, uint64_t *key)
{
	const struct entry *entry;

	*key = hash_bytes(text, strlen(text));
	if (!*text)
		return NAME_NONE;
	for (; (entry = hash_map_find(&names->numbers, key)); ++*key)
		if (!strcmp(names_text(names, entry->number), text))
			return entry->number;
	return NAME_OTHERS;
}

uint32_t names_find(const struct names *names, const char *text)
{
	return find(names, text, &(uint64_t){ 0 });
}

uint32_t names_add(struct names *names, const char *text)
{
	uint64_t key;
	uint32_t number = find(names, text, &key);

	return number == NAME_OTHERS ? add_new(names, key, text) : number;
}

const char *names_text(const struct names *names, uint32_t number)
{
	if (number < FIRST_NAME)
		return number == NAME_OTHERS ? "(others)" : "";
	return names->texts.items[number - FIRST_NAME];
}

uint32_t names_count(const struct names *names)
{
	return FIRST_NAME + names->texts.count;
}
