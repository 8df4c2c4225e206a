#include "trace/trace.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "trace/packet.h"
#include "types.h"

enum {
	BATCH = 2048, /* switches, and wakeups, in a bundle */
	INTERRUPT_BATCH = 256,
	NAME_CACHE = 256,
	IRQ_NAME_SIZE = 32,
	WORKLOAD_SIZE = 512,
	DEFAULT_PRIORITY = 120,
	FLAG_HARDIRQ = 0x08,
	FLAG_SOFTIRQ = 0x10,
	/* No real thread has an id from PID_MAX_LIMIT up. */
	FIRST_FREE_TID = 4 << 20,
};

/* The columns that switches and wakeups have in common. */
struct columns {
	size_t count;
	uint64_t last_ns;
	uint64_t delta_ns[BATCH];
	int32_t tid[BATCH];
	int32_t priority[BATCH];
	uint32_t name[BATCH];
};

struct cached_name {
	char comm[COMM_SIZE];
	uint32_t index_plus_one;
};

/* The events of one CPU that are not written yet. */
struct trace {
	FILE *out;
	uint32_t cpu;
	uint64_t start_ns;
	bool lost;
	struct columns switches;
	uint32_t previous_state[BATCH];
	struct columns wakeups;
	int32_t target_cpu[BATCH];
	uint32_t flags[BATCH];
	struct cached_name cache[NAME_CACHE]; /* by tid; a miss only repeats a name */
	size_t name_count;
	char *names[2 * BATCH];
	char name_text[2 * BATCH][ESCAPED_SIZE(COMM_SIZE)];
	size_t interrupt_count;
	Perfetto__FtraceEvent *event_list[2 * INTERRUPT_BATCH];
	struct interrupt_events {
		Perfetto__FtraceEvent entry, exit;
		Perfetto__Interrupt what;
		Perfetto__InterruptExit result;
		char name[ESCAPED_SIZE(IRQ_NAME_SIZE)];
	} interrupts[INTERRUPT_BATCH];
};

/* Without the kernel's release, Perfetto assumes Linux 4.4 and misreads a preemption. */
static void write_system(FILE *out, const struct trace_system *system)
{
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__SystemInfo info = PERFETTO__SYSTEM_INFO__INIT;
	Perfetto__Utsname names = PERFETTO__UTSNAME__INIT;

	names.sysname = "Linux";
	names.release = (char *)system->release;
	names.machine = (char *)system->machine;
	info.utsname = &names;
	packet.system_info = &info;
	packet_write(out, &packet, system->start_ns);
}

/* Perfetto takes the scheduler's events to be on the boot clock, so ours goes by that name. */
static void write_clocks(FILE *out, const struct trace_system *system)
{
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__ClockSnapshot snapshot = PERFETTO__CLOCK_SNAPSHOT__INIT;
	Perfetto__Clock ours = PERFETTO__CLOCK__INIT, real = PERFETTO__CLOCK__INIT;
	Perfetto__Clock *clocks[] = { &ours, &real };

	ours.clock_id = PERFETTO__CLOCK__ID__BOOTTIME;
	ours.timestamp = system->start_ns;
	real.clock_id = PERFETTO__CLOCK__ID__REALTIME;
	real.timestamp = system->start_realtime_ns;
	snapshot.n_clocks = ARRAY_SIZE(clocks);
	snapshot.clocks = clocks;
	packet.clock_snapshot = &snapshot;
	packet_write(out, &packet, system->start_ns);
}

struct trace *trace_new(FILE *out, const struct trace_system *system)
{
	struct trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return NULL;
	trace->out = out;
	trace->start_ns = system->start_ns;
	write_system(out, system);
	write_clocks(out, system);
	return trace;
}

void trace_free(struct trace *trace)
{
	free(trace);
}

