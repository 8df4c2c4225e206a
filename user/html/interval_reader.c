#include "html/interval_reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/units.h"

/* NULL unless `object` has this member, of this type. */
static json_object *member(json_object *object, const char *name, json_type type)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, name, &value);
	return json_object_is_type(value, type) ? value : NULL;
}

/* A line that went through jq may have 1e+17 for a whole number. */
static bool as_number(json_object *value, uint64_t *number)
{
	double real = json_object_get_double(value);

	if (json_object_is_type(value, json_type_int) && real >= 0 && real < 0x1p63)
		*number = json_object_get_uint64(value);
	else if (json_object_is_type(value, json_type_double) && real > 0x1p53 && real < 0x1p63)
		*number = (uint64_t)real;
	else
		return false;
	return true;
}

static int bad_member(const char *name, const char *kind, struct error *err)
{
	return error_input(err, "\"%s\" is missing or not %s; give the lines as wakelat wrote them",
			   name, kind);
}

static int read_number(json_object *object, const char *name, uint64_t *number, struct error *err)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, name, &value);
	return as_number(value, number) ? 0 : bad_member(name, "a whole number from 0", err);
}

/* The bytes for which the \xNN of a name stand, so that they are not escaped twice. */
static char *unescape(const char *text)
{
	char *bytes = strdup(text), *to = bytes;

	while (bytes && *text) {
		bool escape = text[0] == '\\' && text[1] == 'x' && isxdigit((uint8_t)text[2]) &&
			      isxdigit((uint8_t)text[3]);
		long byte = escape ? strtol((char[]){ text[2], text[3], 0 }, NULL, 16) : 0;

		*to++ = (char)(byte ? byte : *text);
		text += byte ? 4 : 1;
	}
	if (bytes)
		*to = '\0';
	return bytes;
}

/* A waker is an object with a name and a pid; the other keys are plain values. */
static char *read_value(json_object *value, bool without_ids)
{
	json_object *comm = member(value, "comm", json_type_string);
	json_object *pid = member(value, "pid", json_type_int);
	char text[256];

	if (!comm)
		return unescape(value ? json_object_get_string(value) : "-");
	if (!json_object_get_int64(pid) || without_ids)
		return unescape(json_object_get_string(comm));
	snprintf(text, sizeof(text), "%s[%s]", json_object_get_string(comm),
		 json_object_get_string(pid));
	return unescape(text);
}

static int read_key(json_object *row, bool without_ids, struct run *run, char *values[KEY_FIELDS],
		    struct error *err)
{
	unsigned int mask = 0;

	for (size_t i = 0; i < KEY_FIELDS; i++) {
		json_object *value;

		if (!json_object_object_get_ex(row, key_names[i], &value) ||
		    (without_ids && (i == KEY_PID || i == KEY_TID)))
			continue;
		values[i] = read_value(value, without_ids);
		if (!values[i])
			return error_no_memory(err);
		mask |= KEY_BIT(i);
	}
	if (run->row_count && mask != run->key_mask)
		return error_input(err, "its rows have other keys than the rows before; "
					"keep each run in a file of its own");
	run->key_mask = mask;
	return 0;
}

/* Each bucket is [low, high, count]. */
static int read_fine(json_object *row, struct row *figures, struct error *err)
{
	json_object *fine = member(row, "fine", json_type_array);
	uint64_t left = figures->count;
	size_t at = 0;

	if (!fine)
		return bad_member("fine", "a list of buckets", err);
	for (; at < json_object_array_length(fine); at++) {
		json_object *bucket = json_object_array_get_idx(fine, at);
		uint64_t low, count;

		if (!json_object_is_type(bucket, json_type_array) ||
		    !as_number(json_object_array_get_idx(bucket, 0), &low) ||
		    !as_number(json_object_array_get_idx(bucket, 2), &count))
			return bad_member("fine", "a list of buckets", err);
		if (count > left)
			break;
		left -= count;
		if (histogram_add(&figures->fine, fine_bucket(low), count))
			return error_no_memory(err);
	}
	if (left || at < json_object_array_length(fine))
		return error_input(err, "a row's \"fine\" buckets do not add up to its \"count\"; "
					"give the lines as wakelat wrote them");
	return 0;
}

static bool overflows(const struct row *total, const struct row *more)
{
	return more->count > UINT64_MAX - total->count ||
	       more->sum_ns > UINT64_MAX - total->sum_ns ||
	       more->run_ns > UINT64_MAX - total->run_ns;
}

