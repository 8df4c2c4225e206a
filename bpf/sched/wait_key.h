/* What waits can be grouped by. Shared by the BPF programs and user space. */
#pragma once

#include "types.h"

/* What a kernel row must hold for a key, beyond the member of struct wait_key of its name. */
enum key_source {
	FROM_CGROUP = 1,
	FROM_PROCESS = 2,
};

/*
 * A key is one row here: its constant, its name, its type (see stats/key.h), the width of its
 * column and its sources. Flags, sorting, text, JSON, labels and the page follow from it. The
 * compiler then asks for its value in key_of().
 */
/* clang-format off */
#define KEY_TABLE(ROW) \
	ROW(KEY_COMM,      comm,      THREAD_NAME, 16, 0) \
	ROW(KEY_PID,       pid,       NUMBER,      10, 0) \
	ROW(KEY_TID,       tid,       NUMBER,      10, 0) \
	ROW(KEY_CPU,       cpu,       NUMBER,      10, 0) \
	ROW(KEY_CGROUP,    cgroup,    STRING,      40, FROM_CGROUP) \
	ROW(KEY_KIND,      kind,      KIND,         9, 0) \
	ROW(KEY_WAKER,     waker,     WAKER,       24, 0) \
	ROW(KEY_PROCESS,   process,   THREAD_NAME, 16, FROM_PROCESS) \
	ROW(KEY_WORKLOAD,  workload,  STRING,      32, FROM_CGROUP | FROM_PROCESS) \
	ROW(KEY_UNIT,      unit,      STRING,      32, FROM_CGROUP) \
	ROW(KEY_NAMESPACE, namespace, STRING,      16, FROM_CGROUP) \
	ROW(KEY_POD,       pod,       STRING,      32, FROM_CGROUP) \
	ROW(KEY_CONTAINER, container, STRING,      16, FROM_CGROUP)

#define KEY_CONSTANT(FIELD, name, type, width, sources) FIELD,
#define KEY_NAME(FIELD, name, type, width, sources) #name,
#define KEY_IF_CGROUP(FIELD, name, type, width, sources) | !!((sources) & FROM_CGROUP) << (FIELD)
#define KEY_IF_PROCESS(FIELD, name, type, width, sources) | !!((sources) & FROM_PROCESS) << (FIELD)

enum key_field {
	KEY_TABLE(KEY_CONSTANT)
	KEY_FIELDS
};
/* clang-format on */

#define KEY_BIT(field) (1U << (field))
#define ID_KEYS (KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID)) /* every row in the kernel has these */
#define CGROUP_KEYS (0U KEY_TABLE(KEY_IF_CGROUP))
#define PROCESS_KEYS (0U KEY_TABLE(KEY_IF_PROCESS))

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

/* A row's key in the kernel. What no key needs is zero. */
struct wait_key {
	char comm[COMM_SIZE];
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 kind;
	__u64 cgroup; /* an id; see sys/cgroup_names.h */
	struct waker waker;
	char process[COMM_SIZE]; /* the main thread's name */
};

_Static_assert(sizeof(struct wait_key) == 80, "a key has no padding");
