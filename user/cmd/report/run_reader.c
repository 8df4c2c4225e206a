#include "cmd/report/run_reader.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cmd/report/interval_reader.h"
#include "cmd/report/why_reader.h"
#include "history/reader.h"

static int add_line(struct run_reading *reading, const struct json_line *line, struct error *err)
{
	switch (line->type) {
	case LINE_INTERVAL:
		return interval_read(reading, line, err);
	case LINE_WHY:
		return why_read(reading, line, err);
	case LINE_WAIT:
		return wait_read(reading, line, err);
	case LINE_USUAL:
		return usual_read(reading, line, err);
	case LINE_HISTORY:
		return history_period_read(reading, line, err);
	default:
		return 0;
	}
}

/* `cut_line` is the number of a line that was cut short, which only the last may be. */
static int read_line(struct run_reading *reading, struct line *line, uint64_t *cut_line,
		     struct error *err)
{
	char *text = line->text + strspn(line->text, " \t");
	size_t length = line->length - (text - line->text);
	struct json_line parsed;
	int result;

	/* After a crash, a file may end in zeros. */
	if (!*text && !line->whole && length && !*cut_line)
		*cut_line = line->number;
	if (!length || (!*text && !line->whole) || is_own_message(text))
		return 0;
	if (*cut_line) {
		line->number = *cut_line;
		return error_input(err, "it is not one whole JSON object; remove it, or undo "
					"pretty-printing with 'jq -c'");
	}
	if (*text == '[')
		return error_input(err, "it is not a JSON object; if the file is one list of "
					"them, pass it through \"jq -c '.[]'\"");
	if (*text != '{')
		return error_input(err,
				   "it is not a JSON object; record with 'wakelat watch --json "
				   "-i 1 -o FILE', which keeps other output apart");
	result = line_parse((struct field){ text, length }, &parsed, err);
	if (result != -ENODATA)
		return result ? -EINVAL : add_line(reading, &parsed, err);
	*cut_line = line->number;
	return 0;
}

static int read_lines(struct run_reading *reading, struct line_reader *in, struct error *err)
{
	uint64_t cut_line = 0;
	struct line line;
	int result;

	do
		result = line_reader_next(in, &line, err);
	while (result > 0 && !(result = read_line(reading, &line, &cut_line, err)));
	if (result == -ENODATA)
		run_add_notice(reading->run,
			       "the compressed data stops short, so line %" PRIu64
			       " and any after it are left out",
			       line.number);
	else if (result)
		error_prefix(err, "line %" PRIu64 ": ", line.number);
	else if (cut_line)
		run_add_notice(reading->run, "line %" PRIu64 " is cut short and is left out",
			       cut_line);
	return result == -ENODATA ? 0 : result;
}

int run_read(struct line_reader *in, bool without_ids, struct saved_run *run, struct error *err)
{
	struct run_reading reading = { .run = run, .wanted = ALL_TIME, .without_ids = without_ids };
	int result;

	digest_init(&reading.digest, ALL_TIME, NULL);
	result = read_lines(&reading, in, err);
	rank_waiters(&reading);
	digest_release(&reading.digest);
	if (!result && !run_span(run).end_ns)
		return error_input(err, "it holds no whole report of watch, govern, why or slow; "
					"record one with 'wakelat watch --json -i 1 -o FILE'");
	return result;
}

struct history_reading {
	struct run_reading reading;
	uint64_t bad_lines;
	struct error first_fault;
	struct error *err;
};

/* Nobody mends a history by hand, so a line that cannot be used is counted and passed over. */
static int on_history_line(const struct past_line *line, void *context)
{
	struct history_reading *history = context;
	int result;

	if (!spans_overlap(line->span, history->reading.wanted))
		return usuals_add(&history->reading.digest.usuals, line)
			       ? error_no_memory(history->err)
			       : 0;
	result = add_line(&history->reading, &line->json, history->err);
	if (result == -ENOMEM)
		return result;
	if (result && !history->bad_lines++)
		history->first_fault = *history->err;
	return 0;
}

static void on_bad_file(const char *path, const char *problem, void *context)
{
	struct history_reading *history = context;

	run_add_notice(history->reading.run, "%s: %s", basename(path), problem);
}

int run_read_history(const char *directory, struct time_span span, struct saved_run *run,
		     struct error *err)
{
	struct history_reading history = { .reading = { .run = run, .wanted = span }, .err = err };
	const struct history_visitor visitor = { on_history_line, on_bad_file, &history };
	const char *fault = history.first_fault.text;
	/* The order of the workloads depends on what was usual for them, also before the span. */
	struct time_span day =
		span_ending_at(MIN(span.end_ns, clock_ns(CLOCK_REALTIME)), USUAL_WINDOW_NS);
	int result;

	digest_init(&history.reading.digest, ALL_TIME, NULL);
	result = history_read(directory, span_union(span, day), &visitor, err);
	run->causes.is_history = true;
	rank_waiters(&history.reading);
	digest_release(&history.reading.digest);
	if (history.bad_lines)
		run_add_notice(run,
			       "%" PRIu64 " of its lines could not be used; of the first, %.*s",
			       history.bad_lines, (int)strcspn(fault, ";"), fault);
	if (result || run_span(run).end_ns)
		return result;
	if (span.start_ns || span.end_ns != UINT64_MAX)
		return error_input(err, "%s has nothing from that time; widen --since and --until",
				   directory);
	return error_input(err,
			   "%s holds no history; give a directory of 'wakelat serve --history', "
			   "or a file of JSON lines",
			   directory);
}
