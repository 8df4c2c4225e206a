/* Counts the writes and sends that leave a governed group, and times its requests. */
#pragma once

#include <stdint.h>

#include "probe/mapped.h"
#include "roles_abi.h"

struct kernel_hooks;
struct sched_bpf;
struct progress;

/* Before the object is loaded. */
void progress_configure(struct sched_bpf *skeleton, bool wanted, const struct kernel_hooks *kernel,
			int cpus);

/* Nothing is counted until progress_attach(). */
int progress_new(struct sched_bpf *skeleton, struct progress **out, struct error *err);
void progress_free(struct progress *progress); /* accepts NULL */

/*
 * Requests are always timed. `with_writes` takes up to 10 ms more, to see whether the group serves
 * requests or sends on the network. If it does neither, every system call on the machine is slower
 * until progress_detach().
 */
int progress_attach(struct progress *progress, bool with_writes, struct error *err);
void progress_detach(struct progress *progress);

/* What is new since the last reading; the requests are added to `latencies`. No system call. */
struct progress_counts progress_read(struct progress *progress,
				     uint64_t latencies[REQUEST_BUCKETS]);
