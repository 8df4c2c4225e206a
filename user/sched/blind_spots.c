#include "sched/blind_spots.h"

#include <stdio.h>

#include "base/files.h"
#include "sched/checks.h"
#include "sched/skeleton.h"

bool kernel_accounts_pressure(void)
{
	char text[256];

	return !read_small_file("/proc/pressure/memory", text, sizeof(text));
}

/* Under some hypervisors, such as Hyper-V, the kernel has the counter and is never told. */
static bool is_guest_without_steal_time(void)
{
	char processor[8192], times[256], steal[32] = "";

	return !read_small_file("/proc/stat", times, sizeof(times)) &&
	       sscanf(times, "cpu %*s %*s %*s %*s %*s %*s %*s %31s", steal) == 1 &&
	       !strcmp(steal, "0") &&
	       !read_small_file("/proc/cpuinfo", processor, sizeof(processor)) &&
	       strstr(processor, " hypervisor");
}

unsigned int blind_spots_of(const struct sched_bpf *skeleton, const struct causes_opts *opts)
{
	unsigned int spots = !opts->with_requests			? BLIND_TO_REQUESTS
			     : !skeleton->rodata->requests_config.is_on ? BLIND_IN_LOCKDOWN
									: 0;

	if (!opts->for_findings)
		return spots;
	if (!bpf_program__autoload(skeleton->progs.on_lock_awaited))
		spots |= BLIND_TO_KERNEL_LOCKS;
	if (!skeleton->rodata->causes_config.has_steal_time || is_guest_without_steal_time())
		spots |= BLIND_TO_STEAL;
	if (skeleton->rodata->accounts_config.lacks_psi)
		spots |= BLIND_TO_REFAULTS;
	if (skeleton->bss->dead_fields & FIELD_RUN_STAMP)
		spots |= BLIND_TO_EARLIER_WAITS;
	return skeleton->bss->dead_fields & FIELD_CONTEXT ? spots | BLIND_TO_WAKERS : spots;
}
