/* A kernel may keep a field and no longer fill it. These are the ones that we check. */
#pragma once

enum kernel_field {
	FIELD_IDS = 1 << 0, /* a thread's ids, name and cgroup */
	FIELD_STATE = 1 << 1,
	FIELD_SWITCHES = 1 << 2,
	FIELD_SYSCALL = 1 << 3,
	FIELD_CPU = 1 << 4,
	FIELD_RUN_STAMP = 1 << 5,
	FIELD_CONTEXT = 1 << 6, /* whether an interrupt is running */
};

/* What the caller of check_fields knows of itself. */
struct field_check {
	unsigned long long is_first; /* and so on its own CPU */
	unsigned long long switches; /* so far */
	unsigned long long syscall;
	unsigned long long first_argument;
};
