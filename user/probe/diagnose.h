/* Why this machine refuses BPF, in one sentence with the fix. */
#pragma once

#include "base/error.h"

/* Each returns 0, or fails with its sentence. */
int diagnose_btf(struct error *err);
/*
 * The BPF helpers that the programs call. Distributions backport them, so a version says nothing.
 */
int diagnose_helpers(struct error *err);
int diagnose_hist_helpers(struct error *err); /* those, and the one that hist alone needs */
int diagnose_user_namespace(struct error *err);
int diagnose_time_namespace(struct error *err);
int diagnose_privilege(struct error *err);
int diagnose_lockdown(struct error *err);

/* The best explanation of why `action`, such as "load the BPF programs", failed with `code`. */
int diagnose_failure(int code, const char *action, struct error *err);
