/* Counts the callers of one function: loads the BPF programs, and drains what they send. */
#pragma once

#include "cmd/callers/hooks.h"
#include "cmd/callers/sites.h"

struct tracer;

struct tracer_opts {
	const struct function_name *target;
	const struct selection *selection;
	struct selector *selector;
	const char *program; /* the path of the command, or NULL */
	char *const *arguments;
	enum callers_view view;
	uint32_t size; /* call sites that the kernel has room for */
};

struct callers_interval {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t realtime_ns; /* at the end */
	struct site_sums sums;
	uint64_t dropped;
	uint64_t call_cost_ns; /* 0 if it could not be measured */
	uint64_t total_cost_ns;
};

/* Why the counts or names of a run may be less than whole. */
struct tracer_caveats {
	uint64_t late;
	uint64_t skipped;
	uint64_t lost_events;
	uint64_t unprobed;	  /* times that a new program could not be given its probe */
	const char *unprobed_why; /* the first time */
	const char *jit_refusal;  /* may be NULL */
	bool lost_track;
};

int tracer_new(const struct tracer_opts *opts, struct tracer **out, struct error *err);
void tracer_free(struct tracer *tracer); /* accepts NULL */

struct hooks_state tracer_hooks(const struct tracer *tracer);

/* Calls count between these two. */
void tracer_start(struct tracer *tracer);
void tracer_stop(struct tracer *tracer);

#define TRACER_FDS 3

/* Call tracer_drain() when one is readable, and a few times a second. Some may be -1. */
void tracer_fds(const struct tracer *tracer, int fds[TRACER_FDS]);
int tracer_drain(struct tracer *tracer, struct error *err);

/* The calls since the previous reading. The rows last until the next drain or reading. */
int tracer_read(struct tracer *tracer, struct callers_interval *out, struct error *err);

struct tracer_caveats tracer_caveats(const struct tracer *tracer);
