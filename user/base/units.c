#include "base/units.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"
#define KIB UINT64_C(1024)

struct unit {
	const char *name;
	uint64_t ns;
};

/* Those that we print, smallest first. */
static const struct unit units[] = {
	{ "ns", 1 },	   { "us", NS_PER_US },	   { "ms", NS_PER_MS },
	{ "s", NS_PER_S }, { "m", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S },
};

/* Those that we read, in any case. A table of these ends with { 0 }. */
struct spellings {
	const char *names;
	uint64_t worth;
};

static const struct spellings time_units[] = {
	{ "ns nsec nsecs nanosecond nanoseconds", 1 },
	/* With the micro sign and the Greek mu. */
	{ "us usec usecs microsecond microseconds \xc2\xb5s \xce\xbcs", NS_PER_US },
	{ "ms msec msecs millisecond milliseconds", NS_PER_MS },
	{ "s sec secs second seconds", NS_PER_S },
	{ "m min mins minute minutes", 60 * NS_PER_S },
	{ "h hr hrs hour hours", 3600 * NS_PER_S },
	{ "d day days", 86400 * NS_PER_S },
	{ "w week weeks", NS_PER_S * 86400 * 7 },
	{ 0 },
};

static const struct spellings size_units[] = {
	{ "b byte bytes", 1 },	      { "k kb ki kib", KIB },	    { "m mb mi mib", KIB << 10 },
	{ "g gb gi gib", KIB << 20 }, { "t tb ti tib", KIB << 30 }, { 0 },
};

static const struct spellings count_units[] = { { "k", 1000 }, { "m", 1000000 }, { 0 } };

/* 0 if the table has no such name. */
static uint64_t worth_of(const struct spellings *table, const char *name, size_t length)
{
	for (; table->names; table++)
		for (const char *at = table->names; *at; at += strspn(at, " ")) {
			size_t size = strcspn(at, " ");

			if (size == length && !strncasecmp(at, name, length))
				return table->worth;
			at += size;
		}
	return 0;
}

/* A decimal number and the word after it, as in "1.5 ms". */
struct term {
	const char *whole;
	const char *fraction;
	size_t fraction_digits;
	const char *unit;
	size_t unit_length;
};

/* Returns what follows the term, or NULL if there is no number. */
static const char *scan_term(const char *text, struct term *term)
{
	size_t whole_digits;

	term->whole = text + strspn(text, BLANKS);
	whole_digits = strspn(term->whole, DIGITS);
	term->fraction = term->whole + whole_digits + (term->whole[whole_digits] == '.');
	term->fraction_digits = strspn(term->fraction, DIGITS);
	term->unit = term->fraction + term->fraction_digits;
	term->unit += strspn(term->unit, BLANKS);
	term->unit_length = strcspn(term->unit, DIGITS BLANKS);
	text = term->unit + term->unit_length;
	return whole_digits + term->fraction_digits ? text + strspn(text, BLANKS) : NULL;
}

/* Rounded down, and UINT64_MAX if it is more. */
static uint64_t term_value(const struct term *term, uint64_t worth)
{
	uint64_t whole, fraction = 0;

	for (size_t i = term->fraction_digits; i--;)
		fraction = (fraction + (uint64_t)(term->fraction[i] - '0') * worth) / 10;
	if (__builtin_mul_overflow(strtoull(term->whole, NULL, 10), worth, &whole) ||
	    __builtin_add_overflow(whole, fraction, &whole))
		return UINT64_MAX;
	return whole;
}

bool is_time_unit(const char *word)
{
	return worth_of(time_units, word, strlen(word));
}

/* Each unit is smaller than the one before. Only a number that stands alone may lack one. */
static int add_up_terms(const char *text, uint64_t bare_unit_ns, uint64_t *total)
{
	uint64_t former = UINT64_MAX;

	*total = 0;
	do {
		struct term term;
		uint64_t worth;

		text = scan_term(text, &term);
		if (!text)
			return -EINVAL;
		worth = worth_of(time_units, term.unit, term.unit_length);
		if (!term.unit_length && !*text && former == UINT64_MAX) {
			if (!bare_unit_ns)
				return -ENODATA;
			worth = bare_unit_ns;
		}
		if (!worth || worth >= former)
			return -EINVAL;
		*total += MIN(term_value(&term, worth), DURATION_MAX_NS + 1);
		former = worth;
	} while (*text);
	return 0;
}

