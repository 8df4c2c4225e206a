/* The `why` and `wait` lines of why, slow and a history, and a history's own lines. */
#include <stdio.h>

#include "cmd/report/reading.h"

#define MAX_FINDING_BYTES 1000

/* One `why` line, while its lists are read. */
struct answer {
	struct causes *causes;
	struct waiter *waiter;
	json_object *head;
	uint32_t contention;
	uint64_t behind_ns;
};

/* Lines from before there were workloads have only the thread's name. */
static uint32_t read_workload(struct names *names, json_object *object)
{
	const char *workload = member_text(object, "workload");

	return read_name(names, *workload ? workload : member_text(object, "comm"));
}

/* A line has its keys, if it was made with any, and otherwise only its subject. */
static uint32_t read_waiter(struct names *names, json_object *head)
{
	char name[JSON_MAX_NAME_BYTES] = "", text[JSON_MAX_NAME_BYTES];

	if (*member_text(head, "workload") &&
	    !strcmp(member_text(head, "workload"), member_text(head, "subject")))
		return read_workload(names, head);
	for (size_t i = 0; i < KEY_FIELDS; i++) {
		json_object *value = json_object_object_get(head, key_names[i]);
		const char *piece = value ? key_value_text(text, value, false) : "";
		size_t used = strlen(name);

		if (*piece)
			snprintf(name + used, sizeof(name) - used, "%s%s%s%.1000s", used ? " " : "",
				 json_object_is_type(value, json_type_int) ? key_names[i] : "",
				 json_object_is_type(value, json_type_int) ? " " : "", piece);
	}
	if (!*name && !*member_text(head, "subject"))
		return names_add(names, "(all threads)");
	return read_name(names, *name ? name : member_text(head, "subject"));
}

static int read_holder(json_object *holder, void *context, struct error *err)
{
	struct answer *answer = context;
	struct share_key key = {
		.waiter = answer->waiter->name,
		.cause = answer->contention,
		.culprit = read_workload(&answer->causes->names, holder),
		.is_own = json_object_get_boolean(member(holder, "own", json_type_boolean)),
	};
	uint64_t ns;

	if (read_number(holder, "ns", &ns, err))
		return -EINVAL;
	answer->behind_ns += ns;
	return causes_add_share(answer->causes, key, ns) ? error_no_memory(err) : 0;
}

/* After the holders: what they leave of the contention has no culprit. */
static int read_causes(struct answer *answer, json_object *times, struct error *err)
{
	json_object_object_foreach(times, name, value)
	{
		struct share_key key = { .waiter = answer->waiter->name,
					 .cause = read_name(&answer->causes->names, name) };
		uint64_t ns;

		if (!as_number(value, &ns))
			return bad_member("cause_ns", "a time for each cause", err);
		if (key.cause == answer->contention)
			ns -= MIN(ns, answer->behind_ns);
		if (causes_add_share(answer->causes, key, ns))
			return error_no_memory(err);
	}
	return 0;
}

static int add_part(struct answer *answer, const char *name, uint64_t ns)
{
	return waiter_add_part(answer->waiter, read_name(&answer->causes->names, name), ns);
}

/* Older lines have no `time_ns`, and say nothing of the time that was spent blocked. */
static int read_parts(struct answer *answer)
{
	json_object *times = member(answer->head, "time_ns", json_type_object);
	json_object *blocked = member(answer->head, "blocked_ns", json_type_object);
	int result = add_part(answer, "running",
			      times ? member_number(times, "running")
				    : member_number(answer->head, "run_ns"));

	if (!result)
		result = add_part(answer, "waiting",
				  times ? member_number(times, "waiting")
					: member_number(answer->head, "sum_ns"));
	if (result || !blocked)
		return result;
	json_object_object_foreach(blocked, name, value)
	{
		uint64_t ns;

		if (as_number(value, &ns) && add_part(answer, name, ns))
			return -ENOMEM;
	}
	return 0;
}

struct culprit_list {
	struct names *names;
	struct page_stall *stall;
};

/* They come longest first, and several may be of one workload. */
static int read_culprit(json_object *holder, void *context, struct error *err)
{
	struct culprit_list *list = context;
	struct named_time *culprits = list->stall->culprits;
	uint32_t name = read_workload(list->names, holder);
	size_t at = 0;

	(void)err;
	while (at < STALL_CULPRITS && culprits[at].name && culprits[at].name != name)
		at++;
	if (at < STALL_CULPRITS)
		culprits[at] =
			(struct named_time){ name, culprits[at].ns + member_number(holder, "ns") };
	return 0;
}

