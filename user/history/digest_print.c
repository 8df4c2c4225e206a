#include "history/digest_print.h"

#include <inttypes.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "base/json.h"
#include "base/timestamp.h"
#include "explain/thresholds.h"

enum {
	COVERAGE_VERSION = 1,
	GAPS_SHOWN = 5,
	WORKLOADS_SHOWN = 10,
	CULPRITS_SHOWN = 3,
};

/* The hour before the clocks go back comes twice, and only its zone tells which is meant. */
static void print_time(FILE *out, uint64_t realtime_ns, bool with_ms)
{
	time_of_day_print(out, realtime_ns, with_ms);
	if (local_time_repeats(realtime_ns))
		fprintf(out, " %s", format_local(realtime_ns, "%Z").text);
}

static void print_moment(FILE *out, uint64_t realtime_ns, bool with_ms)
{
	fprintf(out, "%s ", format_local(realtime_ns, "%F").text);
	print_time(out, realtime_ns, with_ms);
}

static bool differ_in(struct time_span span, const char *format)
{
	return strcmp(format_local(span.start_ns, format).text,
		      format_local(span.end_ns, format).text);
}

static void print_span(FILE *out, struct time_span span)
{
	print_moment(out, span.start_ns, false);
	if (differ_in(span, "%z") && !local_time_repeats(span.start_ns))
		fprintf(out, " %s", format_local(span.start_ns, "%Z").text);
	fputs(" to ", out);
	if (differ_in(span, "%F"))
		print_moment(out, span.end_ns, false);
	else
		print_time(out, span.end_ns, false);
}

static void print_name(FILE *out, struct field name)
{
	char bytes[DIGEST_NAME_SIZE];

	text_print(out, field_bytes(name, bytes, sizeof(bytes)), WHOLE_STRING, 0);
}

/* "postgres (2217) of postgresql.service"; the workload is left out where it adds nothing. */
static void print_thread(FILE *out, struct field comm, uint64_t id, struct field workload)
{
	print_name(out, comm);
	fprintf(out, " (%" PRIu64 ")", id);
	if (field_type(workload) != FIELD_STRING || field_is(workload, "") ||
	    (workload.length <= comm.length && !memcmp(workload.at, comm.at, workload.length - 1) &&
	     strchr("\"/", comm.at[workload.length - 1])))
		return;
	fputs(" of ", out);
	print_name(out, workload);
}

static void print_culprits(FILE *out, struct field list, int indent)
{
	struct field object = { 0 };
	size_t count = 0;

	for (; field_next(list, &object); count++) {
		struct holder_item holder;
		struct error ignored;

		if (count >= CULPRITS_SHOWN)
			continue;
		if (count)
			fputs(", ", out);
		else
			fprintf(out, "%*sbehind ", indent, "");
		holder_item_read(object, &holder, &ignored);
		print_thread(out, holder.comm, holder.pid, holder.workload);
		fprintf(out, " for %s", format_duration(holder.ns).text);
	}
	if (count > CULPRITS_SHOWN)
		fprintf(out, ", and %zu more", count - CULPRITS_SHOWN);
	if (count)
		fputc('\n', out);
}

static void print_trace(FILE *out, const char *name, const char *directory, int indent)
{
	char path[PATH_MAX];

	if (!*name)
		return;
	snprintf(path, sizeof(path), "%s/%s", directory, name);
	fprintf(out, "%*strace  ", indent, "");
	text_print_message(out, path);
	fputs(access(path, F_OK) ? " (not kept)\n" : "\n", out);
}

static void print_stall(FILE *out, const struct stall_report *stall, const struct json_line *line,
			const char *directory, int indent)
{
	fprintf(out, "%*s", indent, "");
	print_moment(out, stall->span.end_ns, true);
	fputs("  ", out);
	print_thread(out, line->wait.comm, stall->tid, line->workload);
	fprintf(out, " %s %s for CPU %" PRIu64 ": ",
		stall->is_open ? "was still waiting after" : "waited",
		format_length(span_length(stall->span)).text, line->wait.cpu);
	print_name(out, line->wait.cause);
	fputc('\n', out);
	print_culprits(out, line->wait.behind, indent + 2);
	print_trace(out, stall->trace, directory, indent + 2);
}

void past_wait_print(FILE *out, const struct past_line *line, const char *directory)
{
	const struct stall_report stall = stall_report_of(&line->json, line->span.end_ns);

	print_stall(out, &stall, &line->json, directory, 0);
}

