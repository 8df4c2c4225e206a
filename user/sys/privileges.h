/* What this process is allowed. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum lockdown {
	LOCKDOWN_NONE,
	LOCKDOWN_INTEGRITY,
	LOCKDOWN_CONFIDENTIALITY,
	LOCKDOWN_LENIENT, /* none or integrity */
	LOCKDOWN_UNKNOWN,
};

enum namespace_kind {
	NAMESPACE_USER,
	NAMESPACE_PID,
	NAMESPACE_CGROUP,
};

bool has_capability(int capability);
enum lockdown kernel_lockdown(void);

/* Also true where /proc cannot say. */
bool in_initial_namespace(enum namespace_kind kind);

/*
 * For good: no later exec brings one back. They belong to a thread, so call it before starting one.
 */
int capabilities_drop(struct error *err);
