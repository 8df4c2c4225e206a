#include "symbols/perf_map.h"

#include <ctype.h>
#include <errno.h>

#include "base/vector.h"

enum {
	/* A file grows by a few lines at a time, which are searched one by one until there are
	 * many. */
	MOST_UNSORTED = 1024,
	/* A crafted file can make all its lines overlap. An address under more stays unnamed. */
	MOST_OVERLAPS = 16384,
};

struct piece {
	uint64_t start;
	uint64_t end;
	uint64_t furthest_end; /* of this and the pieces sorted before it */
	size_t name;	       /* an offset into `names`, so a later line has a greater one */
};

struct perf_map {
	VECTOR(struct piece) pieces; /* the first `sorted` by their start, the rest as they came */
	size_t sorted;
	VECTOR(char) names;
	char line[PERF_MAP_LINE_MAX + 1];
	size_t line_length;
};

struct perf_map *perf_map_new(void)
{
	return calloc(1, sizeof(struct perf_map));
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	free(map->pieces.items);
	free(map->names.items);
	free(map);
}

/* The JVM writes 0x before its numbers, and Node does not. */
static bool take_hex(char **text, uint64_t *value)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*value = strtoull(*text, text, 16);

	size_t blanks = strspn(*text, " \t");

	*text += blanks;
	return blanks && !errno;
}

static int add_line(struct perf_map *map, char *line)
{
	struct piece piece = { .name = map->names.count };
	uint64_t size;

	if (!take_hex(&line, &piece.start) || !take_hex(&line, &size))
		return 0;
	piece.end = piece.start + size;

	size_t length = strcspn(line, "\r");

	if (piece.end <= piece.start || !length)
		return 0;
	if (!vector_reserve(&map->names, length + 1) || !vector_push(&map->pieces, piece))
		return -ENOMEM;
	memcpy(map->names.items + piece.name, line, length);
	map->names.items[piece.name + length] = '\0';
	map->names.count += length + 1;
	return 0;
}

int perf_map_feed(struct perf_map *map, const char *bytes, size_t size)
{
	int result = 0;

	for (size_t i = 0; !result && i < size; i++) {
		if (bytes[i] == '\n') {
			map->line[map->line_length] = '\0';
			map->line_length = 0;
			result = add_line(map, map->line);
		} else if (map->line_length < PERF_MAP_LINE_MAX) {
			map->line[map->line_length++] = bytes[i];
		}
	}
	return result;
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct piece *)left)->start, ((const struct piece *)right)->start);
}

static void sort_pieces(struct perf_map *map)
{
	uint64_t furthest_end = 0;

	vector_sort(&map->pieces, compare_starts);
	foreach (piece, &map->pieces)
		piece->furthest_end = furthest_end = MAX(furthest_end, piece->end);
	map->sorted = map->pieces.count;
}

static size_t first_above(const struct perf_map *map, uint64_t address)
{
	return PARTITION_POINT(i, 0, map->sorted, map->pieces.items[i].start <= address);
}

static const struct piece *find_piece(const struct perf_map *map, uint64_t address)
{
	const struct piece *pieces = map->pieces.items, *latest = NULL;
	size_t above = first_above(map, address);

	for (size_t i = map->pieces.count; i-- > map->sorted;) {
		if (pieces[i].start <= address && address < pieces[i].end)
			return &pieces[i];
	}
	for (size_t i = above; i-- && pieces[i].furthest_end > address;) {
		if (above - i > MOST_OVERLAPS)
			return NULL;
		if (address < pieces[i].end && (!latest || pieces[i].name > latest->name))
			latest = &pieces[i];
	}
	return latest;
}

bool perf_map_find(struct perf_map *map, uint64_t address, struct perf_map_symbol *out)
{
	if (map->pieces.count - map->sorted > MOST_UNSORTED)
		sort_pieces(map);

	const struct piece *piece = find_piece(map, address);

	if (piece)
		*out = (struct perf_map_symbol){ map->names.items + piece->name,
						 address - piece->start };
	return piece;
}

size_t perf_map_memory(const struct perf_map *map)
{
	return sizeof(*map) + map->pieces.capacity * sizeof(struct piece) + map->names.capacity;
}
