#include "base/timestamp.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/units.h"

#define DAY_S 86400
#define LAST_YEAR 2261 /* nanoseconds since the epoch fill 63 bits in 2262 */

static const char *scan_fraction(const char *text, uint64_t *ns)
{
	if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
		return text;
	for (uint64_t worth = NS_PER_S / 10; isdigit((unsigned char)*++text); worth /= 10)
		*ns += worth * (uint64_t)(*text - '0');
	return text;
}

/* Returns what follows the date and the time, or NULL. */
static const char *scan_date_and_time(const char *text, struct tm *fields, uint64_t *fraction_ns)
{
	text = strptime(text, " %Y-%m-%d", fields);
	if (!text || !*text || !strchr("Tt ", *text) || !isdigit((unsigned char)text[1]))
		return text;
	text = strptime(text + 1, "%H:%M", fields);
	if (!text || *text != ':')
		return text;
	text = strptime(text, ":%S", fields);
	return text ? scan_fraction(text, fraction_ns) : NULL;
}

static bool scan_zone(const char *text, long *offset_s)
{
	struct tm zone = { 0 };

	if (!strcasecmp(text, "Z") || !strcasecmp(text, "UTC") || !strcasecmp(text, "GMT"))
		return true;
	text = strptime(text, "%z", &zone);
	*offset_s = zone.tm_gmtoff;
	return text && !*text && *offset_s > -DAY_S && *offset_s < DAY_S;
}

/* strptime() takes 30 February. */
static bool is_real_date(const struct tm *fields)
{
	struct tm day = { .tm_year = fields->tm_year,
			  .tm_mon = fields->tm_mon,
			  .tm_mday = fields->tm_mday };

	timegm(&day);
	return day.tm_mday == fields->tm_mday && day.tm_year + 1900 <= LAST_YEAR;
}

static long utc_offset_at(time_t seconds)
{
	struct tm local = { 0 };

	localtime_r(&seconds, &local);
	return local.tm_gmtoff;
}

/*
 * How often the local clock shows `shown`, which is counted as if it were UTC. `offsets` are those
 * that are in force a day before and a day after.
 */
static int times_shown(time_t shown, long offsets[2])
{
	offsets[0] = utc_offset_at(shown - DAY_S);
	offsets[1] = utc_offset_at(shown + DAY_S);
	if (offsets[0] == offsets[1])
		return 1;
	return (utc_offset_at(shown - offsets[0]) == offsets[0]) +
	       (utc_offset_at(shown - offsets[1]) == offsets[1]);
}

bool local_time_repeats(uint64_t realtime_ns)
{
	time_t seconds = (time_t)(realtime_ns / NS_PER_S);
	long offsets[2];

	return times_shown(seconds + utc_offset_at(seconds), offsets) > 1;
}

static struct short_text format_offset(long offset_s)
{
	unsigned int minutes = labs(offset_s) / 60;
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%c%02u:%02u", offset_s < 0 ? '-' : '+',
		 minutes / 60 % 100, minutes % 60);
	return text;
}

/* A day whose midnight is left out or repeated still has a first moment. */
static int check_local_time(struct tm fields, uint64_t *realtime_ns, struct error *err)
{
	time_t shown = timegm(&fields);
	long offsets[2];
	int times = times_shown(shown, offsets);

	if (times == 1)
		return 0;
	*realtime_ns = (uint64_t)(shown - offsets[0]) * NS_PER_S;
	if (!(shown % DAY_S))
		return 0;
	error_set(err, EXIT_BAD_INPUT,
		  "%02d:%02d %s on %d-%02d-%02d, as the clocks are changed; add %s or %s to it",
		  fields.tm_hour, fields.tm_min, times ? "comes twice" : "is left out",
		  fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday,
		  format_offset(offsets[0]).text, format_offset(offsets[1]).text);
	return -ERANGE;
}

static int parse(const char *text, bool local, uint64_t *realtime_ns, struct error *err)
{
	struct tm fields = { .tm_isdst = -1 }, as_written;
	uint64_t fraction_ns = 0;
	const char *zone = scan_date_and_time(text, &fields, &fraction_ns);
	time_t seconds = -1;
	long offset_s = 0;

	if (zone)
		zone += strspn(zone, " ");
	as_written = fields;
	if (zone && is_real_date(&fields) && (!*zone || scan_zone(zone, &offset_s)))
		seconds = !*zone && local ? mktime(&fields) : timegm(&fields) - offset_s;
	if (seconds < 0)
		return error_input(err,
				   "'%.60s' is not a date and time; write it like "
				   "2026-12-25T10:00:00Z or '2026-12-25 11:00 +01:00'",
				   text);
	*realtime_ns = (uint64_t)seconds * NS_PER_S + fraction_ns;
	return local && !*zone ? check_local_time(as_written, realtime_ns, err) : 0;
}

int parse_timestamp(const char *text, uint64_t *realtime_ns, struct error *err)
{
	return parse(text, true, realtime_ns, err);
}

int parse_utc_timestamp(const char *text, uint64_t *realtime_ns, struct error *err)
{
	return parse(text, false, realtime_ns, err);
}

struct short_text format_local(uint64_t realtime_ns, const char *format)
{
	time_t seconds = (time_t)(realtime_ns / NS_PER_S);
	struct short_text text = { "" };
	struct tm local = { 0 };

	localtime_r(&seconds, &local);
	strftime(text.text, sizeof(text.text), format, &local);
	return text;
}

void time_of_day_print(FILE *out, uint64_t realtime_ns, bool with_ms)
{
	fputs(format_local(realtime_ns, "%T").text, out);
	if (with_ms)
		fprintf(out, ".%03u", (unsigned int)(realtime_ns % NS_PER_S / NS_PER_MS));
}
