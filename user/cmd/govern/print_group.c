#include "cmd/govern/print_group.h"

#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "base/units.h"
#include "cmd/govern/print_summary.h"

/* Follows the name of the role. */
static const char *reason_text(enum reason reason)
{
	static const char *const texts[REASONS] = {
		[REASON_BACKOFF_OVER] = " is tried, as its backoff ran out",
		[REASON_LOAD_CHANGED] = " is tried, as the load changed",
		[REASON_TRIAL_PASSED] = " passed its trial",
		[REASON_SLOWS_OTHER] = "'s spinning slowed the other role's wakeups",
		[REASON_SPINS_LOST] = "'s spins cost more than they won",
		[REASON_OTHERS_WAIT] = "'s spinning kept other threads from a CPU",
		[REASON_COSTS_CPU] = "'s spinning added over half to a light load's CPU time",
		[REASON_UNUSED] = " hardly used its fast path",
		[REASON_NO_GAIN] = "'s spinning has shown no gain in progress",
	};

	return texts[reason];
}

static uint64_t state_ns(const struct group_report *report, enum state state)
{
	return report->now->totals.state_ns[state] - report->before->totals.state_ns[state];
}

static uint64_t untraced_ns(const struct group_report *report)
{
	return report->now->totals.untraced_ns - report->before->totals.untraced_ns;
}

static uint64_t buckets_ns(const struct group_view *group, unsigned int buckets)
{
	return (uint64_t)buckets * group->settings.bucket_ns;
}

static struct short_text duration_or(uint64_t ns, struct short_text if_zero)
{
	return ns ? format_duration(ns) : if_zero;
}

static void print_role(FILE *out, const struct group_view *group, enum role role)
{
	static const struct short_text unknown = { "-" };
	const struct role_status *status = &group->status.roles[role];
	const struct role_view *members = &group->roles[role];
	const unsigned int shown = MIN(members->count, 3);

	fprintf(out, "    %-11s spin: %6s  median: %6s  baseline: %6s ",
		role == DISPATCHER ? "Dispatcher:" : "Workers:",
		duration_or(group->totals.reported ? status->spin_ns : 0,
			    (struct short_text){ "no" })
			.text,
		duration_or(buckets_ns(group, group->medians[role]), unknown).text,
		duration_or(buckets_ns(group, status->baseline), unknown).text);
	for (unsigned int i = 0; i < shown; i++) {
		fputs(i ? ", " : " ", out);
		text_print(out, members->threads[i].comm, COMM_SIZE, 0);
		fprintf(out, " (%u)", members->threads[i].tid);
	}
	if (members->count > shown)
		fprintf(out, " and %u more", members->count - shown);
	fputs(members->count ? "\n" : " no thread seen yet\n", out);
}

static void print_states(FILE *out, const struct group_report *report)
{
	const struct machine_status *status = &report->now->status;
	uint64_t total_ns = 0;

	if (!speaks_of_spinning(report))
		return;
	if (!report->now->totals.reported) {
		fputs("    State: nobody follows the decisions, as far as is known: "
		      "no client has reported a wait\n",
		      out);
		return;
	}
	fprintf(out, "    State: %s", state_name(status->state));
	if (status->reason)
		fprintf(out, " (the %s%s)", role_name(status->reason_role),
			reason_text(status->reason));
	if (status->near_quota)
		fputs("; nobody spins so near to the CPU quota", out);
	fputs("\n    Time:", out);
	for (enum state state = 0; state < STATES; state++)
		total_ns += state_ns(report, state);
	for (enum state state = 0; state < STATES; state++)
		if (state_ns(report, state))
			fprintf(out, " %s %.1f%% ", state_name(state),
				100.0 * (double)state_ns(report, state) / (double)total_ns);
	fprintf(out, " (%" PRIu64 " periods and %" PRIu64 " transitions so far)\n", status->periods,
		status->transitions);
}

static uint64_t polling_ns(const struct group_report *report)
{
	return report->now->totals.polling_ns -
	       MIN(report->before->totals.polling_ns, report->now->totals.polling_ns);
}

static uint64_t polled_cpu_ns(const struct group_report *report)
{
	return report->now->polling.polled_ns - report->before->polling.polled_ns;
}

static unsigned int polled_cpus(const struct group_report *report)
{
	return polling_ns(report) ? report->now->last_polled_cpus : 0;
}

static void print_polling(FILE *out, const struct group_report *report)
{
	if (!report->now->settings.idle_poll)
		return;
	fprintf(out, "    Idle polling: %s", report->now->status.idle_poll.is_on ? "on" : "off");
	if (polling_ns(report))
		fprintf(out, "; on for %s, last on %u CPU%s; they polled for %s in all",
			format_duration(polling_ns(report)).text, polled_cpus(report),
			polled_cpus(report) == 1 ? "" : "s",
			format_duration(polled_cpu_ns(report)).text);
	fputc('\n', out);
}

