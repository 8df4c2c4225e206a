/* Any bytes as a perf-PID.map. How they are split, and whether they get sorted, changes no name. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/perf_map.h"

#define FILLER "ffffffffffffff00 1 filler\n"
#define FILLERS 1100 /* enough to make the map sort itself */

static void check(struct perf_map *whole, struct perf_map *pieces, uint64_t address)
{
	struct perf_map_symbol a, b;
	bool is_found = perf_map_find(whole, address, &a);

	if (address == 0xffffffffffffff00)
		return;
	assert(is_found == perf_map_find(pieces, address, &b));
	assert(!is_found || (a.offset == b.offset && !strcmp(a.name, b.name)));
	assert(!is_found ||
	       (*a.name && strlen(a.name) < PERF_MAP_LINE_MAX && !strchr(a.name, '\n')));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_map *whole = perf_map_new(), *pieces = perf_map_new();
	char *text = calloc(1, size + 1);

	assert(whole && pieces && text);
	memcpy(text, data, size);
	for (int i = 0; size % 4 == 0 && i < FILLERS; i++)
		perf_map_feed(pieces, FILLER, strlen(FILLER));
	perf_map_feed(whole, text, size);
	for (size_t i = 0; i < size; i++)
		perf_map_feed(pieces, text + i, 1);
	for (size_t i = 0; i < size; i++) {
		if (!i || text[i - 1] == '\n')
			check(whole, pieces, strtoull(text + i, NULL, 16) + i % 3);
	}
	perf_map_free(whole);
	perf_map_free(pieces);
	free(text);
	return 0;
}
