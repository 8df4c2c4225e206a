/* Single waits, from which and from the CPUs' logs user space works out who caused them. */
#pragma once

#include "accounts_abi.h"
#include "stack_abi.h"
#include "wait_key.h"

struct causes_config {
	__u64 send_ns; /* every wait this long is sent */
	__u64 min_ns;  /* of a long wait, whose stack is sent and whose loss is counted */
	__u64 stall_ns;
	__u32 event_mask; /* the events kept for each CPU, less one */
	bool with_waker_stacks;
	bool with_block_stacks;
	bool has_steal_time; /* only for user space */
};

/* Each is written once between two drains. */
struct causes_control {
	__u32 doorbell_armed;
	__u32 reader_waits; /* there is an event, or a reader of the logs, to wake user space for */
	__u64 lost_records;
} __attribute__((aligned(CACHE_LINE)));

/*
 * One for each CPU's ring of events. The CPU publishes `events` after the event, and user space
 * `events_read` after it is done with one, so neither overwrites what the other uses.
 */
struct ring_cursor {
	__u64 events;
	__u64 events_read;
	__u64 lost_waits; /* of at least min_ns, for which this CPU had no room */
} __attribute__((aligned(CACHE_LINE)));

enum {
	LANE_BITS = 4, /* from a thread's cgroup, and as many from its name */
	LANES = 1 << 2 * LANE_BITS,
	FINEST_QUANTUM_SHIFT = 18, /* about a quarter of a millisecond */
	COARSEST_QUANTUM_SHIFT = 40,
};

/*
 * Samples the waits that are shorter than OPEN_WAIT_NS, so that no workload's load thins another's
 * sample. Threads are hashed into lanes. In each round, a lane's first 2^allowance_shift waits are
 * all sent. Then one is sent for each quantum of waiting, which it stands for, and the quantum
 * doubles after each further allowance. So a lane's cost grows with the logarithm of its load, also
 * while user space does not run.
 *
 * User space starts a round by clearing the lanes and changing the salt, so two workloads share a
 * lane for one round at most. The counts are not atomic: a lost step changes a rate and no weight.
 */
struct sampler {
	__u64 salt;
	__u32 allowance_shift;
	struct lane {
		__u32 sampled;
		__u32 sent; /* long waits too */
	} lanes[LANES];
} __attribute__((aligned(CACHE_LINE)));

enum {
	AFFINITY_WORDS = 4
};

/* A cgroup's CPU quota. */
struct cpu_limit {
	__u64 cgroup; /* as an identity's cpu_cgroup; 0 for none */
	__u64 quota_ns;
	__u64 period_ns;
	__u64 burst_ns;
	__u64 boundary_ns; /* a moment at which a period ends */
	/* The lowest other quota on the thread, for a period of this length; or zeros. */
	__u64 other_cgroup;
	__u64 other_quota_ns;
};

/* The waiting thread left `cpu` at `time_ns`. */
struct migration {
	__u64 time_ns;
	__u32 cpu;
	__u32 unused;
};

struct wait_event {
	struct identity who;
	__u64 start_ns;
	__u64 queued_ns; /* sched_wakeup; later than start_ns if the clock starts at sched_waking */
	__u64 end_ns;
	__u64 weight_ns; /* the waiting time that it stands for in a summary; may be 0 */
	__u64 throttled_ns;
	struct cpu_limit limit; /* with throttled_ns */
	__u64 affinity[AFFINITY_WORDS];
	char previous_comm[COMM_SIZE];
	struct waker waker;
	__u32 previous_tid;
	__u32 cpu;
	__u8 kind;
	__u8 flags; /* enum wait_flag */
	__u8 rank;  /* as in a switch_entry */
	__u8 migration_count;
	__u32 unused;
	struct migration migrations[MAX_MIGRATIONS];
};

/* What the scan of all threads writes for each selected one. A waiting one's wait_event follows. */
struct thread_sample {
	struct identity who;
	__u64 time_ns;
	__u32 thread; /* or NO_THREAD */
	__u8 activity;
	__u8 account_is_stale; /* the switch or wakeup that led to this activity was not seen */
	__u8 is_elsewhere;     /* as in an account */
	__u8 core_scheduling;
	/* The rest only for findings. */
	__u16 cpus; /* on how many it may run */
	__u16 syscall;
	__u8 object; /* enum wait_object */
	__u8 is_in_idle_group;
	__u8 unused[2];
	__u32 age_us; /* of its run or wait, by the kernel; if account_is_stale */
	__u32 lock_name;
	__u32 owner_tid; /* the kernel's, of the owner of a kernel lock; or 0 */
	__u32 owner_thread;
	__u64 argument; /* the futex; or with OBJECT_OUTPUT, as a file_sample's `socket` */
};

enum {
	STACK_COPY_BYTES = 8192,
	STACK_SLOTS = 1024,
};

struct stack_copy {
	struct stack_head head;
	__u8 copy[STACK_COPY_BYTES];
};

/* Without with_waker_stacks, the map holds only `wait`. */
struct wait_record {
	struct wait_event wait;
	__u64 has_stack;
	struct stack_copy stack;
};

enum stack_role {
	STACK_OF_BLOCKED,
	STACK_OF_WAKER,
	STACK_OF_HOLDER,   /* of a CPU, at a tick */
	STACK_OF_LONG_RUN, /* the same, when it has had the CPU for long */
};

struct stack_record {
	__u32 type;
	__u32 role;
	struct identity who;
	__u64 time_ns;
	__u32 blocked_tid; /* the kernel's, of the thread whose block it is about; or 0 */
	__u32 unused;
	struct stack_copy stack;
};
