#include "cmd/report/run_reader.h"

#include <inttypes.h>
#include <strings.h>

#include "cli/command.h"
#include "history/reader.h"
#include "cmd/report/reading.h"

static const struct line_type {
	const char *name;
	int (*read)(struct reading *reading, struct error *err);
} line_types[] = {
	{ "interval", interval_read },
	{ "why", why_read },
	{ "wait", wait_read },
	{ "history", history_period_read },
};

static int read_typed(struct reading *reading, const struct line_type *type, struct error *err)
{
	uint64_t version;

	if (read_number(reading->line.head, "version", &version, err))
		return -EINVAL;
	if (version != 1)
		return error_input(err,
				   "it has version %" PRIu64 ", and this wakelat reads version 1; "
				   "use the wakelat that wrote it",
				   version);
	return type->read(reading, err);
}

/* Returns 1 for a line that starts an object and does not finish it. */
static int read_object(struct reading *reading, const char *text, size_t length, struct error *err)
{
	int result = json_line_parse(&reading->line, text, length, err);
	const char *type;

	if (result)
		return result;
	type = member_text(reading->line.head, "type");
	for (size_t i = 0; i < ARRAY_SIZE(line_types); i++)
		if (!strcasecmp(type, line_types[i].name))
			return read_typed(reading, &line_types[i], err);
	/* A later wakelat may write more types, but they will be plain words. */
	if (!*type || type[strspn(type, "abcdefghijklmnopqrstuvwxyz0123456789_-")])
		return bad_member("type", "a word such as \"interval\"", err);
	return 0;
}

/*
 * Empties each list of numbers that starts with `opening`. Half of a line is buckets that
 * the page does not use, and json-c would spend most of the time on allocating them.
 */
static void empty_lists(char *at, const char *opening)
{
	while ((at = strstr(at, opening))) {
		char *inside = at + strlen(opening), *end;

		at = inside + strspn(inside, "[],0123456789nul");
		end = memrchr(inside, ']', at - inside);
		if (end)
			memset(inside, ' ', end - inside);
	}
}

/* `cut_line` is the number of a line that was cut short, which only the last may be. */
static int read_line(struct reading *reading, struct line *line, uint64_t *cut_line,
		     struct error *err)
{
	char *text = line->text + strspn(line->text, " \t");
	size_t length = line->length - (text - line->text);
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
	empty_lists(text, "\"log2\":[");
	empty_lists(text, "\"linear\":[");
	result = read_object(reading, text, length, err);
	if (result > 0)
		*cut_line = line->number;
	return MIN(result, 0);
}

static int read_lines(struct reading *reading, struct line_reader *in, struct error *err)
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

int run_read(struct line_reader *in, bool without_ids, struct run *run, struct error *err)
{
	struct reading reading = { .run = run, .without_ids = without_ids };
	int result = read_lines(&reading, in, err);

	json_line_release(&reading.line);
	if (!result && !run_span(run).end_ns)
		return error_input(err, "it holds no whole report of watch, govern, why or slow; "
					"record one with 'wakelat watch --json -i 1 -o FILE'");
	return result;
}

struct history_reading {
	struct reading reading;
	uint64_t bad_lines;
	struct error first_fault;
	struct error *err;
};

/* Nobody mends a history by hand, so a line that cannot be used is counted and passed over. */
static int on_history_line(const struct history_line *line, void *context)
{
	struct history_reading *history = context;
	int result = read_object(&history->reading, line->text.at, line->text.length, history->err);

	if (result == -ENOMEM)
		return result;
	if (result > 0)
		error_set(history->err, EXIT_BAD_INPUT, "it is not one whole JSON object");
	if (result && !history->bad_lines++)
		history->first_fault = *history->err;
	return 0;
}

static void on_bad_file(const char *path, const char *problem, void *context)
{
	struct history_reading *history = context;

	run_add_notice(history->reading.run, "%s: %s", basename(path), problem);
}

int run_read_history(const char *directory, struct time_span span, struct run *run,
		     struct error *err)
{
	struct history_reading history = { .reading.run = run, .err = err };
	const struct history_visitor visitor = { on_history_line, on_bad_file, &history };
	const char *fault = history.first_fault.text;
	int result = history_read(directory, span, &visitor, err);

	json_line_release(&history.reading.line);
	run->causes.is_history = true;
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
