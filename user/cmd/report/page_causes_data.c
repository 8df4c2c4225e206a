#include "cmd/report/page_causes_data.h"

#include "cmd/report/page_spans.h"

enum {
	MAX_SENTENCE_BYTES = 1000
};

/* As waiter, cause, culprit, own, ns, waiter... */
static void write_column(struct json *json, const struct cause_column *column, uint64_t origin_ns)
{
	json_begin_object(json, NULL);
	page_write_column(json, &column->column, origin_ns);
	json_begin_array(json, "shares");
	foreach_in_map (const struct share, share, &column->shares) {
		json_uint(json, NULL, share->key.waiter);
		json_uint(json, NULL, share->key.cause);
		json_uint(json, NULL, share->key.culprit);
		json_uint(json, NULL, share->key.is_own);
		json_uint(json, NULL, share->ns);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_times(struct json *json, const char *key, const struct named_time *times,
			size_t count)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < count && times[i].name; i++) {
		json_begin_object(json, NULL);
		json_uint(json, "name", times[i].name);
		json_uint(json, "ns", times[i].ns);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_stall(struct json *json, struct names *names, const struct stall_report *stall,
			uint64_t origin_ns)
{
	const struct stall_names *details = stall->details;

	json_begin_object(json, NULL);
	page_write_span(json, stall->span, origin_ns);
	json_uint(json, "ns", span_length(stall->span));
	json_uint(json, "waiter", stall->waiter);
	json_uint(json, "thread", details->thread);
	json_uint(json, "tid", stall->tid);
	json_uint(json, "cause", details->cause);
	json_uint(json, "trace", names_add(names, stall->trace));
	json_bool(json, "open", stall->is_open);
	write_times(json, "culprits", details->culprits, STALL_CULPRITS);
	json_end_object(json);
}

static int write_finding(struct json *json, struct names *names, const struct finding_sum *finding,
			 uint64_t origin_ns)
{
	char *text = finding_sum_text(finding, IN_UTC);

	if (!text)
		return -ENOMEM;
	json_begin_object(json, NULL);
	json_uint(json, "kind", names_add(names, finding->kind));
	json_uint(json, "reports", finding->periods);
	json_uint(json, "ns", finding->ns);
	json_uint(json, "request_ns", finding->request_ns);
	json_name(json, "text", text, MAX_SENTENCE_BYTES);
	page_write_span(json, finding->worst_span, origin_ns);
	json_end_object(json);
	free(text);
	return 0;
}

static int write_waiter(struct json *json, struct names *names, const struct waiter *waiter,
			uint64_t origin_ns)
{
	int result = 0;

	json_begin_object(json, NULL);
	json_uint(json, "name", waiter->name);
	json_uint(json, "rank", waiter->rank);
	json_uint(json, "reports", waiter->reports);
	json_uint(json, "count", waiter->count);
	json_uint(json, "worst_p99_ns", waiter->worst_p99_ns);
	json_uint(json, "max_ns", waiter->max_ns);
	write_times(json, "parts", waiter->parts.items, waiter->parts.count);
	json_begin_array(json, "findings");
	for (size_t i = 0; i < waiter->findings.count && !result; i++)
		result = write_finding(json, names, &waiter->findings.items[i], origin_ns);
	json_end_array(json);
	json_end_object(json);
	return result;
}

/* It comes last, as the others add names. */
static void write_totals(struct json *json, const struct cause_sums *causes)
{
	json_uint(json, "reports", causes->columns.all.reports);
	json_double(json, "measured_s", (double)causes->columns.all.measured_ns / 1e9);
	json_uint(json, "stalls_seen", causes->stalls.count);
	json_uint(json, "lost_stalls", causes->lost_stalls);
	json_uint(json, "dropped", causes->dropped);
	json_bool(json, "every_stall", causes->has_waits);
	json_bool(json, "has_findings", causes->has_findings);
	json_bool(json, "is_history", causes->is_history);
	json_bool(json, "overflowed", causes->names.overflowed);
	json_begin_array(json, "names");
	for (uint32_t number = 0; number < names_count(&causes->names); number++)
		json_string(json, NULL, names_text(&causes->names, number));
	json_end_array(json);
}

int page_write_causes(struct json *json, struct cause_sums *causes, uint64_t origin_ns)
{
	int result = causes_trim(causes);

	json_begin_object(json, "causes");
	json_begin_array(json, "columns");
	foreach (column, &causes->columns.list)
		write_column(json, (const struct cause_column *)*column, origin_ns);
	json_end_array(json);
	json_begin_array(json, "stalls");
	foreach (stall, &causes->stalls.longest)
		write_stall(json, &causes->names, stall, origin_ns);
	json_end_array(json);
	json_begin_array(json, "waiters");
	for (size_t i = 0; i < causes->waiters.count && !result; i++)
		result = write_waiter(json, &causes->names, causes->waiters.items[i], origin_ns);
	json_end_array(json);
	samples_write(json, &causes->requests, origin_ns);
	write_totals(json, causes);
	json_end_object(json);
	return result;
}
