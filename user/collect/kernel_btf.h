/* Facts about the running kernel that only its BTF has, and that CO-RE cannot ask for. */
#pragma once

#include <stdint.h>

/* The index of a cgroup controller in css_set.subsys, or a negative errno. */
int kernel_controller_number(const char *controller);

/*
 * On x86, how far a CPU's preemption count lies from its run queue; 0 if unknown. Both are per-CPU
 * variables, and kallsyms has those only with CONFIG_KALLSYMS_ALL.
 */
int64_t kernel_preempt_count_offset(void);
