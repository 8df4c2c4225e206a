#include "trace/flight.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "trace/rate.h"

#define COPY_EVERY_NS (10 * NS_PER_MS)
/* Of a longer wait, a trace shows the end. */
#define LONGEST_SHOWN_NS (5 * NS_PER_S)

enum {
	/*
	 * The rest of a burst is for others, so that a process that always stalls cannot use it up.
	 */
	BURST_OF_ONE_PROCESS = 3
};

/* The trace that is being made. */
struct capture {
	FILE *out;
	char *bytes;
	size_t size;
	struct log_copy *copy;
	uint64_t realtime_ns;
	uint64_t from_ns;
	uint64_t until_ns;
	uint64_t latest_ns; /* the limit of until_ns */
	uint64_t copied_ns;
	uint32_t awaited_tid; /* of an open wait whose end it is held for */
	struct wait_mark longest;
};

struct flight {
	const struct logs *logs;
	struct flight_opts opts;
	uint64_t start_ns;
	uint64_t rate_full_at_ns;
	uint32_t last_pid;
	uint64_t last_realtime_ns;
	struct capture capture; /* all zeros between traces */
	struct recent_waits waits;
};

int flight_new(const struct logs *logs, struct workloads *workloads, const struct flight_opts *opts,
	       struct flight **out)
{
	struct flight *flight = calloc(1, sizeof(*flight));

	if (!flight)
		return -ENOMEM;
	flight->logs = logs;
	flight->opts = *opts;
	flight->start_ns = monotonic_ns();
	flight->waits.workloads = workloads;
	flight->waits.min_ns = opts->min_ns;
	*out = flight;
	return 0;
}

static void release(struct capture *capture)
{
	log_copy_free(capture->copy);
	if (capture->out)
		fclose(capture->out);
	free(capture->bytes);
	*capture = (struct capture){ 0 };
}

void flight_free(struct flight *flight)
{
	if (flight)
		release(&flight->capture);
	free(flight);
}

/* As early as is wanted, unless the probes were not live then, or the trace would be too large. */
static uint64_t choose_start(const struct flight *flight, const struct wait_mark *wait,
			     uint64_t now_ns)
{
	uint64_t back_ns =
		MIN(wait->end_ns - wait->start_ns, LONGEST_SHOWN_NS) + flight->opts.before_ns;
	uint64_t from_ns = MAX(wait->end_ns - MIN(back_ns, wait->end_ns), flight->start_ns);

	while (from_ns + NS_PER_MS < wait->end_ns &&
	       log_copy_size_since(flight->logs, from_ns) > flight->opts.max_size * 3 / 4)
		from_ns += (wait->end_ns - from_ns) / 4;
	return MIN(from_ns, now_ns);
}

static bool begin(struct flight *flight, const struct wait_mark *wait)
{
	struct capture *capture = &flight->capture;
	uint64_t now_ns = monotonic_ns();

	if (!rate_take(&flight->rate_full_at_ns, now_ns, flight->opts.period_ns,
		       wait->pid == flight->last_pid ? BURST_OF_ONE_PROCESS : FLIGHT_BURST))
		return false;
	capture->from_ns = choose_start(flight, wait, now_ns);
	capture->out = open_memstream(&capture->bytes, &capture->size);
	if (capture->out)
		capture->copy = log_copy_new(capture->out, flight->logs, flight->waits.workloads,
					     capture->from_ns);
	if (!capture->copy) {
		release(capture);
		return false;
	}
	flight->last_pid = wait->pid;
	flight->last_realtime_ns =
		MAX(realtime_at(wait->end_ns), flight->last_realtime_ns + NS_PER_MS);
	capture->realtime_ns = flight->last_realtime_ns;
	capture->latest_ns = wait->end_ns + FLIGHT_HOLD_NS + flight->opts.after_ns;
	capture->awaited_tid = wait->is_open ? wait->tid : 0;
	recent_waits_mark_ended(&flight->waits, capture->out, capture->from_ns);
	return true;
}

static const struct wait_mark *note(struct flight *flight, const struct long_wait *wait,
				    bool is_open)
{
	const struct wait_mark *mark = recent_waits_add(&flight->waits, wait, is_open);

	if (flight->capture.out && !is_open)
		mark_wait(flight->capture.out, mark, flight->capture.from_ns);
	return mark;
}

