#include "trace/log_copy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/array.h"
#include "base/clock.h"
#include "trace/marks.h"
#include "trace/trace.h"
#include "sys/interrupts.h"
#include "sys/privileges.h"

enum {
	CHUNK = 512,
	INTERRUPT_NAMES = 1021,
	/* Added to the kernel's id of a thread that has none in our pid namespace. */
	FOREIGN_TID = 8 << 20,
};

static const char *const log_names[TRACED_LOGS] = { "switches", "interrupts", "wakeups" };

union entry {
	uint64_t time_ns; /* each kind starts with the time by which its log is ordered */
	struct switch_entry switched;
	struct interrupt_entry interrupt;
	struct wakeup_entry wakeup;
};

struct cpu_cursor {
	uint64_t next[TRACED_LOGS];
	uint64_t last_ns[TRACED_LOGS];
	bool is_begun;
	bool runner_is_unknown;
};

struct log_copy {
	FILE *out;
	struct trace *trace;
	const struct logs *logs;
	struct workloads *workloads;
	uint64_t from_ns;
	uint32_t unknown_tid_offset;
	struct log_copy_totals totals;
	struct identity *named; /* as the trace has been told, at the thread table's indexes */
	struct named_interrupt {
		uint16_t source;
		struct short_text name;
	} interrupts[INTERRUPT_NAMES];
	struct cpu_cursor cpus[];
};

struct log_copy *log_copy_new(FILE *out, const struct logs *logs, struct workloads *workloads,
			      uint64_t from_ns)
{
	struct log_copy *copy = calloc(1, sizeof(*copy) + logs->cpu_count * sizeof(copy->cpus[0]));
	struct utsname kernel;

	if (!copy)
		return NULL;
	uname(&kernel);
	copy->out = out;
	copy->logs = logs;
	copy->workloads = workloads;
	copy->from_ns = from_ns;
	copy->unknown_tid_offset = in_initial_namespace(NAMESPACE_PID) ? 0 : FOREIGN_TID;
	copy->named = calloc(logs->identity_count, sizeof(*copy->named));
	copy->trace = trace_new(out, &(struct trace_system){ kernel.release, kernel.machine,
							     from_ns, realtime_at(from_ns) });
	if (!copy->named || !copy->trace) {
		log_copy_free(copy);
		return NULL;
	}
	return copy;
}

void log_copy_free(struct log_copy *copy)
{
	if (!copy)
		return;
	trace_free(copy->trace);
	free(copy->named);
	free(copy);
}

const struct log_copy_totals *log_copy_totals(const struct log_copy *copy)
{
	return &copy->totals;
}

static void announce(struct log_copy *copy, const struct identity *who, uint64_t time_ns)
{
	if (!who->tid)
		return;
	trace_name_process(copy->trace, time_ns, who->pid, who->process,
			   workloads_find(copy->workloads, who->cgroup, who->process).name);
	trace_name_thread(copy->trace, time_ns, who->pid, who->tid, who->comm);
}

/* The trace is told of a thread when it is first met, and when its names change. */
static struct trace_task task_of(struct log_copy *copy, uint32_t thread, uint32_t kernel_tid,
				 uint8_t rank, uint64_t time_ns)
{
	static const char idle[COMM_SIZE] = "swapper", unknown[COMM_SIZE] = "<...>";
	const struct identity *who = logs_identity(copy->logs, thread, kernel_tid);
	struct identity *named = thread < copy->logs->identity_count ? &copy->named[thread] : NULL;

	if (!kernel_tid)
		return (struct trace_task){ 0, rank - 1, idle };
	if (who && named && memcmp(named, who, offsetof(struct identity, policy))) {
		*named = *who;
		announce(copy, named, time_ns);
	}
	if (!named || named->kernel_tid != kernel_tid)
		return (struct trace_task){ kernel_tid + copy->unknown_tid_offset, rank - 1,
					    unknown };
	return (struct trace_task){ named->tid ? named->tid : kernel_tid + FOREIGN_TID, rank - 1,
				    named->comm };
}

