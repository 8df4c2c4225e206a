/* The scheduler object: loads it, and drains its waits into a table. */
#pragma once

#include "sched/causes.h"
#include "sched/roles.h"
#include "sched/rows.h"
#include "probe/select.h"
#include "stats/table.h"

enum {
	DEFAULT_ROW_COUNT = 16384,
	MAX_ROW_COUNT = 1 << 20,
};

struct collector_opts {
	unsigned int keys;  /* of KEY_BIT() */
	unsigned int kinds; /* of KIND_BIT() */
	bool from_waking;
	uint64_t bucket_ns; /* the linear buckets' width; 0 keeps none */
	uint32_t row_count;
	const struct roles_config *roles; /* NULL unless the selection is a governed group */
	const struct causes_opts *causes; /* NULL unless single waits are wanted */
};

struct collector;

/* On return the probes are live. */
int collector_new(const struct collector_opts *opts, struct selector *selector,
		  struct collector **out, struct error *err);
void collector_free(struct collector *collector); /* accepts NULL */

/* The collector's own table. Call table_next_interval() on it after each report. */
struct table *collector_table(const struct collector *collector);

/* Adds to the table what has happened since the last drain, and moves its end to now. */
int collector_drain(struct collector *collector, struct error *err);

/*
 * Between reports the kernel's rows still need tending. Call collector_tend() when the descriptor
 * is readable or the deadline has come; at other times it does nothing, without a system call.
 */
int collector_fd(const struct collector *collector);
uint64_t collector_deadline(const struct collector *collector);
int collector_tend(struct collector *collector, struct error *err);

struct causes *collector_causes(const struct collector *collector); /* NULL without opts->causes */
struct rows *collector_rows(const struct collector *collector);
struct roles *collector_roles(const struct collector *collector); /* NULL without opts->roles */
