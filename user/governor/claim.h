/* A governor's sole right to a group's name: a lock on RUN/NAME.lock. */
#pragma once

#include <limits.h>

#include "base/error.h"

/* RUN, unless an option names it. */
const char *default_run_dir(void);

struct claim {
	int fd; /* -1 when not held */
	char path[PATH_MAX];
};

/* Fails with -EBUSY while another governor holds it. The kernel drops a dead one's lock. */
int claim_take(struct claim *claim, const char *run_dir, const char *name, struct error *err);
void claim_release(struct claim *claim);

/* The error for a name that a live governor has; `owner` may be 0 if unknown. */
int claim_refuse(const char *name, int owner, struct error *err);
