#include "cmd/govern/print_step.h"

#include <inttypes.h>

#include "base/json.h"
#include "cmd/govern/print_gain.h"

void steps_print_text(FILE *out, const struct fastpath_settings *settings,
		      const struct machine_status *status)
{
	const struct role_status *d = &status->roles[DISPATCHER];
	const struct role_status *w = &status->roles[WORKER];

	fprintf(out, "%" PRIu64 " %s %d %d %u %u %u %u %u %u %u %u", status->periods,
		state_name(status->state), d->spin_ns > 0, w->spin_ns > 0, d->median, w->median,
		d->baseline, w->baseline, d->backoff, w->backoff, d->failures, w->failures);
	if (settings->policy == POLICY_ADAPTIVE)
		fprintf(out, " %u %u %u %s", d->spin_ns, w->spin_ns, status->next_period_ns,
			reason_name(status->reason));
	if (settings->policy == POLICY_ADAPTIVE && settings->idle_poll)
		fprintf(out, " %d", status->idle_poll.is_on);
	fputc('\n', out);
}

static void json_experiment(struct json *json, const struct slow_status *slow, const char *fast_arm)
{
	json_string(json, "phase", phase_name(slow->phase));
	json_string(json, "arm", slow->arm == ARM_FAST ? fast_arm : "park");
	json_uint(json, "pairs", slow->gain.pairs);
	gain_print_json(json, &slow->gain);
}

void steps_print_json(FILE *out, const struct fastpath_settings *settings,
		      const struct machine_status *status)
{
	struct json json = json_begin_line(out, "period", 1);

	json_uint(&json, "period", status->periods);
	json_string(&json, "state", state_name(status->state));
	json_uint(&json, "dispatcher_spin_ns", status->roles[DISPATCHER].spin_ns);
	json_uint(&json, "worker_spin_ns", status->roles[WORKER].spin_ns);
	json_uint(&json, "next_period_ns", status->next_period_ns);
	json_uint(&json, "transitions", status->transitions);
	json_string(&json, "reason", reason_name(status->reason));
	for (enum role role = 0; role < ROLES; role++) {
		const struct role_status *self = &status->roles[role];

		json_begin_object(&json, role_name(role));
		json_uint(&json, "median_ns", (uint64_t)self->median * settings->bucket_ns);
		json_uint(&json, "baseline_ns", (uint64_t)self->baseline * settings->bucket_ns);
		json_uint(&json, "backoff", self->backoff);
		json_uint(&json, "failures", self->failures);
		json_uint(&json, "turned_on", self->turned_on);
		json_uint(&json, "turned_off", self->turned_off);
		json_end_object(&json);
	}
	if (settings->policy == POLICY_ADAPTIVE)
		json_experiment(&json, &status->slow, "spin");
	if (settings->policy == POLICY_ADAPTIVE && settings->idle_poll) {
		json_begin_object(&json, "idle_poll");
		json_bool(&json, "on", status->idle_poll.is_on);
		json_bool(&json, "wanted", status->idle_poll.is_wanted);
		json_experiment(&json, &status->idle_poll.slow, "poll");
		json_end_object(&json);
	}
	json_end_line(&json);
}
