/* What this kernel, or this run, cannot show. */
#pragma once

#include "sched/causes.h"

/* Whether PSI is on. RHEL builds it in, and leaves it off. */
bool kernel_accounts_pressure(void);

/* Of enum blind_spot: those that last for the whole run. The object has been loaded. */
unsigned int blind_spots_of(const struct sched_bpf *skeleton, const struct causes_opts *opts);
