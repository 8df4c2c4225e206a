/* The part of a selection that names cgroups, kept true while they come and go. */
#pragma once

#include "base/error.h"
#include "probe/selection.h"
#include "sys/cgroup.h"
#include "sys/workloads.h"

struct cgroup_selection;

/* Fills in its part of `config`. `whom` and `workloads` must outlive it. */
int cgroup_selection_new(const struct selection *whom, struct workloads *workloads,
			 struct select_config *config, struct cgroup_selection **out,
			 struct error *err);
void cgroup_selection_free(struct cgroup_selection *selection); /* accepts NULL */

/* Puts the cgroups that exist now into `state`, and keeps it up to date from then on. */
void cgroup_selection_fill(struct cgroup_selection *selection, struct select_state *state);

void cgroup_selection_on_mkdir(struct cgroup_selection *selection, const struct new_cgroup *event);

/* Looks for pods' and containers' names that have appeared. Returns when to call it next. */
uint64_t cgroup_selection_poll(struct cgroup_selection *selection, uint64_t now_ns);

/* Any thread may call this one. */
bool cgroup_selection_holds(const struct cgroup_selection *selection, pid_t pid);

const char *cgroup_selection_directory(const struct cgroup_selection *selection); /* or NULL */

/* Whether a cgroup that matches was left out for want of room. */
bool cgroup_selection_overflowed(const struct cgroup_selection *selection);
