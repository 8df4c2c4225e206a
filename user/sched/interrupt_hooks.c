#include "sched/interrupt_hooks.h"

#include "base/array.h"
#include "probe/hooks.h"
#include "probe/mapped.h"
#include "sched/skeleton.h"

enum {
	/* Of a CPU. Blame is held to five points, and this is far below a finding's gate. */
	MOST_FOREIGN_PERCENT = 5,
};

/* Each end comes before its start, so that no handler is seen to begin and not to end. */
#define PAUSED_HOOKS(skeleton)                                                                     \
	{                                                                                          \
		HOOK(skeleton, on_softirq_end), HOOK(skeleton, on_softirq),                        \
			HOOK(skeleton, on_calls_end), HOOK(skeleton, on_calls),                    \
			HOOK(skeleton, on_call_end), HOOK(skeleton, on_call)                       \
	}

void interrupt_hooks_configure(struct sched_bpf *skeleton, bool are_wanted,
			       const struct kernel_hooks *kernel)
{
	const struct {
		struct bpf_program *start;
		struct bpf_program *end;
		bool exists;
	} pairs[] = {
		{ skeleton->progs.on_device, skeleton->progs.on_device_end, true },
		{ skeleton->progs.on_softirq, skeleton->progs.on_softirq_end, true },
		{ skeleton->progs.on_hrtimer, skeleton->progs.on_hrtimer_end, true },
		{ skeleton->progs.on_timer, skeleton->progs.on_timer_end, kernel->has_local_timer },
		{ skeleton->progs.on_calls, skeleton->progs.on_calls_end, kernel->has_calls },
		{ skeleton->progs.on_call, skeleton->progs.on_call_end, kernel->has_calls },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		bpf_program__set_autoload(pairs[i].start, are_wanted && pairs[i].exists);
		bpf_program__set_autoload(pairs[i].end, are_wanted && pairs[i].exists);
	}
}

bool interrupt_hooks_may_pause(const struct logs *logs, struct time_span window)
{
	int64_t more_own = 0;

	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++) {
		struct log_span span = log_span(logs, LOG_INTERRUPTS, cpu);
		uint64_t number = log_search(logs, LOG_INTERRUPTS, cpu, span, window.start_ns);
		uint64_t foreign_ns = 0;

		for (; number < span.end; number++) {
			const struct interrupt_entry *entry = interrupt_at(logs, cpu, number);

			if (entry->flags & INTERRUPT_IS_OWN_WORK) {
				more_own++;
			} else if (entry->source >= IRQ_FIRST_SOFT) {
				more_own--;
				foreign_ns += entry->ns - entry->nested_ns;
			} else if (entry->source == IRQ_FUNCTION_CALL && entry->kernel_tid) {
				foreign_ns += entry->ns;
			}
		}
		if (100 * foreign_ns > MOST_FOREIGN_PERCENT * span_length(window))
			return false;
	}
	return more_own > 0;
}

static void tell_cpus(const struct logs *logs, bool is_paused)
{
	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++)
		store_seq_cst(((struct cpu_log *)logs->cpus)[cpu].softirqs_are_paused, is_paused);
}

void interrupt_hooks_pause(struct sched_bpf *skeleton, const struct logs *logs)
{
	const struct hook hooks[] = PAUSED_HOOKS(skeleton);

	tell_cpus(logs, true);
	detach_in_reverse(hooks, ARRAY_SIZE(hooks));
	/* One that was running has lost its end. */
	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++)
		store_seq_cst(((struct cpu_log *)logs->cpus)[cpu].soft_since_ns, 0);
}

int interrupt_hooks_resume(struct sched_bpf *skeleton, const struct logs *logs, struct error *err)
{
	const struct hook hooks[] = PAUSED_HOOKS(skeleton);

	if (attach_in_order(hooks, ARRAY_SIZE(hooks), err))
		return -EIO;
	tell_cpus(logs, false);
	return 0;
}