/* Marks the time after the last entry that was written. A `count` of 0 is not known. */
static void mark_gap(struct log_copy *copy, uint32_t cpu, enum log_kind kind, uint64_t count)
{
	struct cpu_cursor *cursor = &copy->cpus[cpu];

	mark_loss(copy->out, cpu, cursor->last_ns[kind], log_names[kind], count);
	if (kind != LOG_SWITCHES || cursor->runner_is_unknown)
		return;
	trace_switches_lost(copy->trace, cpu, cursor->last_ns[kind]);
	cursor->runner_is_unknown = true;
}

static void write_switch(struct log_copy *copy, uint32_t cpu, const struct switch_entry *entry)
{
	struct cpu_cursor *cursor = &copy->cpus[cpu];
	struct trace_task next =
		task_of(copy, entry->thread, entry->kernel_tid, entry->rank, entry->time_ns);

	if (entry->flags & SWITCH_AFTER_GAP && !cursor->runner_is_unknown) {
		copy->totals.gaps++;
		mark_gap(copy, cpu, LOG_SWITCHES, 0);
	}
	trace_switch(copy->trace, cpu, entry->time_ns,
		     cursor->runner_is_unknown ? REPORTED_SLEEPING : entry->prev_state, &next);
	cursor->runner_is_unknown = false;
}

static void write_wakeup(struct log_copy *copy, uint32_t cpu, const struct wakeup_entry *entry)
{
	struct trace_task woken =
		task_of(copy, entry->thread, entry->kernel_tid, entry->rank, entry->time_ns);
	enum trace_context context = entry->context & WAKEUP_IN_HARD_IRQ  ? TRACE_IN_HARDIRQ
				     : entry->context & WAKEUP_IN_SOFTIRQ ? TRACE_IN_SOFTIRQ
									  : TRACE_IN_TASK;

	trace_waking(copy->trace, cpu, entry->time_ns, context, &woken, entry->cpu);
}

/* A device's name is read from sysfs, which is too slow for each interrupt. */
static const char *name_of_interrupt(struct log_copy *copy, uint16_t source)
{
	struct named_interrupt *named = &copy->interrupts[source % INTERRUPT_NAMES];

	if (!named->name.text[0] || named->source != source)
		*named = (struct named_interrupt){ source, interrupt_name(source) };
	return named->name.text;
}

static void write_interrupt(struct log_copy *copy, uint32_t cpu,
			    const struct interrupt_entry *entry)
{
	struct trace_interrupt interrupt = { MAX(entry->end_ns - entry->ns, copy->from_ns),
					     entry->end_ns, TRACE_IN_HARDIRQ, entry->source, NULL };

	if (entry->source >= IRQ_FIRST_SOFT) {
		interrupt.context = TRACE_IN_SOFTIRQ;
		interrupt.number -= IRQ_FIRST_SOFT;
	} else {
		interrupt.name = name_of_interrupt(copy, entry->source);
	}
	trace_interrupt(copy->trace, cpu, &interrupt);
}

static void write_entry(struct log_copy *copy, uint32_t cpu, enum log_kind kind,
			const union entry *entry)
{
	if (kind == LOG_SWITCHES)
		write_switch(copy, cpu, &entry->switched);
	else if (kind == LOG_WAKEUPS)
		write_wakeup(copy, cpu, &entry->wakeup);
	else
		write_interrupt(copy, cpu, &entry->interrupt);
	copy->cpus[cpu].last_ns[kind] = entry->time_ns;
	copy->totals.written[kind]++;
}

static union entry entry_at(const struct logs *logs, enum log_kind kind, uint32_t cpu,
			    uint64_t number)
{
	if (kind == LOG_SWITCHES)
		return (union entry){ .switched = *switch_at(logs, cpu, number) };
	if (kind == LOG_WAKEUPS)
		return (union entry){ .wakeup = *wakeup_at(logs, cpu, number) };
	return (union entry){ .interrupt = *interrupt_at(logs, cpu, number) };
}

/*
 * Skips ahead if the CPU has overtaken us, and a little further, so that it does not again at once.
 */
static bool was_overtaken(struct log_copy *copy, uint32_t cpu, enum log_kind kind)
{
	uint64_t *next = &copy->cpus[cpu].next[kind], lost;
	struct log_span span;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	span = log_span(copy->logs, kind, cpu);
	if (span.first <= *next)
		return false;
	lost = span.first + MIN(CHUNK, span.end - span.first) - *next;
	mark_gap(copy, cpu, kind, lost);
	trace_flag_loss(copy->trace, cpu);
	copy->totals.lost += lost;
	*next += lost;
	return true;
}

