/* Why this machine refuses BPF, in one sentence with the fix. */
#pragma once

#include "base/error.h"

/* Each returns 0, or fails with its sentence. */
int diagnose_btf(struct error *err);
int diagnose_user_namespace(struct error *err);
int diagnose_time_namespace(struct error *err);
int diagnose_privilege(struct error *err);
int diagnose_lockdown(struct error *err);

/* The best explanation of why `action`, such as "load the BPF programs", failed with `code`. */
int diagnose_failure(int code, const char *action, struct error *err);

enum bpf_object_bit {
	OBJECT_OF_SCHED = 1,
	OBJECT_OF_HIST = 2,
	OBJECT_OF_CALLERS = 4,
	ALL_OBJECTS = 7,
};

/*
 * Returns those of `objects` that call a helper which the kernel lacks, and then has a sentence.
 * Distributions backport helpers, so a version says nothing.
 */
unsigned int diagnose_helpers(unsigned int objects, struct error *err);
