/*
 * A finding as a plain value, with names in place of ids. It has all that its sentence needs, so
 * the sentence is the same when it is made live and when it is made from a stored line.
 */
#pragma once

#include "base/string_pool.h"
#include "explain/chains.h"
#include "explain/kinds.h"

enum {
	HOLDERS_IN_A_FINDING = 16,
	CULPRITS_IN_A_SENTENCE = 3,
};

/* A thread, a process, or the processes that share a name. Its strings are raw bytes. */
struct party {
	const char *comm;
	const char *cgroup;
	const char *workload;
	const char *place; /* "" for one of the program's own */
	uint64_t pid;
	uint64_t tid;
	uint64_t processes;
	uint64_t ns;
	unsigned int policy;
	bool is_own;
};

struct named_link {
	struct party who; /* its `ns` is the time in that state */
	unsigned int activity;
	unsigned int cause;  /* with ACTIVITY_WAITING */
	struct party behind; /* with CAUSE_CONTENTION */
};

/* Who held the CPUs, or used the quota. Longest first. */
struct holders {
	struct party processes[HOLDERS_IN_A_FINDING];
	size_t process_count;
	struct party names[CULPRITS_IN_A_SENTENCE];
	size_t name_count;
	uint64_t ns; /* of all, also those that are not listed */
};

/* A time that was not seen, or cannot be advised, is 0. */
struct quota {
	const char *cgroup; /* NULL if it was not seen */
	uint64_t quota_ns;
	uint64_t period_ns;
	uint64_t suggested_ns;
	uint64_t pace_ns; /* a period's use at the pace that was seen, if the demand has no top */
	uint64_t periods;
	uint64_t throttled_periods;
};

/* The comments name the enum finding_field under which a member is set. */
struct finding {
	enum finding_kind kind;
	uint64_t ns;	     /* thread time: two threads that wait for a second cost two */
	uint64_t induced_ns; /* for which other threads were blocked because of it */

	uint64_t wanted_ns;	/* HAS_SHARE */
	uint64_t threads;	/* HAS_THREADS; 0 if none can be named */
	struct party thread;	/* the worst of those */
	uint64_t longest_ns;	/* HAS_LONGEST */
	uint64_t count;		/* HAS_TIME: of incidents; HAS_CHAIN: of blocks that ended */
	uint64_t realtime_ns;	/* HAS_TIME: the end of the longest */
	unsigned int cause;	/* HAS_CAUSE */
	struct holders holders; /* HAS_HOLDERS, HAS_QUOTA */
	const char *sources[MAX_SOURCES]; /* HAS_SOURCES */
	size_t source_count;
	size_t main_sources;	       /* the first of those, which are worth naming */
	unsigned int caveats;	       /* HAS_CAVEATS */
	uint64_t cpus[AFFINITY_WORDS]; /* HAS_CPUS */
	uint64_t idle_cpus[AFFINITY_WORDS];
	struct quota quota; /* HAS_QUOTA */
	uint64_t slow_ns;   /* HAS_DISK */
	bool is_short_of_memory;
	unsigned int state; /* HAS_CHAIN: the enum activity of the blocked threads */
	struct named_link chain[MAX_LINKS];
	size_t chain_length;
	const char *reason; /* HAS_REASON: a sentence */

	struct string_pool strings;
};