static Perfetto__CompactSched compact_sched_of(struct trace *trace)
{
	Perfetto__CompactSched sched = PERFETTO__COMPACT_SCHED__INIT;

	sched.n_intern_table = trace->name_count;
	sched.intern_table = trace->names;

	sched.n_switch_timestamp = sched.n_switch_prev_state = sched.n_switch_next_pid =
		sched.n_switch_next_prio = sched.n_switch_next_comm_index = trace->switches.count;
	sched.switch_timestamp = trace->switches.delta_ns;
	sched.switch_prev_state = trace->previous_state;
	sched.switch_next_pid = trace->switches.tid;
	sched.switch_next_prio = trace->switches.priority;
	sched.switch_next_comm_index = trace->switches.name;

	sched.n_waking_timestamp = sched.n_waking_pid = sched.n_waking_target_cpu =
		sched.n_waking_prio = sched.n_waking_comm_index = sched.n_waking_common_flags =
			trace->wakeups.count;
	sched.waking_timestamp = trace->wakeups.delta_ns;
	sched.waking_pid = trace->wakeups.tid;
	sched.waking_target_cpu = trace->target_cpu;
	sched.waking_prio = trace->wakeups.priority;
	sched.waking_comm_index = trace->wakeups.name;
	sched.waking_common_flags = trace->flags;
	return sched;
}

void trace_flush(struct trace *trace)
{
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__FtraceBundle bundle = PERFETTO__FTRACE_BUNDLE__INIT;
	Perfetto__CompactSched sched = compact_sched_of(trace);

	if (!trace->name_count && !trace->interrupt_count && !trace->lost)
		return;
	bundle.cpu = trace->cpu;
	bundle.has_lost_events = bundle.lost_events = trace->lost;
	bundle.compact_sched = trace->name_count ? &sched : NULL;
	bundle.n_event = 2 * trace->interrupt_count;
	bundle.event = trace->event_list;
	packet.ftrace_events = &bundle;
	packet_write(trace->out, &packet, trace->start_ns);

	trace->switches.count = trace->wakeups.count = 0;
	trace->switches.last_ns = trace->wakeups.last_ns = 0;
	trace->name_count = trace->interrupt_count = 0;
	trace->lost = false;
	memset(trace->cache, 0, sizeof(trace->cache));
}

static void make_room(struct trace *trace, uint32_t cpu, bool is_full)
{
	if (is_full || cpu != trace->cpu)
		trace_flush(trace);
	trace->cpu = cpu;
}

static uint32_t intern(struct trace *trace, const struct trace_task *task)
{
	struct cached_name *cached = &trace->cache[task->tid % NAME_CACHE];
	size_t index = trace->name_count;

	if (cached->index_plus_one && !memcmp(cached->comm, task->comm, COMM_SIZE))
		return cached->index_plus_one - 1;
	trace->names[index] = text_escape(trace->name_text[index], sizeof(trace->name_text[index]),
					  task->comm, COMM_SIZE);
	memcpy(cached->comm, task->comm, COMM_SIZE);
	cached->index_plus_one = ++trace->name_count;
	return index;
}

/* Returns the row's index. */
static size_t add_row(struct trace *trace, struct columns *columns, uint64_t time_ns,
		      const struct trace_task *task)
{
	size_t row = columns->count++;

	/* A wakeup in an interrupt can be logged ahead of one that read the clock before it. */
	time_ns = MAX(time_ns, columns->last_ns);
	columns->delta_ns[row] = time_ns - columns->last_ns;
	columns->last_ns = time_ns;
	columns->tid[row] = (int32_t)task->tid;
	columns->priority[row] = task->priority;
	columns->name[row] = intern(trace, task);
	return row;
}

void trace_switch(struct trace *trace, uint32_t cpu, uint64_t time_ns, uint32_t previous_state,
		  const struct trace_task *next)
{
	make_room(trace, cpu, trace->switches.count == BATCH);
	trace->previous_state[add_row(trace, &trace->switches, time_ns, next)] = previous_state;
}

void trace_waking(struct trace *trace, uint32_t cpu, uint64_t time_ns, enum trace_context context,
		  const struct trace_task *woken, uint32_t target_cpu)
{
	static const uint32_t flags[] = {
		[TRACE_IN_HARDIRQ] = FLAG_HARDIRQ, [TRACE_IN_SOFTIRQ] = FLAG_SOFTIRQ
	};
	size_t row;

	make_room(trace, cpu, trace->wakeups.count == BATCH);
	row = add_row(trace, &trace->wakeups, time_ns, woken);
	trace->target_cpu[row] = (int32_t)target_cpu;
	trace->flags[row] = flags[context];
}

