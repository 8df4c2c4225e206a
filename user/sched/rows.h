/* Reads the kernel's rows into a table, and hands the retired ones back. */
#pragma once

#include "base/error.h"
#include "stats/table.h"
#include "sys/workloads.h"

struct sched_bpf;
struct rows;

/* Sizes the maps, before the object is loaded. */
void rows_configure(struct sched_bpf *skeleton, uint32_t row_count, int cpus);

int rows_new(struct sched_bpf *skeleton, struct workloads *workloads, struct rows **out,
	     struct error *err);
void rows_free(struct rows *rows); /* accepts NULL */

/* Adds what has changed since the last drain. */
int rows_drain(struct rows *rows, struct table *table, uint64_t now_ns, struct error *err);

/* Between drains, call rows_tend() when the descriptor is readable, and at the deadline. */
int rows_doorbell_fd(const struct rows *rows);
uint64_t rows_deadline(const struct rows *rows);
int rows_tend(struct rows *rows, struct table *table, uint64_t now_ns, struct error *err);

/* The most rows that live threads held at one drain. */
uint64_t rows_most_live(const struct rows *rows);

/* Keeps the table from growing with every process that has ever run. Returns whether it folded. */
int rows_bound_table(struct rows *rows, struct table *table, struct error *err);
