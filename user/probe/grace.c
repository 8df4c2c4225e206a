#include "probe/grace.h"

#include <bpf/bpf.h>
#include <stdint.h>
#include <unistd.h>

static int update_outer_map(int inner)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .inner_map_fd = inner);
	const uint32_t first = 0;
	int outer = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, NULL, sizeof(first), sizeof(inner),
				   1, &opts);
	int result;

	if (outer < 0)
		return outer;
	result = bpf_map_update_elem(outer, &first, &inner, BPF_ANY);
	close(outer);
	return result;
}

/*
 * An update to a map of maps returns only after an RCU grace period, for just this purpose: see
 * maybe_wait_bpf_programs() in kernel/bpf/syscall.c. membarrier(2) would be shorter, but it
 * refuses under nohz_full.
 */
int wait_for_running_programs(void)
{
	int inner = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(uint32_t), 1, 1, NULL);
	int result;

	if (inner < 0)
		return inner;
	result = update_outer_map(inner);
	close(inner);
	return result;
}
