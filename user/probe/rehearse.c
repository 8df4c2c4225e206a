/*
 * The kernel clears a map's pages in one system call, and under preempt=none a recent one keeps
 * its CPU meanwhile. Where a hypervisor must back those pages first, that is 2 ms a megabyte. So we
 * take as much kernel memory in small pieces and give it back, and the maps get pages that are
 * backed. A program's own memory would not do, as the kernel keeps movable pages apart.
 */
#include "probe/rehearse.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "base/array.h"

enum {
	ITEM_BYTES = 4096,
	PIECE_BYTES = 2 << 20, /* smaller ones come from fragments, which a large map passes by */
	MOST_PIECES = 64,
	SPARE_PIECES = 14, /* the load takes some for other things */
};

static size_t pieces_of(const struct bpf_map *map)
{
	return (size_t)bpf_map__max_entries(map) * MAX(bpf_map__value_size(map), 1) / PIECE_BYTES;
}

void rehearse_maps(const struct bpf_object *object)
{
	size_t wanted = 0, count = 0;
	const struct bpf_map *map;
	int pieces[MOST_PIECES];

	bpf_object__for_each_map (map, object)
		wanted += pieces_of(map);
	while (wanted && count < MIN(wanted + SPARE_PIECES, MOST_PIECES) &&
	       (pieces[count] = bpf_map_create(BPF_MAP_TYPE_ARRAY, "rehearsal", sizeof(__u32),
					       ITEM_BYTES, PIECE_BYTES / ITEM_BYTES, NULL)) >= 0)
		count++;
	while (count)
		close(pieces[--count]);
}
