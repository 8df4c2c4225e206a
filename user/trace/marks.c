#include "trace/marks.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/packet.h"

enum {
	TRACK_WAITS = 1,
	TRACK_LOSSES,
	CULPRIT_FIELDS = 4,
	MAX_ARGUMENTS = 8 + MARK_MAX_CAUSES + MARK_MAX_CULPRITS * (1 + CULPRIT_FIELDS),
	TEXT_SIZE = 512,
};

/* Room for an event's arguments. The items of a list are taken one after the other. */
struct arguments {
	size_t count;
	Perfetto__Argument *list[MAX_ARGUMENTS];
	Perfetto__Argument values[MAX_ARGUMENTS];
	char texts[MAX_ARGUMENTS][TEXT_SIZE];
};

static Perfetto__Argument *add(struct arguments *args, const char *name)
{
	Perfetto__Argument *argument = &args->values[args->count];

	perfetto__argument__init(argument);
	argument->name = (char *)name;
	args->list[args->count++] = argument;
	return argument;
}

static void add_number(struct arguments *args, const char *name, uint64_t value)
{
	Perfetto__Argument *argument = add(args, name);

	argument->has_uint_value = true;
	argument->uint_value = value;
}

static void add_text(struct arguments *args, const char *name, const char *text, size_t max)
{
	char *escaped = text_escape(args->texts[args->count], TEXT_SIZE, text, max);

	add(args, name)->string_value = escaped;
}

static void add_causes(struct arguments *args, Perfetto__Argument *parent,
		       const struct wait_mark *wait)
{
	parent->dict_entries = &args->list[args->count];
	parent->n_dict_entries = wait->cause_count;
	for (size_t i = 0; i < wait->cause_count; i++)
		add_number(args, wait->causes[i].name, wait->causes[i].ns);
}

static void add_culprits(struct arguments *args, Perfetto__Argument *parent,
			 const struct wait_mark *wait)
{
	parent->array_values = &args->list[args->count];
	parent->n_array_values = wait->culprit_count;
	for (size_t i = 0; i < wait->culprit_count; i++)
		add(args, NULL);
	for (size_t i = 0; i < wait->culprit_count; i++) {
		const struct mark_culprit *culprit = &wait->culprits[i];

		parent->array_values[i]->dict_entries = &args->list[args->count];
		parent->array_values[i]->n_dict_entries = CULPRIT_FIELDS;
		add_text(args, "comm", culprit->comm, COMM_SIZE);
		add_number(args, "pid", culprit->pid);
		add_text(args, "workload", culprit->workload, WHOLE_STRING);
		add_number(args, "ns", culprit->ns);
	}
}

/* Returns how many arguments are at the top level. Perfetto takes an empty list for an error. */
static size_t describe_wait(struct arguments *args, const struct wait_mark *wait)
{
	Perfetto__Argument *causes, *culprits;
	size_t count;

	args->count = 0;
	add_number(args, wait->is_request ? "latency_ns" : "wait_ns",
		   wait->end_ns - wait->start_ns);
	if (wait->is_request) {
		add_text(args, "comm", wait->comm, COMM_SIZE);
		add_number(args, "tid", wait->tid);
	}
	if (*wait->detail)
		add_text(args, "detail", wait->detail, sizeof(wait->detail));
	if (wait->is_open)
		add_number(args, "open", 1);
	causes = wait->cause_count ? add(args, wait->is_request ? "part_ns" : "cause_ns") : NULL;
	culprits = wait->culprit_count ? add(args, "behind") : NULL;
	count = args->count;
	if (causes)
		add_causes(args, causes, wait);
	if (culprits)
		add_culprits(args, culprits, wait);
	return count;
}

/* A track may be described again, which spares a table of those that have been. */
static void write_track(FILE *out, uint64_t time_ns, uint64_t uuid, const char *name,
			Perfetto__ThreadDescriptor *thread)
{
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;

	track.uuid = uuid;
	track.name = (char *)name;
	track.thread = thread;
	packet.track_descriptor = &track;
	packet_write(out, &packet, time_ns);
}

