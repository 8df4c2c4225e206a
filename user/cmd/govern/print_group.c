#include "cmd/govern/print_group.h"

#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "base/units.h"
#include "cmd/govern/print_step.h"

/* Less time than this under a decision says too little about it. */
#define ENOUGH_NS NS_PER_MS

static const struct {
	const char *name;
	const char *text;
} advices[] = {
	[ADVICE_SPIN] = { "spin", "yes: spinning raises its rate, by more than noise explains" },
	[ADVICE_SPIN_AT_TIMES] = { "spin-at-times",
				   "at times: it pays in part of the run, so keep the governor" },
	[ADVICE_TRY] = { "try",
			 "perhaps: enough waits are short; run without --never to find out" },
	[ADVICE_FEW_WAITS] = { "few-waits", "no: it waits too seldom for that to matter" },
	[ADVICE_ONE_CPU] = { "one-cpu",
			     "no: on one CPU a spinner holds up the thread that it waits for" },
	[ADVICE_LONG_WAITS] = { "long-waits", "no: most of its waits outlast a spin" },
	[ADVICE_SPINS_FAIL] = { "spins-fail",
				"no: its waits are short, but spins were lost or cost too much" },
	[ADVICE_UNPROVEN] = { "unproven", "unproven: this run did not show that spinning gains" },
	[ADVICE_SLOWS] = { "unproven", "no: its spins win, but it gets less done with them" },
	[ADVICE_RESPONSE] = { "unproven",
			      "unproven: no gain in its rate, but spinning shortens its response" },
	[ADVICE_QUOTA] = { "unproven", "unproven: its CPU quota leaves no room to try spinning" },
	[ADVICE_UNSEEN] = { "unknown",
			    "unknown: it reported no waits; use --preload or libwakelat" },
};

/* A program that the shim stayed out of may wait often, and only the kernel can have seen it. */
static struct spin_summary summary_of(const struct group_report *report)
{
	const struct group_view *group = report->now;
	struct spin_summary summary =
		totals_summary(&group->totals, &group->status.slow.gain, &group->settings);

	if (report->obstacle && !summary.reported)
		summary.advice = ADVICE_UNSEEN;
	return summary;
}

static void print_verdict(FILE *out, const struct group_report *report, enum advice advice)
{
	fputs("    Verdict:  ", out);
	if (advice == ADVICE_UNSEEN && report->obstacle)
		fprintf(out, "unknown: it ran without the shim, as it %s\n", report->obstacle);
	else if (advice == ADVICE_UNSEEN && report->preloaded)
		fputs("unknown: none of its waits passed through the shim\n", out);
	else
		fprintf(out, "%s\n", advices[advice].text);
}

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

static double handoffs_per_s(const struct totals_mode *mode)
{
	return mode->ns >= ENOUGH_NS ? 1e9 * (double)mode->handoffs / (double)mode->ns : NAN;
}

static double cpus_used(const struct totals_mode *mode)
{
	return mode->traced_ns >= ENOUGH_NS ? (double)mode->cpu_ns / (double)mode->traced_ns : NAN;
}

static void print_mode(FILE *out, const char *name, const struct totals_mode *mode)
{
	if (isnan(handoffs_per_s(mode)))
		return;
	fprintf(out, "    %-9s %.0f handoffs/s", name, handoffs_per_s(mode));
	if (!isnan(cpus_used(mode)))
		fprintf(out, " on %.2f CPUs", cpus_used(mode));
	fprintf(out, ", over %s\n", format_duration(mode->ns).text);
}

