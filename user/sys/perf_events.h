/* perf_event_open(), for which libc has no wrapper. */
#pragma once

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns a descriptor or a negative errno. */
static inline int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* A hardware breakpoint on user code that fires at every hit, once it is enabled. */
static inline struct perf_event_attr perf_breakpoint(uint64_t address)
{
	return (struct perf_event_attr)
	{
		.size = sizeof(struct perf_event_attr), .type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X, .bp_addr = address,
#if defined(__x86_64__)
		.bp_len = sizeof(long),
#else
		.bp_len = HW_BREAKPOINT_LEN_4,
#endif
		.sample_period = 1, .disabled = 1, .exclude_kernel = 1, .exclude_hv = 1,
	};
}
