/* Reads single waits, threads' accounts and the CPUs' logs, and works out causes and culprits. */
#pragma once

#include "base/error.h"
#include "explain/blocks.h"
#include "explain/interval.h"
#include "explain/logs.h"
#include "explain/thresholds.h"
#include "explain/traffic.h"

struct kernel_hooks;
struct sched_bpf;
struct selector;
struct causes;

#define NO_LONG_WAITS UINT64_MAX

/* A wait of at least min_ns. None of it outlasts the call that it is given to. */
struct long_wait {
	const struct wait_event *event; /* an open wait's end_ns is when it was looked at */
	struct blame *blame;		/* adds up to the wait's length */
	const struct stack_copy *stack; /* the waker's; may be NULL */
};

/* The callbacks may be NULL. Each returns 0 or -ENOMEM. */
struct causes_opts {
	uint64_t min_ns;    /* or NO_LONG_WAITS */
	uint64_t stall_ns;  /* 0 is DEFAULT_STALL_NS */
	bool for_findings;  /* all that findings need: kinds of block, chains, quotas' demand */
	bool with_requests; /* needs for_findings */
	bool is_always_on;  /* so requests are sampled sooner */
	uint64_t min_request_ns;
	/* The keys by which threads will be told apart. Ended ones are summed by those. */
	unsigned int thread_keys;
	bool with_wakers; /* in long waits */
	bool with_waker_stacks;
	bool with_wakeup_log;
	bool reads_logs; /* wake the caller before a log is overwritten, whether or not it waited */
	uint32_t log_entries; /* for each CPU and log; 0 sizes them by the number of CPUs */
	int (*on_long_wait)(const struct long_wait *wait, void *context);
	/* Once, about 100 ms after a wait that has not ended has reached min_ns. */
	int (*on_open_wait)(const struct long_wait *wait, void *context);
	/* Asks for the stacks of blocked threads, their wakers, and those who keep a CPU. */
	int (*on_stack)(const struct stack_record *record, void *context);
	int (*on_block)(const struct block_fact *fact, void *context); /* before it is judged */
	/* For each request of min_request_ns or more, once it is sure to have ended. */
	int (*on_request)(const struct ended_request *request, void *context);
	void *context;
};

/* Before the object is loaded. `opts` is NULL if causes are not wanted. */
void causes_configure(struct sched_bpf *skeleton, const struct causes_opts *opts,
		      const struct kernel_hooks *kernel, int cpus);

int causes_new(struct sched_bpf *skeleton, const struct causes_opts *opts,
	       struct selector *selector, struct causes **out, struct error *err);
void causes_free(struct causes *causes); /* accepts NULL */

/* Once the probes are live. */
int causes_start(struct causes *causes, struct sched_bpf *skeleton, struct error *err);

/* Drain when the descriptor is readable, and at the deadline. A watcher does so by itself. */
int causes_fd(const struct causes *causes);
uint64_t causes_deadline(const struct causes *causes);
int causes_drain(struct causes *causes, struct error *err);

/* Whether so many threads have ended that they should be summed, as interval_fold() does. */
bool causes_want_folding(const struct causes *causes, unsigned int row_keys);
int causes_fold(struct causes *causes, struct table **table, unsigned int row_keys);

/* Looks for open waits. Before the last interval ends it does so whatever that costs. */
int causes_prepare_end(struct causes *causes, bool is_last, struct error *err);

/* Ends the interval at `end_ns`, and hands it over without its table. */
int causes_take_interval(struct causes *causes, uint64_t end_ns, struct interval **out,
			 struct error *err);

const struct logs *causes_logs(const struct causes *causes);
const struct namer *causes_names(const struct causes *causes);
