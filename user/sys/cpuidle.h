/* What the kernel's idle loop can be asked to do, and the files through which it is asked. */
#pragma once

#include <stdint.h>

/* A binary zero written here holds for all CPUs, until the file is closed. */
#define CPU_LATENCY_DEVICE "/dev/cpu_dma_latency"

/* What a CPU's own limit on its latency reads. The second is no limit, and the default. */
#define CPU_LIMIT_POLL "n/a"
#define CPU_LIMIT_NONE "0"

enum idle_support {
	IDLE_CAN_POLL,
	IDLE_CAN_STAY_SHALLOW, /* it has no POLL state, but can keep out of its deeper ones */
	IDLE_ALREADY_ASKED,    /* by somebody else, for now */
	IDLE_ALWAYS_POLLS,     /* from here on, asking is of no use */
	IDLE_CANNOT_POLL,
	IDLE_OUT_OF_REACH, /* even for root, as in a container */
};

enum idle_support idle_support(void);

/* Says what that means, as a clause. */
const char *idle_support_text(enum idle_support support);

struct cpu_path {
	char text[96];
};

struct cpu_path cpu_limit_path(unsigned int cpu);

/* How long the CPU has polled since the boot; 0 if it has no such state. */
uint64_t cpu_polled_ns(unsigned int cpu);
