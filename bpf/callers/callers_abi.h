/* What callers.bpf.c and user space share. */
#pragma once

#include "stack_abi.h"

enum {
	CALLERS_STACK_MAX = 64 << 10, /* bytes of a stack that are copied */
	CALLERS_STACKS_PER_S = 1024,  /* of one call site; beyond that they are sampled */
	CALLERS_RING_SIZE = 256 << 10,
	CALLERS_STACKS_RING_SIZE = 32 << 20,
};

struct callers_config {
	__u32 own_pid;
	__u32 page_shift;
	bool takes_stacks;
};

/*
 * Tells locations in code apart; user space never looks inside. For code in a file it is the same
 * in every process, so a thousand runs of one program need no more room than one. All zeros stands
 * for user space's own calls, by which it measures the cost of a probe.
 */
struct code_location {
	__u64 object;
	__u64 offset;
	__u32 device;
	__u32 generation;
};

/* Enough to name a location. */
struct sample {
	__u64 address;
	__u64 time_ns;
	__u32 pid;
	__u32 unused;
};

struct site_counts {
	__u64 calls;
	__u64 untaken; /* calls whose stack was not taken */
	__u64 second_start_ns;
	__u64 calls_before_second;
	struct sample first;
};

struct callers_totals {
	__u64 dropped; /* calls with no room for their site */
	__u64 lost_events;
	__u64 copying_ns; /* spent on taking stacks */
};

enum callers_event_kind {
	CALLERS_SITE,  /* the first call from a site */
	CALLERS_STACK, /* a struct stack_event */
	CALLERS_IFUNC, /* an IFUNC's resolver has returned code that has no probe yet */
	CALLERS_EXEC,
};

struct callers_event {
	__u16 kind;
	__u16 is_stopped; /* its process waits for SIGCONT */
	__u32 weight;	  /* a stack was taken at odds of one in this many */
	struct code_location location;
	struct sample sample;
};

struct stack_event {
	struct callers_event event;
	struct stack_head head;
	__u8 copy[];
};

_Static_assert(sizeof(struct code_location) == 24 && sizeof(struct callers_event) == 56,
	       "no padding");