static int print_finding(FILE *out, const struct finding_sum *finding, size_t number, bool is_usual)
{
	char *text = finding_sum_text(finding, IN_LOCAL_TIME);

	if (!text)
		return -ENOMEM;
	fprintf(out, "  %zu. ", number);
	text_print(out, finding->kind, WHOLE_STRING, 0);
	/* Among very many quick requests, even the slowest hundredth say little of an incident. */
	if (finding->request_ns >= SLOW_REQUEST_NS)
		fprintf(out, ", %s of a request", format_length(finding->request_ns).text);
	else
		fprintf(out, ", %s", format_length(finding->ns).text);
	if (finding->periods > 1) {
		fprintf(out, " in %" PRIu64 " periods from ", finding->periods);
		print_span(out, finding->span);
		fputs("\n     The worst was", out);
	}
	fputs(" from ", out);
	print_span(out, finding->worst_span);
	fputs(":\n     ", out);
	text_print(out, text, WHOLE_STRING, 0);
	fputs(is_usual ? " " AS_USUAL "\n" : "\n", out);
	free(text);
	return 0;
}

static void print_worst_requests(FILE *out, const struct past_workload *workload)
{
	if (!workload->worst.outline.count)
		return;
	fputs("  At worst, from ", out);
	print_span(out, workload->worst.span);
	fputs(":\n     ", out);
	if (workload->change.usual.over_ns)
		text_print(out, change_text(&workload->change).text, WHOLE_STRING, 0);
	else
		fprintf(out, "p99 %s; what is usual is not known yet.",
			format_duration(workload->worst.outline.p99_ns).text);
	fputc('\n', out);
}

static void print_traced(FILE *out, const struct traced_request *traced, const char *directory)
{
	if (!span_length(traced->span))
		return;
	fputs("  ", out);
	print_moment(out, traced->span.end_ns, true);
	fprintf(out, "  a request took %s: ", format_length(span_length(traced->span)).text);
	text_print(out, traced->part, WHOLE_STRING, 0);
	fputc('\n', out);
	print_trace(out, traced->trace, directory, 4);
}

static int print_workload(FILE *out, const struct past_workload *workload, const char *directory)
{
	const struct stall_sums *stalls = &workload->stalls;

	fputc('\n', out);
	text_print(out, workload->name, WHOLE_STRING, 0);
	if (!workload->findings.count && !stalls->count)
		fputs(": no finding and no stall in the time that was recorded", out);
	fputc('\n', out);
	print_worst_requests(out, workload);
	foreach (finding, &workload->findings)
		if (print_finding(out, finding, finding - workload->findings.items + 1,
				  past_finding_is_usual(workload, finding)))
			return -ENOMEM;
	print_traced(out, &workload->traced, directory);
	if (stalls->count > 1)
		fprintf(out, "  %" PRIu64 " stalls, %s in all; the longest:\n", stalls->count,
			format_length(stalls->ns).text);
	foreach (stall, &stalls->longest) {
		struct json_line line;
		struct error ignored;

		line_parse((struct field){ stall->details, stall->details_size }, &line, &ignored);
		print_stall(out, stall, &line, directory, 2);
	}
	return 0;
}

/* What was not recorded before span `index`, or after the last. It may be empty. */
static struct time_span gap_before(const struct digest *digest, size_t index)
{
	const history_spans *recorded = &digest->recorded;

	return (struct time_span){
		index ? recorded->items[index - 1].end_ns : digest->span.start_ns,
		index < recorded->count ? recorded->items[index].start_ns : digest->span.end_ns,
	};
}

static void print_gaps(FILE *out, const struct digest *digest)
{
	size_t count = 0;

	for (size_t i = 0; i <= digest->recorded.count; i++) {
		struct time_span gap = gap_before(digest, i);

		if (gap.start_ns == gap.end_ns || count++ >= GAPS_SHOWN)
			continue;
		fputs("  not recorded  ", out);
		print_span(out, gap);
		fprintf(out, " (%s)\n", format_length(span_length(gap)).text);
	}
	if (count > GAPS_SHOWN)
		fprintf(out, "  not recorded  %zu more stretches, which --json lists\n",
			count - GAPS_SHOWN);
}

static void print_left_out(FILE *out, uint64_t count, const char *what)
{
	if (count)
		fprintf(out, "  not recorded  %" PRIu64 " %s, as they came too fast\n", count,
			what);
}

