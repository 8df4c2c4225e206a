#include "why/print.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "symbols/frames.h"
#include "watch/waits.h"

enum {
	WAIT_VERSION = 1,
	WHY_VERSION = 1,
	HOLDERS_IN_A_LINE = 3,
	HOLDERS_ON_A_SCREEN = 5,
};

static const char *path_of(const struct cgroup_namer *cgroups, const struct holder *holder)
{
	return cgroups->name(cgroups->context, holder->key.cgroup);
}

void long_wait_print_heading(FILE *out, bool previous)
{
	fprintf(out, "%-12s %-16s %7s %9s ", "TIME", "COMM", "TID", "LAT(us)");
	if (previous)
		fprintf(out, "%-16s %8s ", "PREV COMM", "PREV TID");
	fprintf(out, "%3s %-10s %-24s %s\n", "CPU", "CAUSE", "WAKER", "BEHIND");
}

void long_wait_print(FILE *out, const struct long_wait *wait, bool previous)
{
	const struct wait_event *event = wait->event;
	struct holder **holders = blame_sorted(wait->blame);
	size_t count = wait->blame->holders.count;

	time_of_day_print(out, wait->realtime_ns, true);
	fputc(' ', out);
	text_print(out, event->comm, COMM_SIZE, COMM_SIZE);
	fprintf(out, " %7u %9" PRIu64 " ", event->tid,
		(uint64_t)(event->end_ns - event->start_ns) / NS_PER_US);
	if (previous) {
		text_print(out, event->previous_comm, COMM_SIZE, COMM_SIZE);
		fprintf(out, " %8u ", event->previous_tid);
	}
	fprintf(out, "%3u %-10s ", event->cpu, cause_names[blame_cause(wait->blame)]);
	if (event->kind == WAIT_PREEMPTED)
		fprintf(out, "%-24s", "<preempted>");
	else
		waker_print(out, &event->waker, 24);
	for (size_t i = 0; i < MIN(count, HOLDERS_IN_A_LINE); i++) {
		fputs(i ? ", " : " ", out);
		text_print(out, holders[i]->key.comm, COMM_SIZE, 0);
		fprintf(out, "[%u] %s", holders[i]->key.pid, format_duration(holders[i]->ns).text);
	}
	if (count > HOLDERS_IN_A_LINE)
		fprintf(out, ", %zu more", count - HOLDERS_IN_A_LINE);
	fputs(count ? "\n" : " -\n", out);
	if (wait->stack)
		frames_print(out, wait->stack, 8);
}

static void blame_json(struct json *json, struct blame *blame, const struct cgroup_namer *cgroups)
{
	struct holder **holders = blame_sorted(blame);

	json_begin_object(json, "cause_ns");
	for (int cause = 0; cause < CAUSES; cause++)
		json_uint(json, cause_names[cause], blame->ns[cause]);
	json_end_object(json);
	json_begin_array(json, "behind");
	for (size_t i = 0; i < blame->holders.count; i++) {
		json_begin_object(json, NULL);
		json_name(json, "comm", holders[i]->key.comm, COMM_SIZE);
		json_uint(json, "pid", holders[i]->key.pid);
		json_string(json, "cgroup", path_of(cgroups, holders[i]));
		json_uint(json, "ns", holders[i]->ns);
		json_bool(json, "own", holders[i]->key.is_own);
		json_end_object(json);
	}
	json_end_array(json);
}

void long_wait_json(FILE *out, const struct long_wait *wait, const struct cgroup_namer *cgroups)
{
	struct json json = json_begin_line(out, "wait", WAIT_VERSION);
	const struct wait_event *event = wait->event;

	json_time(&json, "time", wait->realtime_ns);
	json_name(&json, "comm", event->comm, COMM_SIZE);
	json_uint(&json, "pid", event->pid);
	json_uint(&json, "tid", event->tid);
	json_uint(&json, "cpu", event->cpu);
	json_string(&json, "kind", kind_names[event->kind]);
	json_uint(&json, "wait_ns", event->end_ns - event->start_ns);
	json_uint(&json, "end_ns", event->end_ns);
	waker_json(&json, &event->waker);
	json_string(&json, "cause", cause_names[blame_cause(wait->blame)]);
	blame_json(&json, wait->blame, cgroups);
	json_begin_object(&json, "previous");
	json_name(&json, "comm", event->previous_comm, COMM_SIZE);
	json_uint(&json, "tid", event->previous_tid);
	json_end_object(&json);
	if (wait->stack)
		frames_json(&json, "stack", wait->stack);
	json_end_line(&json);
}

static double percent_of(uint64_t ns, const struct blame *blame)
{
	return ns ? 100.0 * ns / blame_total_ns(blame) : 0;
}

/* Names the process, or says how many share the merged holder's name and cgroup. */
static void print_pids(FILE *out, const struct holder *merged, const struct blame *blame)
{
	uint32_t count = 0, pid = 0;

	for (size_t i = 0; i < blame->holders.count; i++) {
		const struct holder *holder = blame->holders.items[i];
		struct holder_key key = holder->key;

		key.pid = 0;
		if (!memcmp(&key, &merged->key, sizeof(key))) {
			count++;
			pid = holder->key.pid;
		}
	}
	fprintf(out, count > 1 ? "  (%u processes%s)" : "  (pid %u%s)", count > 1 ? count : pid,
		merged->key.is_own ? ", its own" : "");
}

