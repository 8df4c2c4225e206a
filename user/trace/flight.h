/*
 * The flight recorder. The CPUs' logs hold the recent past, so it does nothing until a long wait
 * trips it. Then it makes a trace in memory, from before that wait until after it.
 */
#pragma once

#include "trace/recent_waits.h"
#include "trace/log_copy.h"

#define FLIGHT_BEFORE_NS (200 * NS_PER_MS)
#define FLIGHT_AFTER_NS (50 * NS_PER_MS)
/* A trace goes on for further waits, or for the end of an open one, but for no longer than this. */
#define FLIGHT_HOLD_NS NS_PER_S

enum {
	FLIGHT_BURST = 5
};

struct flight;

struct flight_trace {
	const char *bytes;
	size_t size;
	uint64_t realtime_ns;	      /* as flight_trip() gave it */
	const struct wait_mark *wait; /* the longest of those that tripped it */
	const struct log_copy_totals *totals;
};

/* All zeros will do for a caller that uses only flight_note_wait() and flight_save(). */
struct flight_opts {
	uint64_t min_ns; /* of the waits that it is given */
	uint64_t before_ns;
	uint64_t after_ns;
	uint64_t period_ns; /* after FLIGHT_BURST traces, at most one starts in this time */
	size_t max_size;    /* a trace starts later, or ends earlier, to stay near this */
	int (*on_trace)(const struct flight_trace *trace, void *context, struct error *err);
	void *context;
};

/* Call once the probes are live. */
int flight_new(const struct logs *logs, struct workloads *workloads, const struct flight_opts *opts,
	       struct flight **out);
void flight_free(struct flight *flight); /* accepts NULL; drops a trace that is not finished */

/* Remembers a wait, to mark it in the traces that cover it. */
void flight_note_wait(struct flight *flight, const struct long_wait *wait, bool is_open);

/*
 * The same, and has a trace made around it. Returns the time that the trace goes by, which no other
 * has to the millisecond; or 0 if the rate, or memory, allows none.
 */
uint64_t flight_trip(struct flight *flight, const struct long_wait *wait, bool is_open);

/* The same for a slow request. */
uint64_t flight_trip_request(struct flight *flight, const struct ended_request *request,
			     const struct namer *names);

/* Brings the open waits up to date. Optional. */
void flight_note_interval(struct flight *flight, struct interval *interval);

/* Call flight_advance() at the deadline at the latest. With `is_last`, a trace ends now. */
uint64_t flight_deadline(const struct flight *flight);
int flight_advance(struct flight *flight, bool is_last, struct error *err);

/* Writes the last `back_ns` as a trace, as far as the logs reach. Returns 0 or -ENOMEM. */
int flight_save(struct flight *flight, FILE *out, uint64_t back_ns);
