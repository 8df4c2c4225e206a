#include "symbols/ld_so_cache.h"

#include <stdint.h>
#include <string.h>

#define MAGIC "glibc-ld.so.cache1.1"
#define LEVEL_DIRECTORY "/glibc-hwcaps/"

struct header {
	char magic[sizeof(MAGIC) - 1];
	uint32_t count;
	uint32_t unused[6];
};

struct stored_entry {
	uint32_t flags;
	uint32_t name; /* offsets from the header */
	uint32_t path;
	uint32_t unused[3];
};

static const char *string_at(const char *cache, size_t size, uint32_t offset)
{
	return offset < size && memchr(cache + offset, '\0', size - offset) ? cache + offset : NULL;
}

static const char *level_of(const char *path)
{
	static const char *const levels[] = { "x86-64-v2", "x86-64-v3", "x86-64-v4" };
	const char *directory = strstr(path, LEVEL_DIRECTORY);

	if (!directory)
		return NULL;
	for (size_t i = 0; i < sizeof(levels) / sizeof(levels[0]); i++) {
		if (strstr(directory, levels[i]))
			return levels[i];
	}
	return "unknown";
}

bool ld_so_cache_entry(const char *cache, size_t size, size_t index, struct ld_so_cache_entry *out)
{
	/* Before glibc 2.32 a table in an older format came first. */
	const char *start = size ? memmem(cache, size, MAGIC, sizeof(MAGIC) - 1) : NULL;
	struct header header;
	struct stored_entry entry;

	if (!start)
		return false;
	size -= start - cache;
	if (size < sizeof(header))
		return false;
	memcpy(&header, start, sizeof(header));
	if (index >= header.count || index >= (size - sizeof(header)) / sizeof(entry))
		return false;
	memcpy(&entry, start + sizeof(header) + index * sizeof(entry), sizeof(entry));
	out->name = string_at(start, size, entry.name);
	out->path = string_at(start, size, entry.path);
	if (!out->name || !out->path)
		return false;
	out->level = level_of(out->path);
	return true;
}