static int print_holders(FILE *out, const struct blame *blame, enum holder_detail detail,
			 const struct cgroup_namer *cgroups)
{
	struct blame merged = blame_empty();
	int result = blame_merge_holders(&merged, blame, detail);
	struct holder **holders = blame_sorted(&merged);

	for (size_t i = 0; !result && i < MIN(merged.holders.count, HOLDERS_ON_A_SCREEN); i++) {
		double percent = percent_of(holders[i]->ns, blame);

		if (percent < 0.5)
			break;
		fprintf(out, "  %-11s %3.0f%%  ",
			i		      ? ""
			: detail == BY_CGROUP ? "by cgroup"
					      : "behind",
			percent);
		if (detail == BY_NAME_AND_CGROUP)
			text_print(out, holders[i]->key.comm, COMM_SIZE, COMM_SIZE);
		text_print(out, path_of(cgroups, holders[i]), WHOLE_STRING, 0);
		if (detail == BY_NAME_AND_CGROUP)
			print_pids(out, holders[i], blame);
		fputc('\n', out);
	}
	blame_clear(&merged);
	return result;
}

static const char *advice(enum verdict verdict, const struct answer *answer)
{
	switch (verdict) {
	case VERDICT_NO_WAITS:
		return "The scheduler is not the problem: no wait ended in this time.";
	case VERDICT_FINE:
		return row_wait_percent(answer->waits) < 5
			       ? "The scheduler is not the problem."
			       : "The scheduler is not the problem: the waits are the usual cost "
				 "of waking an idle CPU.";
	case VERDICT_NEIGHBOURS:
		return "Other programs hold its CPUs: move or limit them, or raise its priority.";
	case VERDICT_OWN_THREADS:
		return "It is behind its own threads: run fewer of them, or give it more CPUs.";
	case VERDICT_THROTTLED:
		return "Its cgroup is over its CPU quota: raise the quota, or run fewer threads.";
	case VERDICT_IDLE:
		return "Its CPUs are slow to leave idle: limit their sleep states, or look at the "
		       "hypervisor.";
	default:
		return "It waits, but the cause could not be seen for most of that time.";
	}
}

static void print_losses(FILE *out, const struct answer *answer)
{
	if (answer->lost_waits)
		fprintf(out,
			"  lost         %" PRIu64
			" long waits that came faster than they were printed\n",
			answer->lost_waits);
	if (answer->totals->dropped)
		fprintf(out, "  dropped      %" PRIu64 " waits that had no room for a row\n",
			answer->totals->dropped);
	if (answer->totals->discarded)
		fprintf(out, "  discarded    %" PRIu64 " waits whose start or end was not seen\n",
			answer->totals->discarded);
}

int answer_print(FILE *out, const struct answer *answer, const struct cgroup_namer *cgroups)
{
	const struct row *waits = answer->waits;
	const struct blame *blame = answer->blame;
	double percent = row_wait_percent(waits);

	text_print(out, answer->subject, WHOLE_STRING, 0);
	if (waits->count) {
		fprintf(out, " waited for a CPU %.*f%% of the time that it wanted one; p99 %s\n",
			percent < 10, percent, format_duration(row_percentile(waits, 990)).text);
		fprintf(out, "  cause     ");
		for (int cause = 0; cause < CAUSES; cause++)
			if (cause != CAUSE_UNKNOWN || percent_of(blame->ns[cause], blame) >= 0.5)
				fprintf(out, "   %s %.0f%%", cause_names[cause],
					percent_of(blame->ns[cause], blame));
		fputc('\n', out);
		if (print_holders(out, blame, BY_NAME_AND_CGROUP, cgroups) ||
		    print_holders(out, blame, BY_CGROUP, cgroups))
			return -ENOMEM;
		fprintf(out, "  waits        %" PRIu64 ", %s in all; p50 %s, max %s\n",
			waits->count, format_duration(waits->sum_ns).text,
			format_duration(row_percentile(waits, 500)).text,
			format_duration(waits->max_ns).text);
	} else {
		fputs(" did not wait for a CPU\n", out);
	}
	print_losses(out, answer);
	fprintf(out, "%s\n", advice(verdict_of(waits, blame), answer));
	return 0;
}

int answer_json(FILE *out, const struct answer *answer, const struct cgroup_namer *cgroups)
{
	struct blame merged = blame_empty();
	struct holder **holders;
	struct json json;

	if (blame_merge_holders(&merged, answer->blame, BY_CGROUP)) {
		blame_clear(&merged);
		return -ENOMEM;
	}
	json = json_begin_line(out, "why", WHY_VERSION);
	json_uint(&json, "start_ns", answer->totals->start_ns);
	json_uint(&json, "end_ns", answer->totals->end_ns);
	json_time(&json, "time", answer->realtime_ns);
	json_string(&json, "subject", answer->subject);
	json_string(&json, "verdict", verdict_names[verdict_of(answer->waits, answer->blame)]);
	json_double(&json, "wait_percent", row_wait_percent(answer->waits));
	figures_json(&json, answer->waits);
	json_uint(&json, "dropped", answer->totals->dropped);
	json_uint(&json, "discarded", answer->totals->discarded);
	json_uint(&json, "lost", answer->lost_waits);
	blame_json(&json, answer->blame, cgroups);
	json_begin_array(&json, "cgroups");
	holders = blame_sorted(&merged);
	for (size_t i = 0; i < merged.holders.count; i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "cgroup", path_of(cgroups, holders[i]));
		json_uint(&json, "ns", holders[i]->ns);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_line(&json);
	blame_clear(&merged);
	return 0;
}
