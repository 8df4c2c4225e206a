/* The reader of requests and calls: the sockets' hooks, their logs, and the scan of descriptors. */
#pragma once

#include "explain/traffic.h"
#include "sched/labels.h"
#include "base/error.h"

struct sched_bpf;
struct requests;
struct kernel_hooks;

/* Before the object is loaded. */
void requests_configure(struct sched_bpf *skeleton, bool are_wanted,
			const struct kernel_hooks *kernel);

/* Once the scheduler's probes are live. The last three must outlive it. */
int requests_new(struct sched_bpf *skeleton, const struct traffic_opts *opts,
		 struct interval *first, const struct blame_source *source, struct labels *labels,
		 struct requests **out, struct error *err);
void requests_free(struct requests *requests); /* accepts NULL */

/* When to drain, besides ten times a second. Accepts NULL. */
uint64_t requests_deadline(const struct requests *requests);

/* `is_due` about ten times a second. */
int requests_drain(struct requests *requests, bool is_due, struct error *err);

/* Looks for open requests. Before the last interval ends it does so whatever that costs. */
int requests_prepare_end(struct requests *requests, bool is_last, struct error *err);

/* Completes the interval, whose threads are settled, and goes on in `next`. 0 or -ENOMEM. */
int requests_end_interval(struct requests *requests, uint64_t end_ns, struct interval *next);

/* Whether that thread was blocked at that moment with a request in hand. */
bool requests_were_held_up(const struct requests *requests, uint32_t kernel_tid, uint64_t time_ns);

/* Detaches the sockets' hooks for good, as a CPU's events would be missing. Accepts NULL. */
void requests_give_up(struct requests *requests);