void trace_interrupt(struct trace *trace, uint32_t cpu, const struct trace_interrupt *interrupt)
{
	struct interrupt_events *events;

	make_room(trace, cpu, trace->interrupt_count == INTERRUPT_BATCH);
	events = &trace->interrupts[trace->interrupt_count];
	*events = (struct interrupt_events){ .entry = PERFETTO__FTRACE_EVENT__INIT,
					     .exit = PERFETTO__FTRACE_EVENT__INIT,
					     .what = PERFETTO__INTERRUPT__INIT,
					     .result = PERFETTO__INTERRUPT_EXIT__INIT };
	events->entry.timestamp = interrupt->start_ns;
	events->exit.timestamp = interrupt->end_ns;
	events->what.number = events->result.number = (int32_t)interrupt->number;
	if (interrupt->context == TRACE_IN_SOFTIRQ) {
		events->entry.softirq_entry = events->exit.softirq_exit = &events->what;
	} else {
		events->what.name = text_escape(events->name, sizeof(events->name), interrupt->name,
						IRQ_NAME_SIZE);
		events->result.handled = 1;
		events->entry.irq_handler_entry = &events->what;
		events->exit.irq_handler_exit = &events->result;
	}
	trace->event_list[2 * trace->interrupt_count] = &events->entry;
	trace->event_list[2 * trace->interrupt_count++ + 1] = &events->exit;
}

/*
 * Perfetto would show the last thread as running through the gap, and so make it a culprit. A
 * stand-in takes the CPU instead. The thread is put to sleep, which claims no wait for it either.
 */
void trace_switches_lost(struct trace *trace, uint32_t cpu, uint64_t time_ns)
{
	static const char comm[COMM_SIZE] = "(not seen)";
	const struct trace_task stand_in = { FIRST_FREE_TID + cpu, DEFAULT_PRIORITY, comm };

	trace_switch(trace, cpu, time_ns, REPORTED_SLEEPING, &stand_in);
}

void trace_flag_loss(struct trace *trace, uint32_t cpu)
{
	make_room(trace, cpu, false);
	trace->lost = true;
}

static void write_tree(struct trace *trace, uint64_t time_ns, Perfetto__Process *process,
		       Perfetto__Thread *thread)
{
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__ProcessTree tree = PERFETTO__PROCESS_TREE__INIT;

	tree.process = process;
	tree.thread = thread;
	packet.process_tree = &tree;
	packet_write(trace->out, &packet, time_ns);
}

void trace_name_process(struct trace *trace, uint64_t time_ns, uint32_t pid, const char *comm,
			const char *workload)
{
	Perfetto__Process process = PERFETTO__PROCESS__INIT;
	char own[ESCAPED_SIZE(COMM_SIZE)], group[WORKLOAD_SIZE];
	char name[sizeof(own) + sizeof(group) + 4];
	/* Perfetto cuts a command line of one word at its first space. */
	char *words[] = { name, "" };

	text_escape(own, sizeof(own), comm, COMM_SIZE);
	text_escape(group, sizeof(group), workload ? workload : "", WHOLE_STRING);
	if (*group && strcmp(group, own))
		snprintf(name, sizeof(name), "%s (%s)", own, group);
	else
		snprintf(name, sizeof(name), "%s", own);
	process.pid = (int32_t)pid;
	process.n_cmdline = ARRAY_SIZE(words);
	process.cmdline = words;
	write_tree(trace, time_ns, &process, NULL);
}

void trace_name_thread(struct trace *trace, uint64_t time_ns, uint32_t pid, uint32_t tid,
		       const char *comm)
{
	Perfetto__Thread thread = PERFETTO__THREAD__INIT;
	char name[ESCAPED_SIZE(COMM_SIZE)];

	thread.tid = (int32_t)tid;
	thread.tgid = (int32_t)pid;
	thread.name = text_escape(name, sizeof(name), comm, COMM_SIZE);
	write_tree(trace, time_ns, NULL, &thread);
}
