/*
 * A finding as a plain value, with names in place of ids. It has all that its sentence needs, so
 * the sentence is the same when it is made live and when it is made from a stored line.
 */
#pragma once

#include "base/string_pool.h"
#include "explain/chains.h"
#include "explain/kinds.h"

#define AS_USUAL "That is usual for it."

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
	const char *peer;    /* with LINK_BACKEND; may be NULL */
	bool is_shared;	     /* the time is of several threads of its pool */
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
	uint64_t burst_ns;
	uint64_t suggested_ns;
	const char *other_cgroup; /* whose quota is in the way of that too; may be NULL */
	uint64_t pace_ns; /* a period's use at the pace that was seen, if the demand has no top */
	uint64_t periods;
	uint64_t throttled_periods;
};

struct queue {
	uint64_t workers;
	uint64_t cpus;	/* 0 unless it is those that are all busy */
	uint64_t depth; /* on average */
};

/* Strings are "" if they were not seen. */
struct disk_detail {
	const char *syscall;
	const char *device;
	struct party users[CULPRITS_IN_A_SENTENCE]; /* others; the `ns` of each is its bytes */
	size_t user_count;
	uint64_t bytes; /* of all users */
};

/* The comments name the enum finding_field under which a member is set. */
struct finding {
	enum finding_kind kind;
	uint64_t ns;	     /* thread time: two threads that wait for a second cost two */
	uint64_t induced_ns; /* for which other threads were blocked because of it */
	bool is_summed;	     /* over several threads */

	/* What it adds to the mean request of each group; 0 if requests did not feel it. */
	uint64_t request_ns;
	uint64_t typical_ns;
	bool is_usual;	       /* by a history */
	bool is_of_streams;    /* those "requests" are bytes of streams, until they were read */
	bool is_from_requests; /* and not from threads, so its other figures are of requests too */

	uint64_t wanted_ns;	/* HAS_SHARE */
	uint64_t threads;	/* HAS_THREADS; 0 if none can be named */
	struct party thread;	/* the worst of those */
	uint64_t longest_ns;	/* HAS_LONGEST */
	uint64_t count;		/* HAS_COUNT: of incidents, requests, or blocks that ended */
	uint64_t realtime_ns;	/* HAS_TIME: the end of the longest */
	unsigned int cause;	/* HAS_CAUSE */
	struct holders holders; /* HAS_HOLDERS, HAS_QUOTA */
	bool is_idle_class;	/* the program has asked to come after all others */
	bool holds_up_culprit;	/* which gets less CPU time than it does */
	const char *sources[MAX_SOURCES]; /* HAS_SOURCES */
	size_t source_count;
	size_t main_sources;	       /* the first of those, which are worth naming */
	unsigned int caveats;	       /* HAS_CAVEATS */
	uint64_t cpus[AFFINITY_WORDS]; /* HAS_CPUS */
	uint64_t idle_cpus[AFFINITY_WORDS];
	struct quota quota; /* HAS_QUOTA */
	uint64_t slow_ns;   /* HAS_DISK */
	bool is_short_of_memory;
	struct disk_detail disk;
	unsigned int state;		    /* HAS_STATE: what the threads were in, as in a link */
	struct named_link chain[MAX_LINKS]; /* HAS_CHAIN */
	size_t chain_length;
	uint64_t chain_ns;	  /* of the block or call that it is of; 0 if that has not ended */
	const char *peer;	  /* HAS_PEER; may be NULL, like the next */
	const char *lock;	  /* HAS_LOCK */
	unsigned int hold_reason; /* HAS_HOLD */
	struct queue queue;	  /* HAS_QUEUE */
	bool is_older;		  /* HAS_AGE: than longest_ns */
	const char *reason;	  /* HAS_REASON: a sentence */

	struct string_pool strings;
};