/* Entries are copied out first, and used only if they cannot have been overwritten meanwhile. */
static void copy_log(struct log_copy *copy, uint32_t cpu, enum log_kind kind, uint64_t until_ns)
{
	uint64_t *next = &copy->cpus[cpu].next[kind];
	uint64_t end = log_span(copy->logs, kind, cpu).end;
	union entry chunk[CHUNK];

	while (*next < end) {
		size_t count = MIN(CHUNK, end - *next);

		for (size_t i = 0; i < count; i++)
			chunk[i] = entry_at(copy->logs, kind, cpu, *next + i);
		if (was_overtaken(copy, cpu, kind))
			continue;
		for (size_t i = 0; i < count; i++, ++*next) {
			if (chunk[i].time_ns > until_ns)
				return;
			write_entry(copy, cpu, kind, &chunk[i]);
		}
	}
}

/* Perfetto drops a CPU's first switch, so one to the idle task goes before the one that counts. */
static void write_first_runner(struct log_copy *copy, uint32_t cpu, struct log_span span)
{
	const struct logs *logs = copy->logs;
	uint64_t next = copy->cpus[cpu].next[LOG_SWITCHES];
	struct switch_entry entry = { .time_ns = copy->from_ns, .rank = RANK_OF_FAIR };

	write_switch(copy, cpu, &entry);
	if (next == span.first && next)
		return;
	entry = next ? *switch_at(logs, cpu, next - 1) : logs->cpus[cpu].first;
	entry.time_ns = copy->from_ns;
	entry.prev_state = REPORTED_RUNNABLE;
	entry.flags = 0;
	write_switch(copy, cpu, &entry);
}

static void begin_cpu(struct log_copy *copy, uint32_t cpu)
{
	struct cpu_cursor *cursor = &copy->cpus[cpu];

	cursor->is_begun = true;
	for (enum log_kind kind = 0; kind < TRACED_LOGS; kind++) {
		struct log_span span = log_span(copy->logs, kind, cpu);

		/* The oldest entries of a full ring are the next to go, so they are left out. */
		if (span.first)
			span.first += (span.end - span.first) / 16;
		cursor->next[kind] = log_search(copy->logs, kind, cpu, span, copy->from_ns);
		cursor->last_ns[kind] = copy->from_ns;
		if (kind == LOG_SWITCHES)
			write_first_runner(copy, cpu, span);
		if (span.first && cursor->next[kind] == span.first) {
			copy->totals.short_logs++;
			mark_gap(copy, cpu, kind, 0);
		}
	}
}

/* Most possible CPUs of a virtual machine never come online. */
static bool is_in_use(const struct logs *logs, uint32_t cpu)
{
	return logs->cpus[cpu].first.kernel_tid || log_span(logs, LOG_SWITCHES, cpu).end ||
	       log_span(logs, LOG_INTERRUPTS, cpu).end;
}

void log_copy_until(struct log_copy *copy, uint64_t until_ns)
{
	for (uint32_t cpu = 0; cpu < copy->logs->cpu_count; cpu++) {
		if (!is_in_use(copy->logs, cpu))
			continue;
		if (!copy->cpus[cpu].is_begun)
			begin_cpu(copy, cpu);
		for (enum log_kind kind = 0; kind < TRACED_LOGS; kind++)
			copy_log(copy, cpu, kind, until_ns);
	}
	trace_flush(copy->trace);
}

uint64_t log_copy_size_since(const struct logs *logs, uint64_t from_ns)
{
	static const unsigned int entry_bytes[TRACED_LOGS] = {
		[LOG_SWITCHES] = 10, [LOG_INTERRUPTS] = 50, [LOG_WAKEUPS] = 10
	};
	uint64_t size = 0;

	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++) {
		for (enum log_kind kind = 0; kind < TRACED_LOGS; kind++) {
			struct log_span span = log_span(logs, kind, cpu);

			size += (span.end - log_search(logs, kind, cpu, span, from_ns)) *
				entry_bytes[kind];
		}
	}
	return size;
}
