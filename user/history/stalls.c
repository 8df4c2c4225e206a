#include "history/stalls.h"

#include "base/clock.h"
#include "history/files.h"
#include "trace/rate.h"
#include "lines/wait.h"

/* A pod at its quota can stall a hundred times a second, all day. */
#define LINE_PERIOD_NS NS_PER_S

enum {
	LINE_BURST = 200,
	MAX_HELD_LINES = 64,
};

struct allowance {
	uint64_t workload; /* a hash of its name */
	uint64_t full_at_ns;
	uint64_t longest_ns; /* with a line, in this period */
};

struct stall_lines {
	const struct namer *names;
	struct rations *rations;
	struct hash_map allowances;
	uint64_t left_out;
	struct held_line {
		char *text; /* NULL for a free place */
		uint32_t kernel_tid;
		uint64_t seen_ns;
	} held[MAX_HELD_LINES];
};

struct stall_lines *stall_lines_new(const struct namer *names, struct rations *rations)
{
	struct stall_lines *lines = malloc(sizeof(*lines));

	if (lines)
		*lines = (struct stall_lines){ .names = names,
					       .rations = rations,
					       .allowances =
						       HASH_MAP_OF(struct allowance, workload) };
	return lines;
}

static void drop(struct held_line *held)
{
	free(held->text);
	*held = (struct held_line){ 0 };
}

void stall_lines_free(struct stall_lines *lines)
{
	if (!lines)
		return;
	for (size_t i = 0; i < MAX_HELD_LINES; i++)
		drop(&lines->held[i]);
	hash_map_release(&lines->allowances);
	free(lines);
}

void process_names_json(struct json *json, const struct identity *who, const struct namer *names)
{
	struct workload workload = workload_of(names, who);
	const char *path = cgroup_of(names, who->cgroup);

	json_name(json, "process", who->process, COMM_SIZE);
	json_string(json, "unit", workload.unit);
	json_string(json, "namespace", workload.namespace);
	json_string(json, "pod", workload.pod);
	json_string(json, "container", workload.container);
	json_string(json, "cgroup", *path == '/' ? path : "");
}

struct ration *ration_of(struct rations *rations, enum line_group group, const struct identity *who,
			 const struct namer *names)
{
	struct workload workload = workload_of(names, who);

	return &rations->items[group][workload_is_service(&workload, who->process)];
}

static void write_line(FILE *out, const struct stall_lines *lines, const struct long_wait *wait,
		       bool is_open, uint64_t trace_ns)
{
	const struct namer *names = lines->names;
	const struct identity *who = &wait->event->who;
	const struct named_wait named = { wait, NULL, realtime_at(wait->event->end_ns),
					  HOLDERS_STORED };
	long start = ftell(out);
	struct json json = long_wait_begin_json(out, &named, names);

	process_names_json(&json, who, names);
	if (trace_ns)
		json_string(&json, "trace", history_name_at(trace_ns, TRACE_SUFFIX).text);
	else
		json_null(&json, "trace");
	if (is_open)
		json_bool(&json, "open", true);
	json_end_line(&json);
	ration_charge(ration_of(lines->rations, LINES_OF_STALLS, who, names), ftell(out) - start,
		      wait->event->end_ns);
}

/* With no place left, the wait is still in its workload's findings. */
static int hold(struct stall_lines *lines, const struct long_wait *wait, uint64_t trace_ns)
{
	struct held_line *held = lines->held;
	size_t size;
	FILE *out;

	while (held < lines->held + MAX_HELD_LINES && held->text)
		held++;
	if (held == lines->held + MAX_HELD_LINES)
		return 0;
	out = open_memstream(&held->text, &size);
	if (!out)
		return -ENOMEM;
	held->kernel_tid = wait->event->who.kernel_tid;
	held->seen_ns = wait->event->end_ns;
	write_line(out, lines, wait, true, trace_ns);
	return fclose(out) ? -ENOMEM : 0;
}

static struct allowance *allowance_of(struct stall_lines *lines, const struct identity *who)
{
	const char *name = workload_of(lines->names, who).name;

	return hash_map_find_or_add(&lines->allowances,
				    &(uint64_t){ hash_bytes(name, strlen(name)) });
}

int stall_lines_add(struct stall_lines *lines, FILE *out, const struct long_wait *wait,
		    bool is_open, uint64_t trace_ns)
{
	const struct wait_event *event = wait->event;
	uint64_t ns = event->end_ns - event->start_ns;
	struct allowance *allowance;

	for (size_t i = 0; i < MAX_HELD_LINES; i++)
		if (lines->held[i].kernel_tid == event->who.kernel_tid)
			drop(&lines->held[i]);
	if (!ration_allows(ration_of(lines->rations, LINES_OF_STALLS, &event->who, lines->names),
			   event->end_ns)) {
		lines->left_out += !is_open;
		return 0;
	}
	if (is_open)
		return hold(lines, wait, trace_ns);
	allowance = allowance_of(lines, &event->who);
	if (!allowance)
		return -ENOMEM;
	if (!rate_take(&allowance->full_at_ns, event->end_ns, LINE_PERIOD_NS, LINE_BURST) &&
	    ns < 2 * allowance->longest_ns) {
		lines->left_out++;
		return 0;
	}
	allowance->longest_ns = MAX(allowance->longest_ns, ns);
	write_line(out, lines, wait, false, trace_ns);
	return 0;
}

void stall_lines_write_open(struct stall_lines *lines, FILE *out, uint64_t seen_before_ns)
{
	for (size_t i = 0; i < MAX_HELD_LINES; i++) {
		if (!lines->held[i].text || lines->held[i].seen_ns >= seen_before_ns)
			continue;
		fputs(lines->held[i].text, out);
		drop(&lines->held[i]);
	}
}

static bool is_full_again(void *item, void *now_ns)
{
	struct allowance *allowance = item;

	allowance->longest_ns = 0;
	return allowance->full_at_ns <= *(uint64_t *)now_ns;
}

uint64_t stall_lines_end_period(struct stall_lines *lines)
{
	uint64_t left_out = lines->left_out;

	hash_map_remove_if(&lines->allowances, is_full_again, &(uint64_t){ monotonic_ns() });
	lines->left_out = 0;
	return left_out;
}
