/* Two hooks that only read the clock: the least that an exact tracer of waits can cost. */
#include "common.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("tp_btf/sched_switch")
int on_switch(void *ctx)
{
	bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(void *ctx)
{
	bpf_ktime_get_ns();
	return 0;
}
