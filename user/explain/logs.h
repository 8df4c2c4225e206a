/* The CPUs' logs, as a reader sees them. logs_abi.h says how to read them while they grow. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "logs_abi.h"
#include "requests_abi.h"

struct logs {
	const struct cpu_log *cpus;
	uint32_t cpu_count; /* all that have logs, also those that are offline */
	const struct switch_entry *switches;
	const struct interrupt_entry *interrupts;
	const struct wakeup_entry *wakeups; /* only if they were asked for */
	const struct absence *absences;	    /* these two only with requests */
	const struct socket_event *socket_events;
	uint32_t lengths[LOG_KINDS]; /* entries for each CPU; powers of two */
	const struct identity *identities;
	uint32_t identity_count;
};

/* The entries that can be read now, by their numbers: `first` up to but not including `end`. */
struct log_span {
	uint64_t first;
	uint64_t end;
};

struct log_span log_span(const struct logs *logs, enum log_kind kind, uint32_t cpu);

/* The number of the first entry in `span` whose time is not before `time_ns`, or its end. */
uint64_t log_search(const struct logs *logs, enum log_kind kind, uint32_t cpu, struct log_span span,
		    uint64_t time_ns);

static inline size_t log_place(const struct logs *logs, enum log_kind kind, uint32_t cpu,
			       uint64_t number)
{
	return (size_t)cpu * logs->lengths[kind] + (number & (logs->lengths[kind] - 1));
}

static inline const struct switch_entry *switch_at(const struct logs *logs, uint32_t cpu,
						   uint64_t number)
{
	return &logs->switches[log_place(logs, LOG_SWITCHES, cpu, number)];
}

static inline const struct interrupt_entry *interrupt_at(const struct logs *logs, uint32_t cpu,
							 uint64_t number)
{
	return &logs->interrupts[log_place(logs, LOG_INTERRUPTS, cpu, number)];
}

static inline const struct wakeup_entry *wakeup_at(const struct logs *logs, uint32_t cpu,
						   uint64_t number)
{
	return &logs->wakeups[log_place(logs, LOG_WAKEUPS, cpu, number)];
}

static inline const struct absence *absence_at(const struct logs *logs, uint32_t cpu,
					       uint64_t number)
{
	return &logs->absences[log_place(logs, LOG_ABSENCES, cpu, number)];
}

static inline const struct socket_event *socket_event_at(const struct logs *logs, uint32_t cpu,
							 uint64_t number)
{
	return &logs->socket_events[log_place(logs, LOG_SOCKETS, cpu, number)];
}

/* NULL for the idle task, and for a thread whose index was never given or has been reused. */
static inline const struct identity *logs_identity(const struct logs *logs, uint32_t thread,
						   uint32_t kernel_tid)
{
	return kernel_tid && thread < logs->identity_count &&
			       logs->identities[thread].kernel_tid == kernel_tid
		       ? &logs->identities[thread]
		       : NULL;
}

/* One thread's turn on a CPU. */
struct run_interval {
	struct switch_entry start;
	uint64_t end_ns;
	uint64_t steal_ns;
	bool is_doubtful; /* its end was not seen, so others had part of it */
	bool ended_throttled;
};

/*
 * The run that switch `number` of `span` began. The last one is taken to last until `now_ns`. On a
 * CPU that has logged no switch yet, number 0 is the thread that the scan found there.
 */
struct run_interval logs_run(const struct logs *logs, uint32_t cpu, struct log_span span,
			     uint64_t number, uint64_t now_ns);

/* One more than the number of the last run that began before `time_ns`. */
uint64_t runs_before(const struct logs *logs, uint32_t cpu, struct log_span span, uint64_t time_ns);

/* The steal time in a part of the run that lasts `ns`, if it is spread evenly. */
uint64_t run_steal_in(const struct run_interval *run, uint64_t ns);

/* Whether each CPU's log shows some other thread there at that moment. */
bool logs_deny_run(const struct logs *logs, uint32_t kernel_tid, uint64_t time_ns);

/* Whether the run that began then has ended, in a switch that was not seen. */
bool logs_lost_end_of_run(const struct logs *logs, uint32_t kernel_tid, uint64_t start_ns);
