/*
 * The selected threads, and how much of each one's account has gone into intervals. The kernel
 * announces those that join or leave. A scan adds those that have had no event, and drops those
 * whose leaving was not announced.
 */
#pragma once

#include "explain/interval.h"
#include "explain/logs.h"

/* The part of a wait that has been blamed before its end. */
struct blamed_wait {
	uint64_t start_ns;
	uint64_t until_ns; /* 0 if there is no such wait */
	bool is_throttled;
	bool was_announced;
	struct blame blame;
};

struct member {
	uint32_t kernel_tid;
	uint32_t thread; /* or NO_THREAD */
	uint64_t key;	 /* of its thread_times */
	bool is_gone;	 /* but some of its waits may still be in the rings */
	uint64_t seen_ns;
	uint64_t settled_ns;	 /* its time up to here is in an interval */
	uint64_t base[COUNTERS]; /* the part of its counters that is dealt with */
	uint64_t last_wait_end_ns;
	uint64_t frozen_ns; /* between scans that found it so, since it was last settled */
	uint16_t disk_call; /* as in its thread_times; it leads by `disk_votes` */
	uint32_t disk_votes;
	struct thread_sample sample; /* the last; at first, only `who` is known */
	struct blamed_wait *open;    /* may be NULL */
};

struct members {
	struct hash_map map; /* of struct member */
	const struct time_account *accounts;
	const struct logs *logs;
	bool keeps_idle;	   /* threads that neither ran nor waited are in the interval too */
	uint64_t opened_ns;	   /* when the probes went live */
	struct interval *interval; /* that is being gathered */
	uint64_t start_ns;	   /* of it */
	uint64_t last_key;
	size_t ended; /* threads of the interval that were marked so; the caller resets it */
};

void members_release(struct members *members);

struct member *members_find(const struct members *members, uint32_t kernel_tid);

/* For a thread whose joining was lost. NULL without memory, like the next. */
struct member *members_find_or_add(struct members *members, const struct identity *who);
struct thread_times *member_times(struct members *members, const struct member *member);

void member_close_wait(struct member *member);

/* All of these return 0 or -ENOMEM. */
int members_take_record(struct members *members, const struct member_record *record);
int members_take_sample(struct members *members, const struct thread_sample *sample, bool is_first);

/* Drops the threads that the scan which began at `start_ns` did not see. */
int members_end_scan(struct members *members, uint64_t start_ns);

/* Adds every thread's time up to `end_ns` to the interval, with what is still open. */
int members_settle(struct members *members, uint64_t end_ns);
