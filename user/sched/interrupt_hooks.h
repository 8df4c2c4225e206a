/*
 * Chooses the hooks on interrupts. Traffic between programs of one machine passes those on soft
 * interrupts and on calls between CPUs several times for each request, so they can be paused.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "explain/logs.h"
#include "sys/kernel_btf.h"

struct sched_bpf;

/* Before the object is loaded. */
void interrupt_hooks_configure(struct sched_bpf *skeleton, bool are_wanted,
			       const struct kernel_hooks *kernel);

/* Whether, in `window`, they saw mostly threads' own work, and nothing that could be a cause. */
bool interrupt_hooks_may_pause(const struct logs *logs, struct time_span window);

void interrupt_hooks_pause(struct sched_bpf *skeleton, const struct logs *logs);
int interrupt_hooks_resume(struct sched_bpf *skeleton, const struct logs *logs, struct error *err);
