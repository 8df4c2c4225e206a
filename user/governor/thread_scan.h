/* Who is in a group, who dispatches, and how many CPUs they have. It is taken now and then. */
#pragma once

#include "sched/roles.h"
#include "governor/cpu_mask.h"
#include "governor/decision_page.h"
#include "governor/view.h"

struct thread_scan;

struct thread_scan_result {
	unsigned int cpus;	   /* by affinity, cpuset and quota */
	unsigned int allowed_cpus; /* by affinity and cpuset alone */
	struct cpu_mask allowed;   /* which those are */
	bool may_use_all;	   /* of those that are online */
	double quota_cpus;	   /* 0 if there is no quota */
	bool quota_in_reach;	   /* of the allowed CPUs */
	struct role_view roles[ROLES];
};

/* `first_pid` is the group's process, or 0. Its main thread dispatches until more is known. */
struct thread_scan *thread_scan_new(struct roles *roles, const struct roles_config *rules,
				    pid_t first_pid);
void thread_scan_free(struct thread_scan *scan); /* accepts NULL */

/* Tells BPF and the clients of any change. Once the group has ended, the last result stands. */
void thread_scan_take(struct thread_scan *scan, struct dispatcher_hint hint,
		      struct decision_writer *decisions, uint64_t now_ns);

/* Gives the period the CPUs as of the last scan, and the use of the quota since the last call. */
void thread_scan_read_cpus(struct thread_scan *scan, struct period *period);

const struct thread_scan_result *thread_scan_result(const struct thread_scan *scan);
