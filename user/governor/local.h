/*
 * A governor for this process alone, which needs no root. It has no BPF, so the adaptive policy
 * goes by what the process's own calls of wakelat_wait() and wakelat_progress() report. The roles
 * must not be WAKELAT_AUTO.
 */
#pragma once

#include "base/error.h"

struct local_governor;

/* `cpus` is the number of CPUs that the waiting threads and their wakers use. */
int local_governor_start(unsigned int cpus, struct local_governor **out, struct error *err);

/* Accepts NULL. */
void local_governor_stop(struct local_governor *governor);
