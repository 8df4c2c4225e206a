/* What waits can be grouped by. Shared by the BPF programs and the loader. */
#pragma once

#include "types.h"

enum key_field {
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_CPU,
	KEY_CGROUP,
	KEY_KIND,
	KEY_WAKER,
	KEY_FIELDS,
};

#define KEY_BIT(field) (1U << (field))
#define ID_KEYS (KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID)) /* every row in the kernel has these */

enum wait_kind {
	WAIT_WOKEN,
	WAIT_PREEMPTED,
	WAIT_KINDS,
};

#define KIND_BIT(kind) (1U << (kind))
#define ALL_KINDS (KIND_BIT(WAIT_KINDS) - 1)

enum waker_type {
	WAKER_NONE, /* the wait began with a preemption, or its wakeup was not seen */
	WAKER_TASK,
	WAKER_INTERRUPT,
};

struct waker {
	_Alignas(8) char comm[COMM_SIZE]; /* for WAKER_TASK, as is pid */
	__u32 pid;
	__u32 type;
};

/* Compared as bytes: names are zero-padded, and fields that were not asked for are zero. */
struct wait_key {
	char comm[COMM_SIZE];
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 kind;
	__u64 cgroup; /* an id; see sys/cgroup_names.h */
	struct waker waker;
};

_Static_assert(sizeof(struct wait_key) == 64, "a key has no padding");
