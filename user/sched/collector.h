/* The scheduler object: loads it, and hands out what it measures an interval at a time. */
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
	bool with_open_waits; /* causes always have them */
	uint64_t bucket_ns;   /* the linear buckets' width; 0 keeps none */
	uint32_t row_count;
	const struct roles_config *roles; /* NULL unless the selection is a governed group */
	const struct causes_opts *causes; /* NULL unless causes are wanted */
};

struct collector;

/* On return the probes are live. */
int collector_new(const struct collector_opts *opts, struct selector *selector,
		  struct collector **out, struct error *err);
void collector_free(struct collector *collector); /* accepts NULL */

/* Ends the interval now, and starts the next. The caller frees it. */
int collector_take_interval(struct collector *collector, bool is_last, struct interval **out,
			    struct error *err);

/* For a display of progress: this interval's waits so far. It holds until the next poll. */
struct table *collector_table_so_far(const struct collector *collector);

/*
 * Between reports the kernel's maps still need draining. Call collector_poll() at the deadline, and
 * when the descriptor or that of the causes is readable.
 */
int collector_fd(const struct collector *collector);
uint64_t collector_deadline(const struct collector *collector);
int collector_poll(struct collector *collector, struct error *err);

struct causes *collector_causes(const struct collector *collector); /* NULL without opts->causes */
struct rows *collector_rows(const struct collector *collector);
struct roles *collector_roles(const struct collector *collector); /* NULL without opts->roles */

/* Of enum kernel_field: those that this kernel does not fill, and that we do without. */
unsigned int collector_dead_fields(const struct collector *collector);
