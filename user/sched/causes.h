/* Reads single waits from the kernel, and finds what each was spent on. */
#pragma once

#include "base/error.h"
#include "stats/cause.h"

struct sched_bpf;
struct causes;

#define NO_LONG_WAITS UINT64_MAX

struct causes_opts {
	uint64_t min_ns; /* a wait this long goes to on_long_wait; or NO_LONG_WAITS */
	bool with_stacks;
	bool selected_are_own;
	/* `stack` may be NULL. Returns 0 or -ENOMEM. */
	int (*on_long_wait)(const struct wait_event *wait, struct blame *blame,
			    const struct waker_stack *stack, void *context);
	void *context;
};

/* Since the summary was last cleared. */
struct causes_summary {
	struct blame blame;
	uint64_t lost_waits; /* long waits that their CPU's ring had no room for */
};

/* Before the object is loaded. `opts` is NULL if single waits are not wanted. */
void causes_configure(struct sched_bpf *skeleton, const struct causes_opts *opts, int cpus);

int causes_new(struct sched_bpf *skeleton, const struct causes_opts *opts, struct causes **out,
	       struct error *err);
void causes_free(struct causes *causes); /* accepts NULL */

/* Drain when the descriptor is readable, and at the deadline. */
int causes_fd(const struct causes *causes);
uint64_t causes_deadline(const struct causes *causes);
int causes_drain(struct causes *causes, struct error *err);

struct causes_summary *causes_summary(struct causes *causes);
void causes_clear_summary(struct causes *causes);
