#include "html/run_reader.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "html/interval_reader.h"

struct line {
	char *text;
	size_t length;
	size_t capacity;
	bool whole; /* it ended with a newline */
};

/* As getline(), which would take all memory for a file without newlines. */
static int read_line(FILE *in, struct line *line, struct error *err)
{
	int byte = 0;

	for (line->length = 0; byte != '\n' && (byte = getc_unlocked(in)) != EOF;) {
		if (line->length == RUN_MAX_LINE_BYTES)
			return error_input(err, "it is longer than %zu MB, so it is no report",
					   RUN_MAX_LINE_BYTES >> 20);
		if (line->length + 1 >= line->capacity) {
			size_t capacity = MAX(2 * line->capacity, 4096);
			char *text = realloc(line->text, capacity);

			if (!text)
				return error_no_memory(err);
			line->text = text;
			line->capacity = capacity;
		}
		line->text[line->length++] = (char)byte;
	}
	if (ferror(in))
		return error_system(err, -errno, "read it");
	if (line->length)
		line->text[line->length] = '\0';
	line->whole = byte == '\n';
	return 0;
}

static const char *skip_blanks(const char *text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
		text += strlen(byte_order_mark);
	return text + strspn(text, " \t\r\n");
}

/*
 * Empties each list of numbers that starts with `opening`. Half of a line is buckets that
 * the page does not use, and json-c would spend most of the time on allocating them.
 */
static void empty_lists(struct line *line, const char *opening)
{
	char *at = line->text;

	while ((at = strstr(at, opening))) {
		char *inside = at + strlen(opening), *end;

		at = inside + strspn(inside, "[],0123456789nul");
		end = memrchr(inside, ']', at - inside);
		if (end)
			memset(inside, ' ', end - inside);
	}
}

static int refuse_text(const char *text, struct error *err)
{
	if (!strncmp(text, "\x1f\x8b", 2))
		return error_input(err, "it is compressed; use: zcat FILE | wakelat report -");
	return error_input(err, "it is not a JSON object; record with 'wakelat watch --json -i 1 "
				"-o FILE', which keeps other output apart");
}

/* Returns 1 for a line that starts an object and does not finish it. */
static int add_line(struct line *line, struct json_tokener *tokener, bool without_ids,
		    struct run *run, struct error *err)
{
	const char *text = skip_blanks(line->text);
	size_t length = line->length - (text - line->text);
	struct json_object *object;
	int result;

	if (!length)
		return 0;
	/* After a crash, a file may end in zeros. */
	if (*text != '{')
		return !*text && !line->whole ? 1 : refuse_text(text, err);
	empty_lists(line, "\"log2\":[");
	empty_lists(line, "\"linear\":[");
	json_tokener_reset(tokener);
	object = json_tokener_parse_ex(tokener, text, (int)length);
	if (!object)
		return 1;
	if (json_tokener_get_parse_end(tokener) < length)
		result =
			error_input(err, "text follows its JSON object; keep to one object a line");
	else
		result = interval_read(object, without_ids, run, err);
	json_object_put(object);
	return result;
}

static int read_lines(FILE *in, struct json_tokener *tokener, bool without_ids, struct run *run,
		      uint64_t *cut_line, struct error *err)
{
	struct line line = { 0 };
	uint64_t number = 0;
	int result;

	do {
		number++;
		result = read_line(in, &line, err);
		if (result || !line.length)
			break;
		if (*cut_line && *skip_blanks(line.text)) {
			number = *cut_line;
			result = error_input(err, "it is not one whole JSON object; remove it, or "
						  "undo pretty-printing with 'jq -c'");
		} else if (!*cut_line) {
			result = add_line(&line, tokener, without_ids, run, err);
		}
		if (result > 0)
			*cut_line = number;
	} while (result >= 0);
	free(line.text);
	if (result < 0)
		error_prefix(err, "line %" PRIu64 ": ", number);
	return result;
}

int run_read(FILE *in, bool without_ids, struct run *run, uint64_t *cut_line, struct error *err)
{
	struct json_tokener *tokener = json_tokener_new();
	int result;

	*cut_line = 0;
	if (!tokener)
		return error_no_memory(err);
	result = read_lines(in, tokener, without_ids, run, cut_line, err);
	json_tokener_free(tokener);
	if (!result && !run->intervals)
		return error_input(err, "it holds no whole report of watch or govern; record one "
					"with 'wakelat watch --json -i 1 -o FILE'");
	return result;
}
