/* The page's data on causes. A name is its place in `names`. */
#include "cmd/report/page_data.h"

/* As waiter, cause, culprit, own, ns, waiter... */
static void write_column(struct json *json, const struct cause_column *column, uint64_t origin_ns)
{
	json_begin_object(json, NULL);
	page_write_column(json, &column->column, origin_ns);
	json_begin_array(json, "shares");
	for (size_t i = 0; i < column->shares.count; i++) {
		const struct share *share = column->shares.items[i];

		json_uint(json, NULL, share->key.waiter);
		json_uint(json, NULL, share->key.cause);
		json_uint(json, NULL, share->key.culprit);
		json_uint(json, NULL, share->key.is_own);
		json_uint(json, NULL, share->ns);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_times(struct json *json, const char *member, const struct named_time *times,
			size_t count)
{
	json_begin_array(json, member);
	for (size_t i = 0; i < count && times[i].name; i++) {
		json_begin_object(json, NULL);
		json_uint(json, "name", times[i].name);
		json_uint(json, "ns", times[i].ns);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_stall(struct json *json, const struct page_stall *stall, uint64_t origin_ns)
{
	json_begin_object(json, NULL);
	page_write_span(json, stall_span(stall), origin_ns);
	json_uint(json, "ns", stall->ns);
	json_uint(json, "waiter", stall->waiter);
	json_uint(json, "thread", stall->thread);
	json_uint(json, "tid", stall->tid);
	json_uint(json, "cause", stall->cause);
	json_uint(json, "trace", stall->trace);
	json_bool(json, "open", stall->is_open);
	write_times(json, "culprits", stall->culprits, STALL_CULPRITS);
	json_end_object(json);
}

static void write_finding(struct json *json, const struct finding_sum *finding, uint64_t origin_ns)
{
	json_begin_object(json, NULL);
	json_uint(json, "kind", finding->kind);
	json_uint(json, "reports", finding->reports);
	json_uint(json, "ns", finding->ns);
	json_string(json, "text", finding->worst_text);
	page_write_span(json, finding->worst_span, origin_ns);
	json_end_object(json);
}

static void write_waiter(struct json *json, const struct waiter *waiter, uint64_t origin_ns)
{
	json_begin_object(json, NULL);
	json_uint(json, "name", waiter->name);
	json_uint(json, "reports", waiter->reports);
	json_uint(json, "count", waiter->count);
	json_uint(json, "worst_p99_ns", waiter->worst_p99_ns);
	json_uint(json, "max_ns", waiter->max_ns);
	write_times(json, "parts", waiter->parts.items, waiter->parts.count);
	json_begin_array(json, "findings");
	foreach (finding, &waiter->findings)
		write_finding(json, finding, origin_ns);
	json_end_array(json);
	json_end_object(json);
}

static void write_totals(struct json *json, const struct causes *causes)
{
	json_uint(json, "reports", causes->columns.all.reports);
	json_double(json, "measured_s", (double)causes->columns.all.measured_ns / 1e9);
	json_uint(json, "stalls_seen", causes->stalls_seen);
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

int page_write_causes(struct json *json, struct causes *causes, uint64_t origin_ns)
{
	int result = causes_trim(causes);

	json_begin_object(json, "causes");
	write_totals(json, causes);
	json_begin_array(json, "columns");
	foreach (column, &causes->columns.list)
		write_column(json, (const struct cause_column *)*column, origin_ns);
	json_end_array(json);
	json_begin_array(json, "stalls");
	foreach (stall, &causes->stalls)
		write_stall(json, stall, origin_ns);
	json_end_array(json);
	json_begin_array(json, "waiters");
	for (size_t i = 0; i < causes->waiters.count; i++)
		write_waiter(json, causes->waiters.items[i], origin_ns);
	json_end_array(json);
	json_end_object(json);
	return result;
}
