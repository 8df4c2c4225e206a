/* Programs that do nothing, by the same means as the real ones, to see whether the kernel lets
 * them. */
#include "common.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Never set: the code below must pass the verifier, not run. */
bool is_wanted;
int state;

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} marks SEC(".maps");

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *previous)
{
	if (is_wanted && bpf_task_storage_get(&marks, previous, 0, 0))
		state = BPF_CORE_READ(previous, __state);
	return 0;
}

SEC("uprobe")
int on_uprobe(void *ctx)
{
	return 0;
}

SEC("kprobe")
int on_perf_probe(void *ctx)
{
	return 0;
}
