#include "lines/wait.h"

#include <inttypes.h>

#include "symbols/frames.h"
#include "sys/interrupts.h"
#include "base/timestamp.h"
#include "lines/keys.h"
#include "stats/print.h"
#include "lines/blame.h"

enum {
	WAIT_VERSION = 1,
	HOLDERS_IN_A_LINE = 3,
};

void long_wait_print_heading(FILE *out, bool previous)
{
	fprintf(out, "%-12s %-16s %7s %9s ", "TIME", "COMM", "TID", "LAT(us)");
	if (previous)
		fprintf(out, "%-16s %8s ", "PREV COMM", "PREV TID");
	fprintf(out, "%3s %-10s %-24s %s\n", "CPU", "CAUSE", "WAKER", "BEHIND");
}

static void print_behind(FILE *out, const struct blame *blame)
{
	struct holder **holders = blame_sorted(blame);
	size_t count = blame->holders.count;
	bool by_interrupts = blame_cause(blame) == CAUSE_INTERRUPTS;

	if (by_interrupts) {
		fputs(" <", out);
		text_print(out, interrupt_name(blame->sources.items[0].source).text, WHOLE_STRING,
			   0);
		fprintf(out, "> %s", format_duration(blame->sources.items[0].ns).text);
	}
	for (size_t i = 0; i < MIN(count, HOLDERS_IN_A_LINE); i++) {
		fputs(i || by_interrupts ? ", " : " ", out);
		text_print(out, holders[i]->key.comm, COMM_SIZE, 0);
		fprintf(out, "[%u] %s", holders[i]->key.pid, format_duration(holders[i]->ns).text);
	}
	if (count > HOLDERS_IN_A_LINE)
		fprintf(out, ", %zu more", count - HOLDERS_IN_A_LINE);
	fputs(count || by_interrupts ? "\n" : " -\n", out);
}

void long_wait_print(FILE *out, const struct named_wait *named, bool previous)
{
	const struct wait_event *event = named->wait->event;

	time_of_day_print(out, named->realtime_ns, true);
	fputc(' ', out);
	text_print(out, event->who.comm, COMM_SIZE, COMM_SIZE);
	fprintf(out, " %7u %9" PRIu64 " ", event->who.tid,
		(uint64_t)(event->end_ns - event->start_ns) / NS_PER_US);
	if (previous) {
		text_print(out, event->previous_comm, COMM_SIZE, COMM_SIZE);
		fprintf(out, " %8u ", event->previous_tid);
	}
	fprintf(out, "%3u %-10s ", event->cpu, cause_names[blame_cause(named->wait->blame)]);
	if (event->kind == WAIT_PREEMPTED)
		fprintf(out, "%-24s", "<preempted>");
	else
		waker_print(out, &event->waker, 24);
	print_behind(out, named->wait->blame);
	if (named->stack)
		frames_print(out, named->stack, 8);
}

static void sources_json(struct json *json, const struct sources *sources)
{
	json_begin_array(json, "sources");
	for (size_t i = 0; i < MAX_SOURCES && sources->items[i].ns; i++)
		json_string(json, NULL, interrupt_name(sources->items[i].source).text);
	json_end_array(json);
}

struct json long_wait_begin_json(FILE *out, const struct named_wait *named,
				 const struct namer *names)
{
	struct json json = json_begin_line(out, "wait", WAIT_VERSION);
	const struct wait_event *event = named->wait->event;
	const struct blame *blame = named->wait->blame;

	json_time(&json, "time", named->realtime_ns);
	json_name(&json, "comm", event->who.comm, COMM_SIZE);
	json_uint(&json, "pid", event->who.pid);
	json_uint(&json, "tid", event->who.tid);
	json_string(&json, "workload", workload_of(names, &event->who).name);
	json_uint(&json, "cpu", event->cpu);
	json_string(&json, "kind", kind_names[event->kind]);
	json_uint(&json, "wait_ns", event->end_ns - event->start_ns);
	json_uint(&json, "end_ns", event->end_ns);
	waker_json(&json, &event->waker);
	json_string(&json, "cause", cause_names[blame_cause(blame)]);
	causes_json(&json, blame);
	holders_json(&json, blame, named->most_holders, names);
	if (blame->ns[CAUSE_INTERRUPTS])
		sources_json(&json, &blame->sources);
	json_begin_object(&json, "previous");
	json_name(&json, "comm", event->previous_comm, COMM_SIZE);
	json_uint(&json, "tid", event->previous_tid);
	json_end_object(&json);
	if (named->stack)
		frames_json(&json, "stack", named->stack);
	return json;
}
