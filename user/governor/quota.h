/* The CPU quota over a group, and how much of it is being used. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "fastpath/period.h"

struct quota {
	uint64_t ns; /* 0 if there is none */
	uint64_t period_ns;
	char directory[PATH_MAX]; /* of the cgroup that sets it */
};

/* Takes the quota of the cgroup at `directory`, of v2 or v1, if it is the tighter one. */
void quota_tighten(struct quota *quota, const char *directory);

/* The tightest over the process. */
struct quota quota_of_process(pid_t pid);

/* Rounded down, and at least 1; or 0 if there is none. */
unsigned int quota_whole_cpus(const struct quota *quota);

struct quota_meter;

struct quota_meter *quota_meter_new(void);	  /* NULL without memory */
void quota_meter_free(struct quota_meter *meter); /* accepts NULL */

/* A quota of 0 ends the metering. */
void quota_meter_follow(struct quota_meter *meter, const struct quota *quota);

/* Where the cgroup keeps no count of CPU time, that of these processes stands in. */
void quota_meter_clear_processes(struct quota_meter *meter);
void quota_meter_add_process(struct quota_meter *meter, pid_t pid);

/* Gives the period the quota, and what happened to it since the last reading. */
void quota_meter_read(struct quota_meter *meter, struct period *period);
