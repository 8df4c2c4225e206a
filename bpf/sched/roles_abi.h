/* The waits of a governed group, by role. */
#pragma once

#include "buckets.h"
#include "name_glob.h"
#include "role.h"

enum {
	MAX_ROLE_RULES = 8
};

/* Matches by the one of tid, pid and comm that is set. */
struct role_rule {
	__u32 tid;
	__u32 pid;
	struct name_glob comm;
};

/* A role with no rules: the dispatcher is roles_control's, and every other thread works. */
struct roles_config {
	struct role_rule rules[ROLES][MAX_ROLE_RULES];
	__u32 rule_counts[ROLES];
	__u64 bucket_ns;
};

/* Written by user space. */
struct roles_control {
	__u32 dispatcher_tid;
	__u32 doorbell_armed;
	__s32 doorbell_delay; /* woken waits to let pass before it rings; BPF counts it down */
	__u32 count_wakeups;  /* whether members' wakeups are counted now */
} __attribute__((aligned(CACHE_LINE)));

/* One for each CPU. Every figure is a single store, so none can be read torn. */
struct roles_counts {
	__u64 woken; /* the sum of the histograms, raised after them */
	__u64 preempted_ns[ROLES];
	__u64 outsiders_ns;
	__u64 inside_wakeups; /* given by one member to another */
	__u64 idle_wakeups;   /* times that the group took this CPU out of idle */
	__u64 run;	      /* a run clock of the time that the group has had this CPU */
	__s64 awake_workers;  /* only the sum over the CPUs means anything */
	__u64 held_since_ns;  /* since when the group has had this CPU; 0 if it has not */
	__u32 histograms[ROLES][LINEAR_BUCKETS];
} __attribute__((aligned(CACHE_LINE)));

/* A thread that has had a wait, at its index in the thread table. A bitmap marks those in use. */
struct roles_member {
	char comm[COMM_SIZE];
	__u32 tid;
	__u32 pid;
	__u32 ruled_role;     /* by the rules alone */
	__u32 wakeups;	      /* given to other members; it wraps */
	__u32 wakeups_before; /* user space's last reading */
} __attribute__((aligned(CACHE_LINE)));

enum {
	PROGRESS_CALLS = 512 /* above every system call number that matters */
};

enum progress_call {
	CALL_OTHER,
	CALL_READS,
	CALL_WRITES,	 /* returns bytes */
	CALL_SENDS_MANY, /* returns messages, and each then counts as one byte */
};

/* One for each CPU. */
struct progress_counts {
	__u64 sends;  /* on network sockets */
	__u64 writes; /* the rest */
	__u64 bytes;
	__u64 requests;
} __attribute__((aligned(CACHE_LINE)));

/* One for each CPU. A longer reply takes its request back out, so only their sum means anything. */
struct request_counts {
	__u32 latencies[REQUEST_BUCKETS];
} __attribute__((aligned(CACHE_LINE)));

/* The last exchange on a connection. Connections that share a slot lose each other's requests. */
struct request_stamp {
	__u64 connection;
	__u64 arrived_ns;
	__u64 replied_ns; /* 0 until then */
};

enum {
	REQUEST_STAMP_BITS = 14
};
