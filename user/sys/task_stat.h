/* The fields of /proc/PID/task/TID/stat that no other file of /proc has. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct task_stat {
	uint32_t flags;		  /* the kernel's PF_ bits */
	uint32_t pending_signals; /* the thread's own: bit 0 is signal 1 */
	uint64_t start_ns;	  /* on CLOCK_BOOTTIME, rounded down to a clock tick */
};

/* Returns 0 or a negative errno. */
int task_stat_read(pid_t pid, pid_t tid, struct task_stat *out);
