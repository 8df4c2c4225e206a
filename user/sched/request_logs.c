#include "sched/request_logs.h"

#include <errno.h>

#include "probe/mapped.h"

/* Without sockets for this long, nobody needs threads' tracks. */
#define QUIET_NS (30 * NS_PER_S)

enum {
	/* Beyond this, only processes that answer requests keep their tracks. */
	MOST_ABSENCES_PER_S = 400000,
	FEWEST_TO_THIN = 8192,
};

int request_logs_open(struct request_logs *reader, const struct logs *logs, uint64_t now_ns)
{
	*reader = (struct request_logs){ logs, calloc(logs->cpu_count, sizeof(*reader->readers)),
					 calloc(logs->cpu_count, sizeof(struct log_reader *)),
					 .read_ns = now_ns };
	if (!reader->readers || !reader->heap)
		return -ENOMEM;
	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++)
		reader->readers[cpu].cpu = cpu;
	return 0;
}

void request_logs_release(struct request_logs *reader)
{
	free(reader->readers);
	free(reader->heap);
}

static bool is_thinned_out(struct tracks *tracks, const struct absence *absence)
{
	struct track *track = tracks_find(tracks, absence->kernel_tid);

	if (track && track->process->replied_ns)
		return false;
	if (track)
		track->known_ns = MAX(track->known_ns, absence->back_ns);
	tracks->thinned_ns = MAX(tracks->thinned_ns, absence->back_ns);
	return true;
}

static int read_absences(struct request_logs *reader, struct tracks *tracks, uint64_t now_ns)
{
	const struct logs *logs = reader->logs;
	uint64_t count = 0;
	bool thins;

	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++)
		count += log_span(logs, LOG_ABSENCES, cpu).end - reader->readers[cpu].absence;
	thins = count > FEWEST_TO_THIN &&
		count * NS_PER_S > MOST_ABSENCES_PER_S * (now_ns - reader->read_ns);
	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++) {
		struct log_span span = log_span(logs, LOG_ABSENCES, cpu);
		uint64_t *number = &reader->readers[cpu].absence, first = MAX(*number, span.first);

		if (*number < span.first)
			tracks->known_ns =
				MAX(tracks->known_ns, absence_at(logs, cpu, first)->back_ns);
		for (*number = first; *number < span.end; ++*number) {
			const struct absence *absence = absence_at(logs, cpu, *number);

			if (!(thins && is_thinned_out(tracks, absence)) &&
			    tracks_add_absence(tracks, absence))
				return -ENOMEM;
		}
		if (log_span(logs, LOG_ABSENCES, cpu).end > first + logs->lengths[LOG_ABSENCES])
			tracks->known_ns = now_ns;
	}
	tracks_sort(tracks);
	reader->read_ns = now_ns;
	return 0;
}

/* NULL if it has none, or none yet, from before `now_ns`. */
static const struct socket_event *next_event(const struct logs *logs,
					     const struct log_reader *reader, uint64_t now_ns)
{
	const struct socket_event *event = socket_event_at(logs, reader->cpu, reader->event);

	return reader->event < reader->event_end &&
			       load_acquire(event->number) == (uint32_t)(reader->event + 1) &&
			       event->time_ns <= now_ns
		       ? event
		       : NULL;
}

static uint64_t next_ns(const struct logs *logs, const struct log_reader *reader)
{
	return socket_event_at(logs, reader->cpu, reader->event)->time_ns;
}

static void sift_down(struct request_logs *reader, size_t at, size_t count)
{
	struct log_reader **heap = reader->heap, *moved = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && next_ns(reader->logs, heap[child + 1]) <
						      next_ns(reader->logs, heap[child]);
		if (next_ns(reader->logs, moved) <= next_ns(reader->logs, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static int read_events(struct request_logs *reader, struct traffic *traffic, uint64_t now_ns)
{
	const struct logs *logs = reader->logs;
	size_t count = 0;

	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++)
		if (next_event(logs, &reader->readers[cpu], now_ns))
			reader->heap[count++] = &reader->readers[cpu];
	for (size_t at = count / 2; at; at--)
		sift_down(reader, at - 1, count);
	while (count) {
		struct log_reader *first = reader->heap[0];
		struct socket_event event = *socket_event_at(logs, first->cpu, first->event++);

		if (connections_take(&traffic->connections, &event))
			return -ENOMEM;
		if (!next_event(logs, first, now_ns))
			reader->heap[0] = reader->heap[--count];
		sift_down(reader, 0, count);
	}
	return 0;
}

uint64_t request_logs_events(const struct request_logs *reader)
{
	uint64_t count = 0;

	for (uint32_t cpu = 0; cpu < reader->logs->cpu_count; cpu++)
		count += log_span(reader->logs, LOG_SOCKETS, cpu).end;
	return count;
}

bool request_logs_can_wait(const struct request_logs *reader)
{
	const struct logs *logs = reader->logs;

	for (const struct log_reader *at = reader->readers; at < reader->readers + logs->cpu_count;
	     at++)
		if (log_span(logs, LOG_SOCKETS, at->cpu).end - at->event >
			    logs->lengths[LOG_SOCKETS] / 2 ||
		    log_span(logs, LOG_ABSENCES, at->cpu).end - at->absence >
			    logs->lengths[LOG_ABSENCES] / 2)
			return false;
	return true;
}

/* Returns whether any was overwritten. */
static bool find_events(struct request_logs *reader, uint64_t *count)
{
	bool has_lost = false;

	for (uint32_t cpu = 0; cpu < reader->logs->cpu_count; cpu++) {
		struct log_span span = log_span(reader->logs, LOG_SOCKETS, cpu);

		*count += span.end - reader->readers[cpu].event_end;
		reader->readers[cpu].event_end = span.end;
		has_lost |= reader->readers[cpu].event < span.first;
	}
	return has_lost;
}

static int skip_lost_time(struct traffic *traffic, struct time_span lost)
{
	/* In a pause, which is counted already, they were late replies. */
	if (traffic->tracks.unwatched.end_ns == UINT64_MAX) {
		traffic->interval->lost_requests++;
		return 0;
	}
	traffic->interval->unseen_ns += span_length(lost);
	if (connections_pause(&traffic->connections, lost.start_ns))
		return -ENOMEM;
	connections_resume(&traffic->connections, lost.end_ns);
	return 0;
}

/* The events are counted first, so that every absence before one of them is in its log. */
int request_logs_read(struct request_logs *reader, struct traffic *traffic, uint64_t now_ns)
{
	uint64_t events = 0;

	if (find_events(reader, &events)) {
		for (uint32_t cpu = 0; cpu < reader->logs->cpu_count; cpu++)
			reader->readers[cpu].event = reader->readers[cpu].event_end;
		if (skip_lost_time(
			    traffic,
			    (struct time_span){ MAX(reader->event_ns, reader->read_ns), now_ns }))
			return -ENOMEM;
	}
	if (events)
		reader->event_ns = now_ns;
	if (!reader->event_ns || now_ns > reader->event_ns + QUIET_NS)
		return 0;
	return read_absences(reader, &traffic->tracks, now_ns)
		       ? -ENOMEM
		       : read_events(reader, traffic, now_ns);
}
