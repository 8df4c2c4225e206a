#include "cmd/govern/print_summary.h"

#include <math.h>

#include "base/array.h"
#include "base/units.h"
#include "cmd/govern/print_gain.h"

/* Less time than this under a decision says too little about it. */
#define ENOUGH_NS NS_PER_MS

struct verdict {
	const char *name;
	const char *text;
};

static const struct verdict advices[] = {
	[ADVICE_SPIN] = { "spin", "yes: spinning raises its rate, by more than noise explains" },
	[ADVICE_SPIN_FOR_MEDIAN] = { "spin", "yes: spinning shortens its requests, by more than "
					     "noise explains" },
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
	[ADVICE_TAIL] = { "raises-p99", "no: spinning raises the p99 of its requests" },
	[ADVICE_TAIL_IN_DOUBT] = { "unproven", "unproven: spinning gains, but may raise the p99 of "
					       "its requests" },
	[ADVICE_RESPONSE] = { "unproven",
			      "unproven: no gain in its rate, but spinning shortens its response" },
	[ADVICE_QUOTA] = { "unproven", "unproven: its CPU quota leaves no room to try spinning" },
	[ADVICE_UNSEEN] = { "unknown",
			    "unknown: it reported no waits; use --preload or libwakelat" },
};

static const struct verdict poll_advices[] = {
	[POLL_FOR_PROGRESS] = { "poll",
				"yes: polling raises its rate, by more than noise explains" },
	[POLL_FOR_MEDIAN] = { "poll",
			      "yes: polling shortens its requests, by more than noise explains" },
	[POLL_NEVER_WANTED] = { "few-idle-wakeups", "no: it is too seldom woken onto an idle CPU" },
	[POLL_UNMEASURED] = { "unknown",
			      "unknown: it had no requests, and no progress that can be counted" },
	[POLL_UNPROVEN] = { "unproven", "unproven: this run did not show that polling gains" },
	[POLL_SLOWS] = { "unproven", "no: it gets less done with polling" },
	[POLL_TAIL] = { "raises-p99", "no: polling raises the p99 of its requests" },
	[POLL_TAIL_IN_DOUBT] = { "unproven",
				 "unproven: polling gains, but may raise the p99 of its requests" },
};

static const struct gain *poll_gain(const struct group_report *report)
{
	return &report->now->status.idle_poll.slow.gain;
}

static bool polling_pays(const struct group_report *report)
{
	enum poll_advice advice = totals_poll_advice(&report->now->totals, poll_gain(report));

	return advice == POLL_FOR_PROGRESS || advice == POLL_FOR_MEDIAN;
}

static struct verdict poll_verdict(const struct group_report *report)
{
	enum poll_advice advice = totals_poll_advice(&report->now->totals, poll_gain(report));
	enum idle_support support = report->idle_support;

	if (support == IDLE_CANNOT_POLL || support == IDLE_OUT_OF_REACH)
		return (struct verdict){ "cannot-poll", idle_support_text(support) };
	if (support == IDLE_ALWAYS_POLLS ||
	    (support == IDLE_ALREADY_ASKED && !polling_pays(report) && advice != POLL_TAIL))
		return (struct verdict){ "already-polls", idle_support_text(support) };
	if (poll_gain(report)->pairs && !report->now->last_polled_cpus)
		return (struct verdict){
			"no-cpu-polled",
			"unknown: its CPUs have another's setting, or none is woken "
			"often enough to poll"
		};
	return poll_advices[advice];
}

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

/* The shortest spins read no clock, so they show only in the CPU time that the group uses. */
static double spin_cost_cpus(const struct spin_summary *summary, const struct gain *gain)
{
	return fmax(gain->spin_cpus, cpus_used(&summary->spinning) - cpus_used(&summary->parked));
}

/* What it costs to keep out of deep sleep is not counted anywhere. */
static double poll_cost_cpus(const struct group_report *report)
{
	const struct group_view *group = report->now;

	return group->totals.polling_ns && report->idle_support != IDLE_CAN_STAY_SHALLOW
		       ? (double)group->polling.polled_ns / (double)group->totals.polling_ns
		       : NAN;
}

static void print_cost(FILE *out, const struct gain *gain, double cpus, const char *what)
{
	if (gain_has_interval(gain) && !isnan(cpus))
		fprintf(out, "    Cost:     %.2f CPUs go to %s while it is on\n", cpus, what);
}

static void print_spinning(FILE *out, const struct group_report *report)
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
	gain_print_text(out, &group->status.slow.gain);
	print_cost(out, &group->status.slow.gain,
		   spin_cost_cpus(&summary, &group->status.slow.gain), "spinning");
	print_verdict(out, report, summary.advice);
}

static void print_polling(FILE *out, const struct group_report *report)
{
	fprintf(out, "\nShould the idle CPUs of %s poll?\n", report->now->name);
	gain_print_text(out, poll_gain(report));
	print_cost(out, poll_gain(report), poll_cost_cpus(report), "polling");
	fprintf(out, "    Verdict:  %s\n", poll_verdict(report).text);
}

void summary_print_text(FILE *out, const struct group_report *report)
{
	if (speaks_of_spinning(report))
		print_spinning(out, report);
	if (report->asks_to_poll)
		print_polling(out, report);
}

static void json_mode(struct json *json, const char *key, const struct totals_mode *mode)
{
	json_begin_object(json, key);
	json_uint(json, "ns", mode->ns);
	json_double(json, "handoffs_per_s", handoffs_per_s(mode));
	json_double(json, "cpus_used", cpus_used(mode));
	json_end_object(json);
}

static void json_comparison(struct json *json, const struct gain *gain, const char *cost,
			    double cpus)
{
	if (!gain->pairs) {
		json_null(json, "comparison");
		return;
	}
	json_begin_object(json, "comparison");
	json_uint(json, "pairs", gain->pairs);
	json_string(json, "measure", measure_name(gain->measure));
	json_double(json, cost, cpus);
	json_double(json, "saved_ns", gain_shortens_response(gain) ? gain->saved_ns.centre : NAN);
	json_end_object(json);
}

/* Polling is judged on top of spinning, so where it pays it has the last word. */
static bool leads_with_polling(const struct group_report *report)
{
	return report->asks_to_poll && (!speaks_of_spinning(report) || polling_pays(report));
}

void summary_print_json(struct json *json, const struct group_report *report)
{
	bool is_of_polling = leads_with_polling(report);
	const struct gain *gain =
		is_of_polling ? poll_gain(report) : &report->now->status.slow.gain;
	struct spin_summary summary = summary_of(report);

	json_begin_object(json, "summary");
	json_string(json, "way", is_of_polling ? "idle-poll" : "spin");
	json_string(json, "verdict",
		    is_of_polling ? poll_verdict(report).name : advices[summary.advice].name);
	json_double(json, "waits_per_s", summary.waits_per_s);
	json_double(json, "short_share", summary.short_share);
	json_double(json, "won_share", summary.won_share);
	json_mode(json, "spinning", &summary.spinning);
	json_mode(json, "parked", &summary.parked);
	gain_print_json(json, gain);
	if (is_of_polling)
		json_comparison(json, gain, "poll_cpus", poll_cost_cpus(report));
	else
		json_comparison(json, gain, "spin_cpus", spin_cost_cpus(&summary, gain));
	if (report->obstacle)
		json_string(json, "shim_obstacle", report->obstacle);
	else
		json_null(json, "shim_obstacle");
	json_end_object(json);
}