/* A finding of stalls, or of a thread that starves, tells of the longest such wait. */
static int read_longest_wait(struct causes *causes, json_object *finding, uint32_t waiter,
			     bool is_open, struct error *err)
{
	json_object *behind = member(finding, "behind", json_type_array);
	struct page_stall stall = {
		.end_ns = causes->report.end_ns,
		.ns = member_number(finding, "longest_ns"),
		.waiter = waiter,
		.cause = read_name(&causes->names, member_text(finding, "cause")),
		.is_open = is_open,
		.from_finding = true,
	};

	if (!stall.ns)
		return 0;
	if (!is_open && read_time(finding, &stall.end_ns, err))
		return -EINVAL;
	for (size_t i = 0; behind && i < json_object_array_length(behind); i++)
		read_culprit(json_object_array_get_idx(behind, i),
			     &(struct culprit_list){ &causes->names, &stall }, err);
	return causes_add_stall(causes, &stall) ? error_no_memory(err) : 0;
}

/* In a line about the whole machine, each finding names its workload. */
static int read_finding(json_object *finding, void *context, struct error *err)
{
	struct answer *answer = context;
	struct causes *causes = answer->causes;
	uint32_t workload = read_name(&causes->names, member_text(finding, "workload"));
	struct waiter *waiter = workload ? causes_waiter(causes, workload) : answer->waiter;
	const char *kind = member_text(finding, "kind");
	bool is_starved = !strcmp(kind, "starved");
	char text[JSON_MAX_NAME_BYTES];

	if (!*kind)
		return bad_member("kind", "a string, in a finding", err);
	unescape(text, member_text(finding, "text"))[MAX_FINDING_BYTES] = '\0';
	if (!waiter || waiter_add_finding(waiter, read_name(&causes->names, kind),
					  member_number(finding, "ns"), causes->report, text))
		return error_no_memory(err);
	if (!is_starved && strcmp(kind, "stall") != 0)
		return 0;
	return read_longest_wait(causes, finding, waiter->name, is_starved, err);
}

static int begin_report(struct reading *reading, struct error *err)
{
	struct causes *causes = &reading->run->causes;
	struct time_span span;
	int result = read_report_span(reading, &span, err);

	if (result)
		return result;
	result = causes_begin_report(causes, span);
	if (result < 0)
		return refuse_report(result, err);
	/* Each line of a report repeats these. */
	if (result) {
		causes->dropped += member_number(reading->line.head, "dropped");
		causes->lost_stalls += member_number(reading->line.head, "lost");
	}
	return 0;
}

static void add_figures(struct waiter *waiter, json_object *head)
{
	waiter->reports++;
	waiter->count += member_number(head, "count");
	waiter->worst_p99_ns = MAX(waiter->worst_p99_ns, member_number(head, "p99_ns"));
	waiter->max_ns = MAX(waiter->max_ns, member_number(head, "max_ns"));
}

int why_read(struct reading *reading, struct error *err)
{
	struct causes *causes = &reading->run->causes;
	struct answer answer = { .causes = causes,
				 .head = reading->line.head,
				 .contention = names_add(&causes->names, "contention") };
	json_object *times = member(answer.head, "cause_ns", json_type_object);
	int result;

	if (!times)
		return bad_member("cause_ns", "a time for each cause", err);
	result = begin_report(reading, err);
	if (result)
		return result;
	answer.waiter = causes_waiter(causes, read_waiter(&causes->names, answer.head));
	if (!answer.waiter || read_parts(&answer))
		return error_no_memory(err);
	add_figures(answer.waiter, answer.head);
	result = json_line_each(&reading->line, "behind", read_holder, &answer, err);
	if (!result)
		result = read_causes(&answer, times, err);
	causes->has_findings |= member(answer.head, "findings", json_type_array) != NULL;
	return result ? result
		      : json_line_each(&reading->line, "findings", read_finding, &answer, err);
}

int wait_read(struct reading *reading, struct error *err)
{
	struct causes *causes = &reading->run->causes;
	struct names *names = &causes->names;
	json_object *head = reading->line.head;
	struct page_stall stall = {
		.waiter = read_workload(names, head),
		.thread = read_name(names, member_text(head, "comm")),
		.tid = (uint32_t)member_number(head, "tid"),
		.cause = read_name(names, member_text(head, "cause")),
		.trace = read_name(names, member_text(head, "trace")),
		.is_open = json_object_get_boolean(member(head, "open", json_type_boolean)),
	};
	int result = read_time(head, &stall.end_ns, err);

	if (!result)
		result = read_number(head, "wait_ns", &stall.ns, err);
	if (!result)
		result = json_line_each(&reading->line, "behind", read_culprit,
					&(struct culprit_list){ names, &stall }, err);
	if (!result && causes_add_stall(causes, &stall))
		return error_no_memory(err);
	return result;
}

int history_period_read(struct reading *reading, struct error *err)
{
	reading->run->causes.is_history = true;
	return begin_report(reading, err);
}
