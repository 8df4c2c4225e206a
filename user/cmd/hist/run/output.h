/* Reads the tables of a running `hist` and prints them. */
#pragma once

#include "cli/session.h"
#include "cmd/hist/run/engine.h"

/* The events of --show. With none, all that have triggers are printed. */
struct shown_events {
	const char *names[SET_MAX_EVENTS];
	unsigned int count;
};

struct hist_output {
	struct session *session;
	struct trigger_set *set;
	struct engine *engine;
	const struct shown_events *shown;
	const struct kernel_symbols *symbols; /* the engine's, once a table has needed them */
	uint64_t start_ns, interval_start_ns;
};

/* A report: with -i, what was counted since the last one. */
int hist_output_report(struct hist_output *output, struct error *err);

/* All that one event has counted, as `cat hist` prints it. */
int hist_output_event(struct hist_output *output, const struct event *event, struct error *err);
