/* What callers.bpf.c and its loader share. */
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
	bool holds; /* a process is stopped until the loader has put probes in it */
};

/*
 * Tells places in code apart; the loader never looks inside. For code in a file it is the same in
 * every process, so a thousand runs of one program need no more room than one.
 * All zeros stands for the loader's own calls, by which it measures the cost of a probe.
 */
struct place {
	__u64 object;
	__u64 offset;
	__u32 device;
	__u32 generation;
};

/* Enough to name a place. */
struct sighting {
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
	struct sighting first;
};

struct callers_totals {
	__u64 dropped; /* calls with no room for their site */
	__u64 lost_notices;
	__u64 copying_ns; /* spent on taking stacks */
};

enum notice_kind {
	NOTICE_SITE,   /* the first call from a site */
	NOTICE_STACK,  /* a struct stack_notice */
	NOTICE_CHOICE, /* an IFUNC's resolver has returned code that has no probe yet */
	NOTICE_EXEC,
	NOTICE_LEADER_GONE, /* a main thread has exited, and its process lives on */
};

struct notice {
	__u32 kind;
	__u32 weight; /* a stack was taken at odds of one in this many */
	struct place place;
	struct sighting sighting;
};

struct stack_notice {
	struct notice notice;
	struct stack_head head;
	__u8 copy[];
};

_Static_assert(sizeof(struct place) == 24 && sizeof(struct notice) == 56, "no padding");
