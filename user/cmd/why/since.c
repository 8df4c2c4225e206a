#include "cmd/why/since.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/output.h"
#include "history/digest_print.h"
#include "lines/usual.h"

struct query {
	const char *directory;
	struct time_span span;
	struct selection whom;
	struct matcher matcher;
	uint64_t min_ns;
	bool lists_waits;
	bool json;
	FILE *out;
	uint64_t listed;
	struct digest digest;
	file_paths bad_files;
	struct error *err;
};

const struct option_spec since_options[] = {
	{ "since", 0, "TIME", "answer from the history: an age (10m) or a time (14:05)",
	  option_once, offsetof(struct since_opts, since) },
	{ "until", 0, "TIME", "with --since: where to stop (default now)", option_once,
	  offsetof(struct since_opts, until) },
	{ "history", 0, "DIR", "serve's history (default " DEFAULT_HISTORY_DIR ")", option_once,
	  offsetof(struct since_opts, directory) },
	{ 0 },
};

static int take_span(struct query *query, const struct since_opts *opts, struct error *err)
{
	uint64_t now_ns = clock_ns(CLOCK_REALTIME);
	struct time_span *span = &query->span;

	if (!opts->since)
		return error_input(err, "%s goes with --since; add one, such as --since 1h",
				   opts->until ? "--until" : "--history");
	if (parse_span(opts->since, opts->until, now_ns, span, err))
		return -EINVAL;
	span->end_ns = MIN(span->end_ns, now_ns);
	if (span->start_ns >= now_ns)
		return error_input(err,
				   "--since: '%s' is not in the past; a time without Z or an "
				   "offset is local",
				   opts->since);
	return 0;
}

static bool take_min(struct query *query, const char *word)
{
	struct error ignored;

	return query->lists_waits &&
	       (!strcmp(word, "0") || !parse_duration(word, NS_PER_US, &query->min_ns, &ignored));
}

static int take_words(struct query *query, const struct arguments *args, struct error *err)
{
	for (int i = 0; i < args->count; i++) {
		const char *word = args->words[i];

		if (take_min(query, word))
			continue;
		if (query->whom.target || !*word)
			return error_input(err,
					   "'%s' is not expected here; --since takes one unit, "
					   "pod, container or process name",
					   word);
		set_target(&query->whom, word);
	}
	return 0;
}

static int refuse_live_options(const struct session_opts *session, const struct arguments *args,
			       struct error *err)
{
	if (args->command || session->interval_ns || session->duration_ns)
		return error_input(err,
				   "--since measures nothing, so it takes no -i, -d or command; "
				   "end the span with --until");
	return 0;
}

static int take_selection(struct query *query, struct error *err)
{
	struct selection rest = query->whom;

	rest.target = rest.unit = rest.pod = rest.container = rest.process = NULL;
	if (selection_is_narrow(&rest) || rest.by_cpu)
		return error_input(err,
				   "the history is kept by workload; in place of a selector, give "
				   "one name of a unit, pod, container or process");
	return matcher_init(&query->matcher, &query->whom, err);
}

static bool wants_all(const struct query *query)
{
	return !selection_is_narrow(&query->whom);
}

/* What is usual was not known when the line was stored, so it is added as its last field. */
static void copy_line(const struct query *query, const struct json_line *line)
{
	struct change change = digest_change(&query->digest, line);
	const char *end = memrchr(line->text.at, '}', line->text.length);
	struct json json = { query->out, .needs_comma = true };

	if (!change.usual.over_ns) {
		fwrite(line->text.at, 1, line->text.length, query->out);
		fputc('\n', query->out);
		return;
	}
	fwrite(line->text.at, 1, end - line->text.at, query->out);
	change_json(&json, &change);
	json_end_line(&json);
}

static int list_line(const struct past_line *line, void *context)
{
	struct query *query = context;
	bool is_wait = line->json.type == LINE_WAIT;

	if (!(is_wait ||
	      (query->json && (line->json.type == LINE_WHY || line->json.type == LINE_REQUEST))) ||
	    !spans_overlap(line->span, query->span) ||
	    (is_wait && span_length(line->span) < query->min_ns) ||
	    !digest_wants_line(&query->digest, &line->json))
		return 0;
	query->listed++;
	if (query->json)
		copy_line(query, &line->json);
	else
		past_wait_print(query->out, line, query->directory);
	return 0;
}

