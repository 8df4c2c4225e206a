/* A set of any of the CPUs that we support. */
#pragma once

#include <sched.h>

#include "select_abi.h"

struct cpu_mask {
	cpu_set_t sets[SELECT_MAX_CPUS / CPU_SETSIZE];
};

static inline void cpu_mask_add(struct cpu_mask *mask, unsigned int cpu)
{
	CPU_SET_S(cpu, sizeof(*mask), mask->sets);
}

static inline bool cpu_mask_has(const struct cpu_mask *mask, unsigned int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(*mask), mask->sets);
}

static inline unsigned int cpu_mask_count(const struct cpu_mask *mask)
{
	return (unsigned int)CPU_COUNT_S(sizeof(*mask), mask->sets);
}
