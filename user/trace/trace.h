/*
 * Writes a trace for Perfetto: events in, bytes out. Names may be any bytes. Times are on the
 * monotonic clock. Each CPU's switches must come in order, as must its wakeups; all else may come
 * in any order. The writer's memory is fixed. A failure is left in the stream's error flag.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "logs_abi.h"

struct trace;

struct trace_system {
	const char *release; /* as in struct utsname */
	const char *machine;
	uint64_t start_ns;
	uint64_t start_realtime_ns; /* the same moment */
};

struct trace *trace_new(FILE *out, const struct trace_system *system); /* NULL without memory */
void trace_free(struct trace *trace); /* accepts NULL; does not flush */

/* Hands the events that are held back to the stream, which is then a whole trace. */
void trace_flush(struct trace *trace);

struct trace_task {
	uint32_t tid; /* 0 is the idle task */
	int32_t priority;
	const char *comm; /* 16 bytes, padded with zeros */
};

enum trace_context {
	TRACE_IN_TASK,
	TRACE_IN_HARDIRQ,
	TRACE_IN_SOFTIRQ,
};

void trace_switch(struct trace *trace, uint32_t cpu, uint64_t time_ns, uint32_t previous_state,
		  const struct trace_task *next);

/* `cpu` and `context` are the waker's. */
void trace_waking(struct trace *trace, uint32_t cpu, uint64_t time_ns, enum trace_context context,
		  const struct trace_task *woken, uint32_t target_cpu);

struct trace_interrupt {
	uint64_t start_ns;
	uint64_t end_ns;
	enum trace_context context;
	uint32_t number;  /* the IRQ, or the softirq's vector */
	const char *name; /* of a hard one */
};

void trace_interrupt(struct trace *trace, uint32_t cpu, const struct trace_interrupt *interrupt);

/* From `time_ns` until the CPU's next switch, it is not known who ran. */
void trace_switches_lost(struct trace *trace, uint32_t cpu, uint64_t time_ns);

/* Flags the CPU as one that lost events, which Perfetto shows as a warning. */
void trace_flag_loss(struct trace *trace, uint32_t cpu);

/* `workload` is shown beside the name, unless it is NULL or the same. */
void trace_name_process(struct trace *trace, uint64_t time_ns, uint32_t pid, const char *comm,
			const char *workload);
void trace_name_thread(struct trace *trace, uint64_t time_ns, uint32_t pid, uint32_t tid,
		       const char *comm);
