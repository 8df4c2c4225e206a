/* No program: only the map that governors pin, so that it comes with its BTF. */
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

char LICENSE[] SEC("license") = "Dual MIT/GPL";