static bool lists_lines(const struct query *query)
{
	return query->json || query->lists_waits;
}

static int add_line(const struct past_line *line, void *context)
{
	struct query *query = context;

	return digest_add(&query->digest, line) ? error_no_memory(query->err) : 0;
}

static void name_bad_file(const char *path, const char *problem, void *context)
{
	struct query *query = context;
	char *copy;

	foreach (named, &query->bad_files)
		if (!strcmp(*named, path))
			return;
	note("%s: %s", path, problem);
	copy = strdup(path);
	if (copy && !vector_push(&query->bad_files, copy))
		free(copy);
}

static int refuse_ambiguous(const struct digest *digest, struct error *err)
{
	int result = error_input(
		err, "'%s' fits different workloads; give one of these names:", digest->wanted);
	FILE *list = fmemopen(err->detail, sizeof(err->detail), "w");

	for (size_t i = 0; list && i < digest->workloads.count; i++) {
		const struct past_workload *workload = digest->workloads.items[i];

		if (!workload->fit || ftell(list) + ESCAPED_SIZE((long)strlen(workload->name)) + 4 >
					      (long)sizeof(err->detail))
			continue;
		fputs("  ", list);
		text_print(list, workload->name, WHOLE_STRING, 0);
		fputc('\n', list);
	}
	if (list)
		fclose(list);
	return result;
}

static int answer(struct query *query, struct error *err)
{
	struct history_visitor visitor = { add_line, name_bad_file, query };
	struct time_span wider = query->span;
	int result;

	wider.start_ns = MIN(span_ending_at(wider.start_ns, WORKLOADS_LISTED_EVERY_NS).start_ns,
			     span_ending_at(wider.end_ns, USUAL_WINDOW_NS).start_ns);
	result = history_read(query->directory, wider, &visitor, err);
	if (result)
		return result;
	digest_finish(&query->digest);
	if (digest_is_ambiguous(&query->digest))
		return refuse_ambiguous(&query->digest, err);
	if (query->whom.target && matcher_prefers_exact(&query->matcher))
		note(UNIT_PREFERRED_FORMAT, query->whom.target,
		     query->matcher.meanings[0].names.unit);
	/* What TARGET names and what is usual are known only now, so lines take a second pass. */
	visitor.on_line = list_line;
	if (lists_lines(query) &&
	    (result = history_read(query->directory, query->span, &visitor, err)))
		return result;
	if (query->json) {
		digest_json(query->out, &query->digest, query->directory, &query->bad_files);
		return 0;
	}
	if (query->listed)
		fputc('\n', query->out);
	return digest_print(query->out, &query->digest, query->directory) ? error_no_memory(err)
									  : 0;
}

static int answer_into(struct output *output, struct query *query, struct error *err)
{
	int result = output_begin(output, err);

	query->out = output_stream(output);
	digest_init(&query->digest, query->span, wants_all(query) ? NULL : &query->matcher);
	if (!result)
		result = answer(query, err);
	if (!result)
		result = output_flush(output, err);
	digest_release(&query->digest);
	foreach (path, &query->bad_files)
		free(*path);
	free(query->bad_files.items);
	return result == -EPIPE ? 0 : result;
}

int since_run(const struct since_opts *opts, const struct session_opts *session,
	      const struct arguments *args, struct error *err)
{
	struct query query = { .directory = opts->directory ? opts->directory : DEFAULT_HISTORY_DIR,
			       .lists_waits = opts->lists_waits,
			       .whom = session->selection,
			       .json = session->json,
			       .err = err };
	struct output *output;
	int result;

	if (take_span(&query, opts, err) || refuse_live_options(session, args, err) ||
	    take_words(&query, args, err) || take_selection(&query, err) ||
	    history_check(query.directory, err) || output_new(session->output, "-o", &output, err))
		return -EINVAL;
	result = answer_into(output, &query, err);
	output_free(output);
	return result;
}