static void print_clients(FILE *out, const struct client_totals *clients)
{
	fprintf(out, "    Clients: %u (%" PRIu64 " joined", clients->present, clients->joined);
	if (clients->refused)
		fprintf(out, ", %" PRIu64 " refused", clients->refused);
	if (clients->rejected_reports)
		fprintf(out, ", %" PRIu64 " impossible reports left out",
			clients->rejected_reports);
	fputs(")\n", out);
}

void group_print_text(FILE *out, const struct group_report *report)
{
	const struct group_view *group = report->now;

	fprintf(out, "\nGroup %s: %s%s, ", group->name, policy_name(group->settings.policy),
		group->settings.never ? " with --never" : "");
	if (group->quota_cpus && group->quota_cpus < group->cpus + 1)
		fprintf(out, "a quota of %.3g CPUs\n", group->quota_cpus);
	else
		fprintf(out, "%u CPU%s\n", group->cpus, group->cpus == 1 ? "" : "s");
	print_states(out, report);
	print_polling(out, report);
	print_role(out, group, DISPATCHER);
	print_role(out, group, WORKER);
	print_clients(out, &group->clients);
	if (untraced_ns(report))
		fprintf(out,
			"    Untraced: %s, to spare the program; "
			"the table lacks that time (see --exact)\n",
			format_duration(untraced_ns(report)).text);
	if (report->closing)
		summary_print_text(out, report);
}

static void json_ns_or_null(struct json *json, const char *key, uint64_t ns)
{
	if (ns)
		json_uint(json, key, ns);
	else
		json_null(json, key);
}

static void json_role(struct json *json, const struct group_view *group, enum role role)
{
	const struct role_status *status = &group->status.roles[role];
	const struct role_view *members = &group->roles[role];

	json_begin_object(json, role_name(role));
	json_ns_or_null(json, "median_ns", buckets_ns(group, group->medians[role]));
	json_ns_or_null(json, "baseline_ns", buckets_ns(group, status->baseline));
	json_uint(json, "turned_on", status->turned_on);
	json_uint(json, "turned_off", status->turned_off);
	json_uint(json, "thread_count", members->count);
	json_begin_array(json, "threads");
	for (unsigned int i = 0; i < MIN(members->count, VIEW_THREADS); i++) {
		json_begin_object(json, NULL);
		json_uint(json, "tid", members->threads[i].tid);
		json_name(json, "comm", members->threads[i].comm, COMM_SIZE);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void json_clients(struct json *json, const struct client_totals *clients)
{
	json_begin_object(json, "clients");
	json_uint(json, "present", clients->present);
	json_uint(json, "joined", clients->joined);
	json_uint(json, "refused", clients->refused);
	json_uint(json, "rejected_reports", clients->rejected_reports);
	json_end_object(json);
}

static void json_polling(struct json *json, const struct group_report *report)
{
	json_begin_object(json, "idle_poll");
	json_bool(json, "on", report->now->status.idle_poll.is_on);
	json_uint(json, "ns", polling_ns(report));
	json_uint(json, "cpus", polled_cpus(report));
	json_uint(json, "cpu_ns", polled_cpu_ns(report));
	json_end_object(json);
}

void group_print_json(struct json *json, const struct group_report *report)
{
	const struct group_view *group = report->now;
	const struct machine_status *status = &group->status;

	json_begin_array(json, "groups");
	json_begin_object(json, NULL);
	json_string(json, "name", group->name);
	json_string(json, "state", state_name(status->state));
	json_uint(json, "dispatcher_spin_ns", status->roles[DISPATCHER].spin_ns);
	json_uint(json, "worker_spin_ns", status->roles[WORKER].spin_ns);
	json_uint(json, "periods", status->periods);
	json_uint(json, "transitions", status->transitions);
	json_string(json, "policy", policy_name(group->settings.policy));
	json_uint(json, "cpus", group->cpus);
	json_double(json, "quota_cpus", group->quota_cpus ? group->quota_cpus : NAN);
	json_bool(json, "followed", group->totals.reported);
	json_string(json, "reason", reason_name(status->reason));
	if (status->reason)
		json_string(json, "reason_role", role_name(status->reason_role));
	json_begin_object(json, "state_ns");
	for (enum state state = 0; state < STATES; state++)
		json_uint(json, state_name(state), state_ns(report, state));
	json_end_object(json);
	json_uint(json, "untraced_ns", untraced_ns(report));
	json_uint(json, "spins_won", group->totals.won - report->before->totals.won);
	json_uint(json, "spins_lost", group->totals.lost - report->before->totals.lost);
	json_polling(json, report);
	json_role(json, group, DISPATCHER);
	json_role(json, group, WORKER);
	json_clients(json, &group->clients);
	if (report->closing)
		summary_print_json(json, report);
	json_end_object(json);
	json_end_array(json);
}
