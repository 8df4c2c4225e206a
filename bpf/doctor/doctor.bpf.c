/* Programs that do nothing, to see whether the kernel lets us attach probes. */
#include "common.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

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