static void print_coverage(FILE *out, const struct digest *digest)
{
	uint64_t span_ns = span_length(digest->span);

	fputs("From ", out);
	print_span(out, digest->span);
	if (!local_time_repeats(digest->span.end_ns))
		fprintf(out, " %s", format_local(digest->span.end_ns, "%Z").text);
	fputs(", ", out);
	if (!digest->recorded_ns) {
		fputs("no period was recorded. serve writes each when it ends, every 10s.\n", out);
		return;
	}
	fprintf(out, "%s of %s was recorded (%u%%). A stall is a wait of %s or more.\n",
		format_length(digest->recorded_ns).text, format_length(span_ns).text,
		(unsigned int)(100.0 * ((double)digest->recorded_ns / (double)span_ns)),
		format_exact_duration(digest->stall_limit_ns).text);
	print_gaps(out, digest);
	if (*digest->selection) {
		fputs("  not recorded  all but the waits ", out);
		text_print(out, digest->selection, WHOLE_STRING, 0);
		fputc('\n', out);
	}
	if (digest->unsampled_ns)
		fprintf(out,
			"  not recorded  quick requests for %.0f%% of that time, as they came too "
			"fast; their count is scaled up\n",
			MAX(100 - 100 * digest_seen_share(digest), 1));
	print_left_out(out, digest->left_out, "stalls one by one");
	print_left_out(out, digest->findings_left_out,
		       "periods of the mildest workloads' findings");
	print_left_out(out, digest->names_left_out, "names of processes");
}

static void print_no_workload(FILE *out, const struct digest *digest)
{
	char phrase[NEAREST_PHRASE_SIZE];

	if (!digest->matcher) {
		fputs("\nNo workload had a finding or a stall in the time that was recorded.\n",
		      out);
		return;
	}
	fputs("\nNothing matched: no unit, pod, container or process named '", out);
	text_print_message(out, digest->wanted);
	fprintf(out, "' was seen to run%s\n",
		*nearest_phrase(&digest->nearest, phrase) ? phrase : ".");
}

int digest_print(FILE *out, const struct digest *digest, const char *directory)
{
	size_t count = 0;

	print_coverage(out, digest);
	foreach_in_map (const struct past_workload, workload, &digest->workloads)
		if (digest_wants(digest, workload) && (digest->recorded_ns || workload->cost_ns) &&
		    (count++ < WORKLOADS_SHOWN || digest->matcher) &&
		    print_workload(out, workload, directory))
			return -ENOMEM;
	if (!count && digest->recorded_ns)
		print_no_workload(out, digest);
	if (count > WORKLOADS_SHOWN && !digest->matcher)
		fprintf(out,
			"\n%zu more workloads had findings or stalls; name one, or use --json.\n",
			count - WORKLOADS_SHOWN);
	return 0;
}

static void gaps_json(struct json *json, const struct digest *digest)
{
	json_begin_array(json, "gaps");
	for (size_t i = 0; i <= digest->recorded.count; i++) {
		struct time_span gap = gap_before(digest, i);

		if (gap.start_ns == gap.end_ns)
			continue;
		json_begin_object(json, NULL);
		json_time(json, "since", gap.start_ns);
		json_time(json, "until", gap.end_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

void digest_json(FILE *out, const struct digest *digest, const char *directory,
		 const file_paths *bad_files)
{
	struct json json = json_begin_line(out, "coverage", COVERAGE_VERSION);
	uint64_t matched = 0;

	for (size_t i = 0; i < digest->workloads.count; i++)
		matched += digest_wants(digest, digest->workloads.items[i]);
	json_time(&json, "since", digest->span.start_ns);
	json_time(&json, "until", digest->span.end_ns);
	json_uint(&json, "span_ns", span_length(digest->span));
	json_uint(&json, "recorded_ns", digest->recorded_ns);
	gaps_json(&json, digest);
	json_uint(&json, "workloads", matched);
	json_uint(&json, "stall_ns", digest->stall_limit_ns);
	json_uint(&json, "left_out", digest->left_out);
	json_uint(&json, "findings_left_out", digest->findings_left_out);
	json_uint(&json, "names_left_out", digest->names_left_out);
	json_double(&json, "seen_share", digest_seen_share(digest));
	json_bool(&json, "selective", *digest->selection);
	json_string(&json, "directory", directory);
	json_begin_array(&json, "damaged");
	foreach (path, bad_files)
		json_string(&json, NULL, *path);
	json_end_array(&json);
	json_end_line(&json);
}