int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns, struct error *err)
{
	uint64_t total;
	int code = add_up_terms(text, bare_unit_ns, &total);

	if (strchr(text, ','))
		return error_input(
			err, "'%s' is not a time; write a decimal point and no comma, as in 1.5s",
			text);
	if (code == -ENODATA)
		return error_input(err, "'%s' has no unit; write it like 1024ns, 400us or 10ms",
				   text);
	if (code)
		return error_input(err, "'%s' is not a time; write it like 400us, 10ms, 1.5s or 2m",
				   text);
	if (total > DURATION_MAX_NS)
		return error_input(err, "'%s' is more than a year; give a shorter time", text);
	if (!total)
		return error_input(
			err, "'%s' is no time at all; give a time above zero, such as 10ms", text);
	*ns = total;
	return 0;
}

/* Without a unit a fraction is refused, as "1.000" may mean a thousand. */
static int parse_scaled(const char *text, const struct spellings *table, uint64_t min, uint64_t max,
			uint64_t *value, struct error *err)
{
	struct term term;
	const char *rest = scan_term(text, &term);
	uint64_t worth = 0, number;

	if (rest && !*rest)
		worth = term.unit_length ? worth_of(table, term.unit, term.unit_length)
					 : !strchr(text, '.');
	number = worth ? term_value(&term, worth) : 0;
	if (!worth || number < min || number > max || number == UINT64_MAX)
		return error_input(err,
				   "'%s' is %s; give a whole number from %" PRIu64 " to %" PRIu64
				   ", which may end in k or M",
				   text, worth ? "out of range" : "not a number", min, max);
	*value = number;
	return 0;
}

int parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *value, struct error *err)
{
	return parse_scaled(text, size_units, min, max, value, err);
}

int parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *value, struct error *err)
{
	return parse_scaled(text, count_units, min, max, value, err);
}

int parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value, struct error *err)
{
	bool digits_only = *text && !text[strspn(text, DIGITS)];
	uint64_t number;

	errno = 0;
	number = strtoull(text, NULL, 10);
	if (!digits_only || errno || number < min || number > max)
		return error_input(err,
				   "'%s' is %s; give a whole number from %" PRIu64 " to %" PRIu64,
				   text, digits_only ? "out of range" : "not a number", min, max);
	*value = number;
	return 0;
}

struct short_text format_duration(uint64_t ns)
{
	const struct unit *unit = units;
	struct short_text out;
	uint64_t tenths;

	/* From 999.5 of a unit on, rounding would print 1000. */
	while (unit->ns < NS_PER_S && ns >= unit->ns * 1000 - unit->ns / 2)
		unit++;
	tenths = unit->ns == 1 ? ns * 10 : ns / (unit->ns / 10) + ns / (unit->ns / 20) % 2;
	if (unit->ns > 1 && tenths < 1000 && (tenths < 100 || unit->ns > NS_PER_US))
		snprintf(out.text, sizeof(out.text), "%u.%u%s", (unsigned int)tenths / 10,
			 (unsigned int)tenths % 10, unit->name);
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s",
			 ns / unit->ns + (ns % unit->ns * 2 >= unit->ns), unit->name);
	return out;
}

struct short_text format_exact_duration(uint64_t ns)
{
	const struct unit *unit = &units[ARRAY_SIZE(units) - 1];
	struct short_text out;
	uint64_t rest;
	int used;

	/* Minutes and hours only when they are whole. */
	while (unit > units && (ns < unit->ns || (unit->ns > NS_PER_S && ns % unit->ns)))
		unit--;
	used = snprintf(out.text, sizeof(out.text), "%" PRIu64, ns / unit->ns);
	rest = ns % unit->ns;
	if (rest)
		out.text[used++] = '.';
	for (; rest; rest = rest * 10 % unit->ns)
		out.text[used++] = (char)('0' + rest * 10 / unit->ns);
	snprintf(out.text + used, sizeof(out.text) - used, "%s", unit->name);
	return out;
}

int parse_range(const char *text, uint64_t max, uint64_t *first, uint64_t *last, struct error *err)
{
	const char *dash = strchr(text + !!*text, '-');
	char first_text[32];

	snprintf(first_text, sizeof(first_text), "%.*s", dash ? (int)(dash - text) : 31, text);
	return parse_number(first_text, 0, max, first, err) ||
			       parse_number(dash ? dash + 1 : text, *first, max, last, err)
		       ? -EINVAL
		       : 0;
}

struct short_text format_length(uint64_t ns)
{
	unsigned int seconds = (ns + NS_PER_S / 2) / NS_PER_S;
	struct short_text text = format_duration(ns);

	if (seconds >= 3600)
		snprintf(text.text, sizeof(text.text), "%uh%02um", seconds / 3600,
			 seconds / 60 % 60);
	else if (seconds >= 100)
		snprintf(text.text, sizeof(text.text), "%um%02us", seconds / 60, seconds % 60);
	return text;
}
