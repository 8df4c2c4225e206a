/* The waits of a governed group by role, read from memory. */
#pragma once

#include <stdint.h>

#include "collect/mapped.h"
#include "roles_abi.h"

struct sched_bpf;
struct roles;

/* What happened since the last reading. */
struct roles_sample {
	uint32_t histograms[GROUP_ROLES][LINEAR_BUCKETS]; /* woken waits, from sched_waking */
	uint64_t woken;					  /* their sum */
	uint64_t preempted_ns[GROUP_ROLES];
	uint64_t outsiders_ns; /* that other threads waited while the group held their CPU */
	/* Runnable now. One that has run since before the attach counts from its next switch. */
	uint32_t awake_workers;
};

/* Before the object is loaded. `config` is NULL if nothing is governed. */
void roles_configure(struct sched_bpf *skeleton, const struct roles_config *config, int cpus);

int roles_new(struct sched_bpf *skeleton, struct roles **out, struct error *err);
void roles_free(struct roles *roles); /* accepts NULL */

/* Makes no system call. */
void roles_read(struct roles *roles, struct roles_sample *sample);

/* The dispatcher, unless rules name one. */
void roles_set_dispatcher(struct roles *roles, uint32_t tid);

/* While armed, it rings at the end of the group's next woken wait. */
struct bell *roles_bell(struct roles *roles);