static void print_gain(FILE *out, const struct gain *gain)
{
	static const char *const measures[] = {
		[MEASURE_REPORTED] = "the progress that it reports",
		[MEASURE_WRITES] = "its writes and sends",
		[MEASURE_BYTES] = "the bytes that it writes and sends",
		[MEASURE_HANDOFFS] = "its handoffs, as it writes next to nothing",
	};

	if (!gain->pairs)
		return;
	if (!gain_has_interval(gain)) {
		fprintf(out, "    Gain:     not known from %u pair%s of blocks; it takes %d\n",
			gain->pairs, gain->pairs == 1 ? "" : "s", ESTIMATE_MIN_VALUES);
		return;
	}
	fprintf(out, "    Gain:     %.2f times (%.2f to %.2f, from %u pairs of blocks) in %s\n",
		gain_ratio(gain), gain_low(gain), gain_high(gain), gain->pairs,
		measures[gain->measure]);
	if (!gain_is_proven(gain) && gain_shortens_response(gain))
		fprintf(out, "    Response: %s less waiting for each of those\n",
			format_duration((uint64_t)gain->saved_ns.mean).text);
	fprintf(out, "    Cost:     %.2f CPUs go to spinning while it is on\n", gain->spin_cpus);
}

static void print_summary(FILE *out, const struct group_report *report)
{
	const struct group_view *group = report->now;
	struct spin_summary summary = summary_of(report);

	fprintf(out, "\nShould %s spin?\n    Waits:    %.0f/s", group->name,
		isnan(summary.waits_per_s) ? 0 : summary.waits_per_s);
	if (summary.reported)
		fprintf(out, ", %.0f%% short enough to win (%s)", 100 * summary.short_share,
			format_duration(group->settings.max_spin_ns).text);
	else
		fputs(", counted as the kernel's wakeups", out);
	if (!isnan(summary.won_share))
		fprintf(out, "; %.0f%% of spins won", 100 * summary.won_share);
	fputc('\n', out);
	print_mode(out, "Spinning:", &summary.spinning);
	print_mode(out, "Parked:", &summary.parked);
	print_gain(out, &group->status.slow.gain);
	print_verdict(out, report, summary.advice);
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
	print_role(out, group, DISPATCHER);
	print_role(out, group, WORKER);
	print_clients(out, &group->clients);
	if (untraced_ns(report))
		fprintf(out,
			"    Untraced: %s, to spare the program; "
			"the table lacks that time (see --exact)\n",
			format_duration(untraced_ns(report)).text);
	if (report->closing)
		print_summary(out, report);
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

static void json_mode(struct json *json, const char *key, const struct totals_mode *mode)
{
	json_begin_object(json, key);
	json_uint(json, "ns", mode->ns);
	json_double(json, "handoffs_per_s", handoffs_per_s(mode));
	json_double(json, "cpus_used", cpus_used(mode));
	json_end_object(json);
}

static void json_comparison(struct json *json, const struct gain *gain)
{
	if (!gain->pairs) {
		json_null(json, "comparison");
		return;
	}
	json_begin_object(json, "comparison");
	json_uint(json, "pairs", gain->pairs);
	json_string(json, "measure", measure_name(gain->measure));
	json_double(json, "spin_cpus", gain->spin_cpus);
	json_double(json, "saved_ns", gain_shortens_response(gain) ? gain->saved_ns.mean : NAN);
	json_end_object(json);
}

static void json_summary(struct json *json, const struct group_report *report)
{
	const struct gain *gain = &report->now->status.slow.gain;
	struct spin_summary summary = summary_of(report);

	json_begin_object(json, "summary");
	json_string(json, "verdict", advices[summary.advice].name);
	json_double(json, "waits_per_s", summary.waits_per_s);
	json_double(json, "short_share", summary.short_share);
	json_double(json, "won_share", summary.won_share);
	json_mode(json, "spinning", &summary.spinning);
	json_mode(json, "parked", &summary.parked);
	gain_print_json(json, gain);
	json_comparison(json, gain);
	if (report->obstacle)
		json_string(json, "shim_obstacle", report->obstacle);
	else
		json_null(json, "shim_obstacle");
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
	json_role(json, group, DISPATCHER);
	json_role(json, group, WORKER);
	json_clients(json, &group->clients);
	if (report->closing)
		json_summary(json, report);
	json_end_object(json);
	json_end_array(json);
}
