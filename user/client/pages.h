/*
 * What a governor and its clients share. README.md has the protocol.
 *
 * The decision page is a seqlock with one writer. The governor makes `sequence` odd, stores the
 * fields, and makes it even again. A client loads `sequence`, then the fields, all with acquire
 * order, and then `sequence` again; the reading holds if both are the same even number. A client
 * never waits for the writer, which may be stopped: after four tries it parks.
 *
 * The report page needs no ordering. Each counter only grows, by a relaxed atomic addition, and the
 * governor takes the difference from its last copy. What it misses in one period is in the next.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "client/gaps.h"
#include "client/wakelat.h"
#include "role.h"

#define DEFAULT_RUN_DIR "/run/wakelat"
#define RUN_DIR_VARIABLE "WAKELAT_DIR"
#define GROUP_VARIABLE "WAKELAT_GROUP"
#define SECCOMP_VARIABLE "WAKELAT_SECCOMP"
#define LEASE_NS 1000000000U

#define PAGES_VERSION 1
#define REPLY_MAGIC 0x574c4b57U	   /* "WKLW" */
#define DECISION_MAGIC 0x444c4b57U /* "WKLD" */
#define REPORT_MAGIC 0x524c4b57U   /* "WKLR" */

/* The governor's one message. With no error it carries the decision page, then the report page. */
struct handshake_reply {
	uint32_t magic;
	uint32_t version;
	int32_t error; /* 0, or a positive errno */
};

struct page_header {
	uint32_t magic;
	uint32_t version;
	uint32_t size;
	_Atomic uint32_t sequence; /* odd while the writer is at work */
};

#define PAGE_THREADS 1012
#define PAGE_ROLE_BITS 2

struct decision_page {
	struct page_header header;
	_Atomic uint64_t valid_until_ns; /* CLOCK_MONOTONIC */
	_Atomic uint32_t spin_ns[ROLES];
	_Atomic uint32_t roles_epoch;  /* changes with the rest, below; never 0 */
	_Atomic uint32_t default_role; /* of a thread that is not listed */
	_Atomic uint32_t thread_count;
	uint32_t reserved;
	_Atomic uint32_t threads[PAGE_THREADS]; /* its own view of its tid << 2 | its role */
};

/* Counters that only grow, and wrap. Each wait is in `quick`, `won` or `parked`. */
struct spin_counts {
	_Atomic uint32_t quick; /* won too soon to be worth timing */
	_Atomic uint32_t lost;
	_Atomic uint64_t spun_ns;
	_Atomic uint32_t won[GAP_BUCKETS];
	_Atomic uint32_t parked[GAP_BUCKETS];
	_Atomic uint32_t handoffs[GAP_BUCKETS]; /* of the waits in `won` */
};

#define REPORT_SLOTS 31
#define PROGRESS_SLOTS 7

struct progress_slot {
	_Alignas(64) _Atomic uint64_t count; /* only grows, and wraps */
};

/* Threads take slots in turn, so that two busy ones seldom write one cache line. */
struct report_page {
	struct page_header header;	 /* `sequence` counts the slots taken */
	_Atomic uint32_t dispatcher_tid; /* the last thread to call itself the dispatcher */

	/* Reserved at first, so an older governor or client leaves these 0 and ignores them. */
	_Atomic uint32_t has_reader; /* 1 until the governor stops reading the page */
	struct progress_slot progress[PROGRESS_SLOTS];

	struct spin_counts slots[REPORT_SLOTS][ROLES];
};

_Static_assert((int)WAKELAT_DISPATCHER == DISPATCHER && (int)WAKELAT_WORKER == WORKER,
	       "a public role is an index into the pages");
_Static_assert(ROLES == 2 && NO_ROLE < 1 << PAGE_ROLE_BITS, "the roles' numbers are a promise");
_Static_assert(sizeof(struct decision_page) == 4096, "the decision page's layout is a promise");
_Static_assert(offsetof(struct report_page, slots) == 512, "the slots' place is a promise");
_Static_assert(sizeof(struct report_page) == 16384, "the report page's layout is a promise");