static int read_row(json_object *row, bool without_ids, struct run *run, struct error *err)
{
	char *values[KEY_FIELDS] = { 0 };
	struct row figures = { 0 };
	int result = read_number(row, "count", &figures.count, err);

	if (!result)
		result = read_number(row, "sum_ns", &figures.sum_ns, err);
	if (!result)
		result = read_number(row, "run_ns", &figures.run_ns, err);
	if (!result)
		result = read_number(row, "max_ns", &figures.max_ns, err);
	if (!result)
		result = read_fine(row, &figures, err);
	if (!result)
		result = read_key(row, without_ids, run, values, err);
	if (!result && overflows(&run->total.figures, &figures))
		result = error_input(err, "the run's totals pass 2^64 here; split the file");
	if (!result && run_add_row(run, values, &figures))
		result = error_no_memory(err);
	for (size_t i = 0; i < KEY_FIELDS; i++)
		free(values[i]);
	row_release(&figures);
	return result;
}

/* Without the time in each state, the interval counts for the state in which it ended. */
static void read_shares(json_object *group, double shares[STATES])
{
	json_object *times = member(group, "state_ns", json_type_object);
	const char *last = json_object_get_string(member(group, "state", json_type_string));
	double total = 0;

	for (enum state state = 0; state < STATES; state++) {
		uint64_t ns = 0;

		as_number(member(times, state_name(state), json_type_int), &ns);
		total += shares[state] = (double)ns;
	}
	for (enum state state = 0; state < STATES; state++)
		shares[state] =
			total ? shares[state] / total : last && !strcmp(last, state_name(state));
}

static int read_group(json_object *group, struct run *run, struct error *err)
{
	json_object *name = member(group, "name", json_type_string);
	double shares[STATES];
	int result;

	if (!name)
		return bad_member("name", "a string, in a group", err);
	read_shares(group, shares);
	result = run_add_group(run, json_object_get_string(name), shares);
	if (result == -E2BIG)
		return error_input(err, "a page shows at most %d groups; split the file",
				   RUN_MAX_GROUPS);
	return result ? error_no_memory(err) : 0;
}

/* "time" is when the interval ended. */
static int read_start_time(json_object *line, uint64_t length_ns, uint64_t *ns, struct error *err)
{
	const char *text = json_object_get_string(member(line, "time", json_type_string));
	struct tm utc = { 0 };
	const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &utc) : NULL;
	size_t digits = rest && *rest == '.' ? 1 + strspn(rest + 1, "0123456789") : 0;
	char fraction[5] = "0";
	uint64_t end_ns;

	if (!rest || strcmp(rest + digits, "Z") || utc.tm_year < 70 || utc.tm_year > 600)
		return bad_member("time", "like 2026-12-25T10:00:00.000Z", err);
	memcpy(fraction, rest, MIN(digits, sizeof(fraction) - 1));
	end_ns = timegm(&utc) * NS_PER_S + (uint64_t)(strtod(fraction, NULL) * 1e9 + 0.5);
	*ns = end_ns - MIN(length_ns, end_ns);
	return 0;
}

static int begin_interval(json_object *line, struct run *run, struct error *err)
{
	struct table_totals totals;
	int result = read_number(line, "start_ns", &totals.start_ns, err);

	if (!result)
		result = read_number(line, "end_ns", &totals.end_ns, err);
	if (!result)
		result = read_number(line, "dropped", &totals.dropped, err);
	if (!result)
		result = read_number(line, "discarded", &totals.discarded, err);
	if (result)
		return result;
	if (totals.end_ns < totals.start_ns ||
	    (run->intervals && totals.start_ns < run->columns[run->column_count - 1].end_ns))
		return error_input(err, "time runs backwards here; keep each run in a file of its "
					"own, with its lines in order");
	if (!run->intervals)
		result = read_start_time(line, totals.end_ns - totals.start_ns,
					 &run->realtime_start_ns, err);
	if (!result && run_begin_interval(run, &totals))
		return error_no_memory(err);
	return result;
}

int interval_read(json_object *line, bool without_ids, struct run *run, struct error *err)
{
	json_object *type = member(line, "type", json_type_string);
	json_object *rows = member(line, "rows", json_type_array);
	json_object *groups = member(line, "groups", json_type_array);
	uint64_t version = 0;
	int result;

	if (!type)
		return bad_member("type", "a string", err);
	if (strcmp(json_object_get_string(type), "interval"))
		return 0;
	result = read_number(line, "version", &version, err);
	if (result)
		return result;
	if (version != 1)
		return error_input(err,
				   "it has version %" PRIu64 ", and this wakelat reads version 1; "
				   "use the wakelat that wrote it",
				   version);
	if (!rows)
		return bad_member("rows", "a list", err);
	result = begin_interval(line, run, err);
	for (size_t i = 0; !result && i < json_object_array_length(rows); i++)
		result = read_row(json_object_array_get_idx(rows, i), without_ids, run, err);
	for (size_t i = 0; !result && groups && i < json_object_array_length(groups); i++)
		result = read_group(json_object_array_get_idx(groups, i), run, err);
	return result;
}
