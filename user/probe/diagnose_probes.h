/* Why a kind of probe cannot be had here, in one sentence with the fix. See also diagnose.h. */
#pragma once

#include "base/error.h"
#include "symbols/kernel.h"

#define KERNEL_ENOTSUPP 524 /* an errno that was never meant to leave the kernel */

/* Each returns 0, or fails with its sentence. */
int diagnose_tracefs(struct error *err); /* once it is mounted */
int diagnose_kprobes(struct error *err);
int diagnose_uprobes(struct error *err);
int diagnose_return_probes(struct error *err); /* in user space */
int diagnose_breakpoints(struct error *err);
int diagnose_kernel_function(const struct kernel_symbols *symbols, const char *function,
			     struct error *err);
int diagnose_kernel_addresses(const struct kernel_symbols *symbols, struct error *err);

/* Each explains the negative errno of a failed attempt, and fails. */
int diagnose_kprobe_failure(int code, const char *function, struct error *err);
int diagnose_uprobe_failure(int code, const char *file, struct error *err);
int diagnose_instruction(const char *file, struct error *err);
int diagnose_breakpoint_failure(int code, struct error *err);
int diagnose_perf_failure(int code, struct error *err);
int diagnose_maps_failure(int code, struct error *err);
int diagnose_unread_file(const char *name, struct error *err);
