/* Checks the kernel's fields at every start, since one that relocates can still be dead. */
#pragma once

#include "base/error.h"
#include "checks_abi.h"

struct sched_bpf;

/*
 * Between loading and attaching. It tells the programs which fields are dead, in `dead_fields`, and
 * fails if they cannot do without one.
 */
int check_kernel_fields(struct sched_bpf *skeleton, struct error *err);
