/* The kinds of finding. Each is one row of a table: its name, gate, sentence and fields. */
#pragma once

#include "explain/thresholds.h"

/* At equal cost, the earlier kind comes first. */
enum finding_kind {
	FINDING_NO_MATCH,
	FINDING_UNANSWERED,
	FINDING_STARVED,
	FINDING_STALL,
	FINDING_THROTTLED,
	FINDING_BUDGET,
	FINDING_NEIGHBOURS,
	FINDING_OWN_THREADS,
	FINDING_PINNED,
	FINDING_INTERRUPTS,
	FINDING_STEAL,
	FINDING_IDLE_EXIT,
	FINDING_UNKNOWN,
	FINDING_DISK,
	FINDING_MEMORY,
	FINDING_BLOCKED,
	FINDING_KERNEL_LOCK,
	FINDING_PAUSE,
	FINDING_LONG_RUN,
	FINDING_BACKEND,
	FINDING_NETWORK,
	FINDING_SATURATED,
	FINDING_WORK,
	FINDING_INTERNAL,
	FINDING_CPU_BOUND,
	FINDING_KINDS,
};

/* The groups of members of struct finding that a kind fills, and that its JSON has. */
enum finding_field {
	HAS_SHARE = 1 << 0,
	HAS_THREADS = 1 << 1,
	HAS_LONGEST = 1 << 2,
	HAS_TIME = 1 << 3,
	HAS_CAUSE = 1 << 4,
	HAS_HOLDERS = 1 << 5,
	HAS_SOURCES = 1 << 6,
	HAS_CAVEATS = 1 << 7,
	HAS_CPUS = 1 << 8,
	HAS_QUOTA = 1 << 9,
	HAS_DISK = 1 << 10,
	HAS_CHAIN = 1 << 11,
	HAS_REASON = 1 << 12,
	HAS_PEER = 1 << 13,
	HAS_LOCK = 1 << 14,
	HAS_HOLD = 1 << 15,
	HAS_QUEUE = 1 << 16,
	HAS_COUNT = 1 << 17,
	HAS_STATE = 1 << 18,
	HAS_AGE = 1 << 19,
};

enum {
	MAX_BARS = 5
};

/* A cost passes if it clears any bar. Unused ones are all zeros. */
struct gate {
	struct bar total[MAX_BARS];
	struct bar worst_thread;
	struct request_bars requests;
};

struct finding;
struct sentence;

struct kind {
	const char *name;
	void (*sentence)(struct sentence *sentence);
	unsigned int fields;
	struct gate gate;
	enum kind_role {
		OF_SCHEDULER, /* lost time, for which the scheduler is to blame */
		OF_BLOCKS,    /* lost time, for which it is not */
		OF_REQUESTS,  /* nor here, and only requests show it */
		OF_OWN_WORK,  /* no loss, and so no part of a mixture of losses */
		REMARK,	      /* has no cells of its own */
	} role;
	const char *verdict; /* if it is not the name */
};

extern const struct kind kinds[FINDING_KINDS];

/* A terminal shows local time. What is stored or passed on has UTC, and says so. */
enum time_zone {
	IN_LOCAL_TIME,
	IN_UTC,
};

/* Raw bytes, still to be escaped. The caller frees them. NULL without memory. */
char *finding_text(const struct finding *finding, enum time_zone zone);
