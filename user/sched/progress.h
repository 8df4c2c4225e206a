/* Counts the writes and sends that leave a governed group. */
#pragma once

#include <stdint.h>

#include "probe/mapped.h"
#include "roles_abi.h"

struct sched_bpf;
struct progress;

/* Before the object is loaded. */
void progress_configure(struct sched_bpf *skeleton, bool wanted, int cpus);

/* Nothing is counted until progress_attach(). */
int progress_new(struct sched_bpf *skeleton, struct progress **out, struct error *err);
void progress_free(struct progress *progress); /* accepts NULL */

/*
 * Takes up to 10 ms, to see whether the group sends on the network. If so, only its sends are
 * counted. Otherwise every system call on the machine is slower until progress_detach().
 */
int progress_attach(struct progress *progress, struct error *err);
void progress_detach(struct progress *progress);

/* What is new since the last reading. Makes no system call. */
struct progress_counts progress_read(struct progress *progress);
