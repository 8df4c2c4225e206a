#include "sched/namer.h"

#include "sys/interrupts.h"
#include "sys/workloads.h"

static struct workload find_workload(void *workloads, uint64_t cgroup, const char *process)
{
	return workloads_find(workloads, cgroup, process);
}

static const char *find_cgroup(void *workloads, uint64_t id)
{
	return cgroup_name(workloads_cgroups(workloads), id);
}

static uint64_t find_parent(void *workloads, uint64_t id)
{
	return cgroup_parent(workloads_cgroups(workloads), id);
}

struct namer namer_of(struct selector *selector)
{
	return (struct namer){
		.workload = find_workload,
		.cgroup = find_cgroup,
		.parent = find_parent,
		.interrupt = interrupt_name,
		.context = selector_workloads(selector),
		.is_narrow = selector_is_narrow(selector),
	};
}
