#include "explain/logs.h"

#include "base/array.h"

struct log_span log_span(const struct logs *logs, enum log_kind kind, uint32_t cpu)
{
	uint64_t end = __atomic_load_n(&logs->cpus[cpu].counts[kind], __ATOMIC_ACQUIRE);
	uint32_t length = logs->lengths[kind];

	return (struct log_span){ end - MIN(end, length - length / 8), end };
}

static uint64_t time_of(const struct logs *logs, enum log_kind kind, uint32_t cpu, uint64_t number)
{
	if (kind == LOG_SWITCHES)
		return switch_at(logs, cpu, number)->time_ns;
	return kind == LOG_INTERRUPTS ? interrupt_at(logs, cpu, number)->end_ns
				      : wakeup_at(logs, cpu, number)->time_ns;
}

uint64_t log_search(const struct logs *logs, enum log_kind kind, uint32_t cpu, struct log_span span,
		    uint64_t time_ns)
{
	return PARTITION_POINT(i, span.first, span.end, time_of(logs, kind, cpu, i) < time_ns);
}

uint64_t runs_before(const struct logs *logs, uint32_t cpu, struct log_span span, uint64_t time_ns)
{
	return span.end ? log_search(logs, LOG_SWITCHES, cpu, span, time_ns) : 1;
}

struct run_interval logs_run(const struct logs *logs, uint32_t cpu, struct log_span span,
			     uint64_t number, uint64_t now_ns)
{
	const struct cpu_log *log = &logs->cpus[cpu];
	struct run_interval run = { .start =
					    span.end ? *switch_at(logs, cpu, number) : log->first };
	struct switch_entry next = { .time_ns = now_ns, .steal = log->steal };
	int32_t steal;

	if (number + 1 < span.end)
		next = *switch_at(logs, cpu, number + 1);
	steal = (int32_t)(next.steal - run.start.steal);
	run.end_ns = MAX(next.time_ns, run.start.time_ns);
	run.steal_ns = MIN((uint64_t)MAX(steal, 0) << STEAL_SHIFT, run.end_ns - run.start.time_ns);
	run.is_doubtful = next.flags & SWITCH_AFTER_GAP;
	run.ended_throttled = next.flags & SWITCH_PREV_THROTTLED;
	return run;
}

uint64_t run_steal_in(const struct run_interval *run, uint64_t ns)
{
	uint64_t length_ns = run->end_ns - run->start.time_ns;

	return run->steal_ns ? (uint64_t)((double)run->steal_ns * MIN(ns, length_ns) / length_ns)
			     : 0;
}

bool logs_deny_run(const struct logs *logs, uint32_t kernel_tid, uint64_t time_ns)
{
	bool has_any = false;

	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++) {
		struct log_span span = log_span(logs, LOG_SWITCHES, cpu);
		uint64_t number = runs_before(logs, cpu, span, time_ns);

		if (span.end ? number <= span.first ||
				       switch_at(logs, cpu, number - 1)->kernel_tid == kernel_tid
			     : logs->cpus[cpu].running_tid == kernel_tid)
			return false;
		has_any |= span.end > 0;
	}
	return has_any;
}

bool logs_lost_end_of_run(const struct logs *logs, uint32_t kernel_tid, uint64_t start_ns)
{
	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++) {
		struct log_span span = log_span(logs, LOG_SWITCHES, cpu);
		uint64_t number = log_search(logs, LOG_SWITCHES, cpu, span, start_ns);

		if (number + 1 < span.end && switch_at(logs, cpu, number)->time_ns == start_ns &&
		    switch_at(logs, cpu, number)->kernel_tid == kernel_tid)
			return switch_at(logs, cpu, number + 1)->flags & SWITCH_AFTER_GAP;
	}
	return false;
}
