/* Two hooks that do nothing: the least that a tracer of waits can cost. */
#include "common.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("tp_btf/sched_switch")
int on_switch(void *ctx)
{
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(void *ctx)
{
	return 0;
}
