/* A group as a report shows it: a copy of its governor's state at one moment. */
#pragma once

#include "client/name.h"
#include "fastpath/totals.h"
#include "governor/clients.h"
#include "governor/idle_guard.h"
#include "types.h"

#define VIEW_THREADS 8

struct thread_view {
	uint32_t tid;
	char comm[COMM_SIZE];
};

struct role_view {
	unsigned int count;
	struct thread_view threads[VIEW_THREADS]; /* the first of them */
};

struct group_view {
	char name[GROUP_NAME_SIZE];
	struct fastpath_settings settings;
	unsigned int cpus;
	double quota_cpus; /* 0 if there is no quota */
	struct machine_status status;
	unsigned int medians[ROLES]; /* the last that were known, in buckets */
	struct totals totals;
	struct role_view roles[ROLES];
	struct client_totals clients;
	struct idle_usage polling;
	unsigned int last_polled_cpus; /* that were asked when it last polled */
};
