/* Another BPF program that follows the group "seen": it returns the workers' budget, plus one. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "decision_abi.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WAKELAT_GROUPS_MAX);
	__uint(map_flags, BPF_F_RDONLY_PROG);
	__type(key, struct wakelat_group);
	__type(value, struct wakelat_decision);
} decisions SEC(".maps");

SEC("socket")
int read_decision(void *packet)
{
	struct wakelat_group group = { 0 };
	const struct wakelat_decision *decision;

	__builtin_memcpy(group.name, "seen", 4);
	decision = bpf_map_lookup_elem(&decisions, &group);
	if (!decision || decision->version != WAKELAT_DECISION_VERSION ||
	    decision->valid_until_ns <= bpf_ktime_get_ns())
		return 0;
	return decision->worker_spin_ns + 1;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
