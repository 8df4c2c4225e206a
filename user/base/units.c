#include "base/units.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define DIGITS "0123456789"

struct unit {
	const char *name;
	uint64_t ns;
};

/* Smallest first. */
static const struct unit units[] = {
	{ "ns", 1 },	   { "us", NS_PER_US },	   { "ms", NS_PER_MS },
	{ "s", NS_PER_S }, { "m", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S },
};

/* The micro sign, the Greek mu, and the long form of minutes. */
static const struct unit other_spellings[] = {
	{ "\xc2\xb5s", NS_PER_US },
	{ "\xce\xbcs", NS_PER_US },
	{ "min", 60 * NS_PER_S },
};

static uint64_t unit_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(name, units[i].name))
			return units[i].ns;
	for (size_t i = 0; i < ARRAY_SIZE(other_spellings); i++)
		if (!strcmp(name, other_spellings[i].name))
			return other_spellings[i].ns;
	return 0;
}

/* What the `count` digits after a decimal point are worth, rounded down. */
static uint64_t fraction_ns(const char *digits, size_t count, uint64_t unit_ns)
{
	uint64_t ns = 0;

	while (count--)
		ns = (ns + (uint64_t)(digits[count] - '0') * unit_ns) / 10;
	return ns;
}

int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns, struct error *err)
{
	size_t whole_digits = strspn(text, DIGITS);
	const char *fraction = text + whole_digits + (text[whole_digits] == '.');
	size_t fraction_digits = strspn(fraction, DIGITS);
	const char *suffix = fraction + fraction_digits;
	uint64_t unit_ns = *suffix ? unit_named(suffix) : bare_unit_ns;
	uint64_t whole, total;

	if (strchr(text, ','))
		return error_input(
			err, "'%s' is not a time; write a decimal point and no comma, as in 1.5s",
			text);
	if (!(whole_digits + fraction_digits) || (*suffix && !unit_ns))
		return error_input(err, "'%s' is not a time; write it like 400us, 10ms, 1.5s or 2m",
				   text);
	if (!unit_ns)
		return error_input(err, "'%s' has no unit; write it like 1024ns, 400us or 10ms",
				   text);

	whole = strtoull(text, NULL, 10);
	total = whole * unit_ns + fraction_ns(fraction, fraction_digits, unit_ns);
	if (whole > DURATION_MAX_NS / unit_ns || total > DURATION_MAX_NS)
		return error_input(err, "'%s' is more than a year; give a shorter time", text);
	if (!total)
		return error_input(
			err, "'%s' is no time at all; give a time above zero, such as 10ms", text);
	*ns = total;
	return 0;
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
