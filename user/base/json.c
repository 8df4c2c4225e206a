#include "base/json.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/units.h"

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->out);
	json->needs_comma = true;
	if (!key)
		return;
	putc_unlocked('"', json->out);
	fputs_unlocked(key, json->out);
	putc_unlocked('"', json->out);
	putc_unlocked(':', json->out);
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc_unlocked(bracket, json->out);
	json->needs_comma = false;
}

static void close_bracket(struct json *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->needs_comma = true;
}

struct json json_begin_line(FILE *out, const char *type, unsigned int version)
{
	struct json json = { .out = out };

	json_begin_object(&json, NULL);
	json_string(&json, "type", type);
	json_uint(&json, "version", version);
	return json;
}

void json_end_line(struct json *json)
{
	json_end_object(json);
	putc_unlocked('\n', json->out);
}

void json_begin_object(struct json *json, const char *key)
{
	open_bracket(json, key, '{');
}

void json_end_object(struct json *json)
{
	close_bracket(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
	open_bracket(json, key, '[');
}

void json_end_array(struct json *json)
{
	close_bracket(json, ']');
}

enum {
	MAX_DIGITS = 20
};

/* Writes backwards from `end`, and returns the start. printf would be most of a report's time. */
static char *digits_before(char *end, uint64_t value)
{
	for (; value >= 100; value /= 100) {
		unsigned int pair = value % 100;

		*--end = (char)('0' + pair % 10);
		*--end = (char)('0' + pair / 10);
	}
	*--end = (char)('0' + value % 10);
	if (value >= 10)
		*--end = (char)('0' + value / 10);
	return end;
}

static void put_digits(FILE *out, uint64_t value)
{
	char text[MAX_DIGITS], *end = text + sizeof(text), *start = digits_before(end, value);

	fwrite_unlocked(start, 1, end - start, out);
}

void json_bucket(struct json *json, uint64_t low, uint64_t high, uint64_t count)
{
	static const char null[4] = { 'n', 'u', 'l', 'l' };
	char text[3 * MAX_DIGITS + 5], *end = text + sizeof(text), *at = end;

	*--at = ']';
	at = digits_before(at, count);
	*--at = ',';
	at = high == UINT64_MAX ? memcpy(at - sizeof(null), null, sizeof(null))
				: digits_before(at, high);
	*--at = ',';
	at = digits_before(at, low);
	*--at = '[';
	if (json->needs_comma)
		*--at = ',';
	json->needs_comma = true;
	fwrite_unlocked(at, 1, end - at, json->out);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	put_digits(json->out, value);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	if (value < 0)
		putc_unlocked('-', json->out);
	put_digits(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_double(struct json *json, const char *key, double value)
{
	begin_value(json, key);
	if (isfinite(value))
		fprintf(json->out, "%.10g", value);
	else
		fputs_unlocked("null", json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs_unlocked(value ? "true" : "false", json->out);
}

void json_null(struct json *json, const char *key)
{
	begin_value(json, key);
	fputs_unlocked("null", json->out);
}

void json_name(struct json *json, const char *key, const char *name, size_t max)
{
	size_t end = strnlen(name, max);
	char piece[TEXT_PIECE_SIZE];

	begin_value(json, key);
	putc_unlocked('"', json->out);
	for (size_t at = 0; at < end;) {
		at += text_next_piece(piece, name + at, end - at);
		if (piece[0] == '"' || piece[0] == '\\')
			putc_unlocked('\\', json->out);
		fputs_unlocked(piece, json->out);
	}
	putc_unlocked('"', json->out);
}

void json_string(struct json *json, const char *key, const char *text)
{
	json_name(json, key, text, WHOLE_STRING);
}

void json_time(struct json *json, const char *key, uint64_t realtime_ns)
{
	time_t seconds = (time_t)(realtime_ns / NS_PER_S);
	struct tm utc;
	char text[32];

	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
	begin_value(json, key);
	fprintf(json->out, "\"%s.%03uZ\"", text,
		(unsigned int)(realtime_ns % NS_PER_S / NS_PER_MS));
}