void flight_note_wait(struct flight *flight, const struct long_wait *wait, bool is_open)
{
	note(flight, wait, is_open);
}

static uint64_t trip(struct flight *flight, const struct wait_mark *mark)
{
	struct capture *capture = &flight->capture;

	if (!capture->out && !begin(flight, mark))
		return 0;
	if (!mark->is_open && !mark->is_request && mark->tid == capture->awaited_tid)
		capture->awaited_tid = 0;
	else if (mark->is_open && !capture->awaited_tid)
		capture->awaited_tid = mark->tid;
	capture->until_ns = MAX(MAX(capture->until_ns, mark->end_ns),
				MIN(mark->end_ns + flight->opts.after_ns, capture->latest_ns));
	if (mark->end_ns - mark->start_ns >= capture->longest.end_ns - capture->longest.start_ns)
		capture->longest = *mark;
	return capture->realtime_ns;
}

uint64_t flight_trip(struct flight *flight, const struct long_wait *wait, bool is_open)
{
	return trip(flight, note(flight, wait, is_open));
}

uint64_t flight_trip_request(struct flight *flight, const struct ended_request *request,
			     const struct namer *names)
{
	const struct wait_mark *mark = recent_waits_add_request(&flight->waits, request, names);

	if (mark && flight->capture.out)
		mark_wait(flight->capture.out, mark, flight->capture.from_ns);
	return mark ? trip(flight, mark) : 0;
}

void flight_note_interval(struct flight *flight, struct interval *interval)
{
	recent_waits_refresh(&flight->waits, interval);
}

static uint64_t end_of(const struct capture *capture)
{
	return capture->awaited_tid ? MAX(capture->latest_ns, capture->until_ns)
				    : capture->until_ns;
}

uint64_t flight_deadline(const struct flight *flight)
{
	const struct capture *capture = &flight->capture;

	return capture->out ? MIN(capture->copied_ns + COPY_EVERY_NS, end_of(capture))
			    : NO_DEADLINE;
}

/* An open wait may have been looked at again since it tripped the recorder. */
static void update_longest(struct flight *flight)
{
	struct wait_mark *longest = &flight->capture.longest;

	for (size_t i = 0; longest->is_open && i < flight->waits.open_count; i++)
		if (flight->waits.open[i].tid == longest->tid)
			*longest = flight->waits.open[i];
}

static int finish(struct flight *flight, struct error *err)
{
	struct capture *capture = &flight->capture;
	int result;

	update_longest(flight);
	recent_waits_mark_open(&flight->waits, capture->out, capture->from_ns);
	if (fflush(capture->out) || ferror(capture->out))
		result = error_no_memory(err);
	else
		result = flight->opts.on_trace(
			&(struct flight_trace){ capture->bytes, capture->size, capture->realtime_ns,
						&capture->longest, log_copy_totals(capture->copy) },
			flight->opts.context, err);
	release(capture);
	return result;
}

int flight_advance(struct flight *flight, bool is_last, struct error *err)
{
	struct capture *capture = &flight->capture;
	uint64_t now_ns;

	if (!capture->out)
		return 0;
	now_ns = monotonic_ns();
	if (!is_last && now_ns < flight_deadline(flight))
		return 0;
	log_copy_until(capture->copy, end_of(capture));
	capture->copied_ns = now_ns;
	if (is_last || now_ns >= end_of(capture) ||
	    (size_t)ftell(capture->out) >= flight->opts.max_size)
		return finish(flight, err);
	return 0;
}

int flight_save(struct flight *flight, FILE *out, uint64_t back_ns)
{
	uint64_t now_ns = monotonic_ns(),
		 from_ns = now_ns - MIN(back_ns, now_ns - flight->start_ns);
	struct log_copy *copy = log_copy_new(out, flight->logs, flight->waits.workloads, from_ns);

	if (!copy)
		return -ENOMEM;
	log_copy_until(copy, now_ns);
	log_copy_free(copy);
	recent_waits_mark_ended(&flight->waits, out, from_ns);
	recent_waits_mark_open(&flight->waits, out, from_ns);
	return 0;
}
