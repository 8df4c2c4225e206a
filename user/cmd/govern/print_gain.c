#include "cmd/govern/print_gain.h"

#include "base/units.h"

static void print_latency(FILE *out, const struct gain *gain)
{
	struct ratio p50 = ratio_of(&gain->p50), p99 = ratio_of(&gain->p99);

	if (estimate_has_interval(&gain->p50))
		fprintf(out,
			"    Latency:  p50 %.2f times (%.2f to %.2f), p99 %.2f times (%.2f to "
			"%.2f)\n",
			p50.value, p50.low, p50.high, p99.value, p99.low, p99.high);
}

void gain_print_text(FILE *out, const struct gain *gain)
{
	static const char *const measures[] = {
		[MEASURE_REPORTED] = "the progress that it reports",
		[MEASURE_REQUESTS] = "its requests",
		[MEASURE_WRITES] = "its writes and sends",
		[MEASURE_BYTES] = "the bytes that it writes and sends",
		[MEASURE_HANDOFFS] = "its handoffs, as it writes next to nothing",
	};
	struct ratio progress = ratio_of(&gain->progress);

	if (!gain->pairs)
		return;
	if (!gain_has_interval(gain)) {
		fprintf(out, "    Gain:     not known from %u pair%s of blocks; it takes %d\n",
			gain->pairs, gain->pairs == 1 ? "" : "s", ESTIMATE_MIN_VALUES);
		return;
	}
	fprintf(out, "    Gain:     %.2f times (%.2f to %.2f, from %u pairs of blocks) in %s\n",
		progress.value, progress.low, progress.high, gain->pairs, measures[gain->measure]);
	print_latency(out, gain);
	if (!gain_raises_progress(gain) && gain_shortens_response(gain))
		fprintf(out, "    Response: %s less waiting for each of those\n",
			format_duration((uint64_t)gain->saved_ns.centre).text);
}

static void json_ratio(struct json *json, const struct estimate *estimate)
{
	struct ratio ratio = ratio_of(estimate);

	json_double(json, "ratio", ratio.value);
	json_double(json, "low", ratio.low);
	json_double(json, "high", ratio.high);
}

static void json_latency(struct json *json, const struct gain *gain)
{
	json_begin_object(json, "latency");
	json_begin_object(json, "p50");
	json_ratio(json, &gain->p50);
	json_end_object(json);
	json_begin_object(json, "p99");
	json_ratio(json, &gain->p99);
	json_end_object(json);
	json_end_object(json);
}

void gain_print_json(struct json *json, const struct gain *gain)
{
	if (gain_has_interval(gain)) {
		json_begin_object(json, "gain");
		json_string(json, "of", gain_name(gain));
		json_ratio(json, &gain->progress);
		json_end_object(json);
	} else {
		json_null(json, "gain");
	}
	if (estimate_has_interval(&gain->p50))
		json_latency(json, gain);
	else
		json_null(json, "latency");
}
