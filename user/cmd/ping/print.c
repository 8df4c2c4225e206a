#include "cmd/ping/print.h"

#include <inttypes.h>

#include "stats/bars.h"
#include "lines/interval.h"

enum {
	PING_VERSION = 1
};

void ping_print(FILE *out, const struct ping_result *result, bool with_histogram)
{
	const struct wakeup_figures *figures = &result->figures;

	fprintf(out,
		"min: %" PRIu64 "\np50: %" PRIu64 "\np90: %" PRIu64 "\np99: %" PRIu64
		"\nmax: %" PRIu64 "\n",
		figures->min_ns, figures->p50_ns, figures->p90_ns, figures->p99_ns,
		figures->max_ns);
	if (result->explained)
		fprintf(out,
			"waking to wakeup: %" PRIu64 "\nwakeup to running: %" PRIu64
			"\nrest: %" PRIu64 "\n",
			figures->waking_ns, figures->queued_ns, figures->rest_ns);
	if (with_histogram) {
		fputc('\n', out);
		bars_print_log2(out, &figures->fine, false);
	}
}

void ping_json(FILE *out, const struct ping_result *result)
{
	struct json json = json_begin_line(out, "ping", PING_VERSION);
	const struct wakeup_figures *figures = &result->figures;

	json_string(&json, "mode", ping_mode_names[result->opts->mode]);
	json_uint(&json, "producer_cpu", result->opts->producer_cpu);
	json_uint(&json, "consumer_cpu", result->opts->consumer_cpu);
	json_uint(&json, "idle_ns", result->opts->idle_ns);
	json_uint(&json, "samples", figures->count);
	json_uint(&json, "spurious", result->spurious);
	json_uint(&json, "min_ns", figures->min_ns);
	json_uint(&json, "p50_ns", figures->p50_ns);
	json_uint(&json, "p90_ns", figures->p90_ns);
	json_uint(&json, "p99_ns", figures->p99_ns);
	json_uint(&json, "max_ns", figures->max_ns);
	if (result->explained) {
		json_begin_object(&json, "explain");
		json_uint(&json, "wakeups", figures->seen);
		json_uint(&json, "waking_to_wakeup_ns", figures->waking_ns);
		json_uint(&json, "wakeup_to_running_ns", figures->queued_ns);
		json_uint(&json, "rest_ns", figures->rest_ns);
		json_end_object(&json);
	}
	log2_json(&json, &figures->fine);
	json_end_line(&json);
}
