/* Finds out, by trying, what this machine lets us do. It leaves nothing mounted or attached. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum feature {
	FEATURE_KERNEL,
	FEATURE_BTF,
	FEATURE_CAPABILITIES,
	FEATURE_LOCKDOWN,
	FEATURE_BPF,
	FEATURE_SCENE,
	FEATURE_BPFFS,
	FEATURE_TRACEFS,
	FEATURE_PERF,
	FEATURE_UPROBES,
	FEATURE_PERF_UPROBES,
	FEATURE_KPROBES,
	FEATURE_BREAKPOINTS,
	FEATURE_KALLSYMS,
	FEATURE_PROCESSES,
	FEATURE_CGROUPS,
	FEATURE_CONTAINER,
	FEATURE_IDLE_POLLING,
	FEATURE_COUNT,
};

enum outcome {
	OUTCOME_OK,
	OUTCOME_NO,
	OUTCOME_UNTRIED, /* for want of something that has a result of its own */
};

struct feature_result {
	const char *name;
	enum outcome outcome;
	char text[sizeof(((struct error *)0)->text)]; /* what was found, or the cause and the fix */
};

struct checkup {
	struct feature_result results[FEATURE_COUNT];
	unsigned int failing_objects; /* as from diagnose_helpers() */
};

/* Moves the process into a mount namespace of its own, if it can. */
void checkup_run(struct checkup *out);
