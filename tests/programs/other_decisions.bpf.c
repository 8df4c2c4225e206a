/* A map like ours in all that libbpf compares, but with two fields swapped. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "decision_abi.h"

struct other_decision {
	__u32 version;
	__u32 state;
	__u32 worker_spin_ns;
	__u32 dispatcher_spin_ns;
	__u64 period;
	__u64 valid_until_ns;
	__u32 owner_pid;
	__u32 reserved[7];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WAKELAT_GROUPS_MAX);
	__uint(map_flags, BPF_F_RDONLY_PROG);
	__type(key, struct wakelat_group);
	__type(value, struct other_decision);
} decisions SEC(".maps");

SEC("socket")
int nothing(void *packet)
{
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