static void write_event(FILE *out, uint64_t time_ns, uint64_t track,
			Perfetto__TrackEvent__Type type, const char *name,
			Perfetto__Argument **arguments, size_t argument_count)
{
	Perfetto__Packet packet = PERFETTO__PACKET__INIT;
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;

	event.type = type;
	event.track_uuid = track;
	event.name = (char *)name;
	event.debug_annotations = arguments;
	event.n_debug_annotations = argument_count;
	packet.track_event = &event;
	packet_write(out, &packet, time_ns);
}

struct wait_words mark_words(const struct wait_mark *wait)
{
	char comm[ESCAPED_SIZE(COMM_SIZE)];
	struct wait_words words;
	size_t length = snprintf(words.text, sizeof(words.text), "%s (%u) %s %s: %s",
				 text_escape(comm, sizeof(comm), wait->comm, COMM_SIZE), wait->tid,
				 wait->is_request ? "answered a request after"
				 : wait->is_open  ? "still waits after"
						  : "waited",
				 format_duration(wait->end_ns - wait->start_ns).text, wait->cause);

	if (wait->culprit_count && (wait->is_request || !strcmp(wait->cause, "contention")))
		snprintf(words.text + length, sizeof(words.text) - length, ", behind %s (%u)",
			 text_escape(comm, sizeof(comm), wait->culprits[0].comm, COMM_SIZE),
			 wait->culprits[0].pid);
	return words;
}

void mark_wait(FILE *out, const struct wait_mark *wait, uint64_t trace_start_ns)
{
	Perfetto__ThreadDescriptor thread = PERFETTO__THREAD_DESCRIPTOR__INIT;
	uint64_t track = (uint64_t)wait->pid << 32 | wait->tid;
	uint64_t from_ns = MAX(wait->start_ns, trace_start_ns);
	struct arguments args;
	size_t count = describe_wait(&args, wait);
	char name[32];

	if (wait->end_ns <= from_ns)
		return;
	thread.pid = (int32_t)wait->pid;
	thread.tid = (int32_t)wait->tid;
	/* Requests overlap, so each has a track. Perfetto shows those of one name together. */
	if (wait->is_request)
		track = UINT64_C(1) << 63 | (wait->start_ns * 31 + wait->end_ns);
	write_track(out, from_ns, track, wait->is_request ? "Slow requests" : NULL,
		    wait->is_request ? NULL : &thread);
	snprintf(name, sizeof(name), "%s: %s", wait->is_request ? "request" : "wait", wait->cause);
	write_event(out, from_ns, track, PERFETTO__TRACK_EVENT__TYPE__BEGIN, name, args.list,
		    count);
	write_event(out, wait->end_ns, track, PERFETTO__TRACK_EVENT__TYPE__END, NULL, NULL, 0);
	if (!wait->is_listed)
		return;
	write_track(out, from_ns, TRACK_WAITS, "Long waits", NULL);
	write_event(out, from_ns, TRACK_WAITS, PERFETTO__TRACK_EVENT__TYPE__INSTANT,
		    mark_words(wait).text, NULL, 0);
}

void mark_loss(FILE *out, uint32_t cpu, uint64_t time_ns, const char *what, uint64_t count)
{
	char name[TEXT_SIZE];

	if (count)
		snprintf(name, sizeof(name), "lost: %" PRIu64 " %s on CPU %u", count, what, cpu);
	else
		snprintf(name, sizeof(name), "lost: %s on CPU %u", what, cpu);
	write_track(out, time_ns, TRACK_LOSSES, "Lost events", NULL);
	write_event(out, time_ns, TRACK_LOSSES, PERFETTO__TRACK_EVENT__TYPE__INSTANT, name, NULL,
		    0);
}
