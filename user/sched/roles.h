/* The waits of a governed group by role, read from memory. */
#pragma once

#include <stdint.h>

#include "probe/mapped.h"
#include "sched/progress.h"

struct sched_bpf;
struct roles;

/* What happened since the last reading. */
struct roles_sample {
	uint32_t histograms[ROLES][LINEAR_BUCKETS]; /* woken waits, from sched_waking */
	uint64_t woken;				    /* their sum */
	uint64_t inside_wakeups;		    /* that members gave each other */
	uint64_t idle_wakeups;			    /* that took a CPU out of idle */
	uint64_t preempted_ns[ROLES];
	uint64_t outsiders_ns; /* that other threads waited while the group held their CPU */
	/* Runnable now. One that has run since before the attach counts from its next switch. */
	uint32_t awake_workers;
	uint32_t cpus_used;
	uint64_t run_ns;
};

struct listed_member {
	char comm[COMM_SIZE];
	uint32_t tid;
	uint32_t pid;
	enum role ruled_role; /* NO_ROLE if no rule matches */
	uint32_t wakeups;     /* given to other members since roles_restart_wakeups() */
};

/* Before the object is loaded. `config` is NULL if nothing is governed. */
void roles_configure(struct sched_bpf *skeleton, const struct roles_config *config,
		     const struct kernel_hooks *kernel, int cpus);

int roles_new(struct sched_bpf *skeleton, struct roles **out, struct error *err);
void roles_free(struct roles *roles); /* accepts NULL */

/* Makes no system call. */
void roles_read(struct roles *roles, uint64_t now_ns, struct roles_sample *sample);

/* The possible CPUs, and how often the group has woken one from idle up to the last reading. */
unsigned int roles_cpus(const struct roles *roles);
uint64_t roles_idle_wakeups(const struct roles *roles, unsigned int cpu);

/* The live threads that have had a wait, by tid. The list holds until the next call. */
size_t roles_list_members(struct roles *roles, const struct listed_member **members);
void roles_restart_wakeups(struct roles *roles);
void roles_count_wakeups(struct roles *roles, bool count);

/*
 * Take the probes off the scheduler's hot path, and put them back. The table misses that time.
 * Each detach must be finished, which takes an RCU grace period: tens of milliseconds.
 */
void roles_detach(struct roles *roles);
int roles_finish_detach(struct roles *roles, struct error *err);
int roles_attach(struct roles *roles, struct error *err);

struct progress *roles_progress(struct roles *roles);

/* The dispatcher, unless rules name one. */
void roles_set_dispatcher(struct roles *roles, uint32_t tid);

/* Once armed, the doorbell rings at the end of that many woken waits. */
void roles_arm_doorbell(struct roles *roles, int waits);
struct doorbell *roles_doorbell(struct roles *roles);
