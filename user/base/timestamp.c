#include "base/timestamp.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/units.h"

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
	return text && !*text && *offset_s > -86400 && *offset_s < 86400;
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

static int parse(const char *text, bool local, uint64_t *realtime_ns, struct error *err)
{
	struct tm fields = { .tm_isdst = -1 };
	uint64_t fraction_ns = 0;
	const char *zone = scan_date_and_time(text, &fields, &fraction_ns);
	time_t seconds = -1;
	long offset_s = 0;

	if (zone)
		zone += strspn(zone, " ");
	if (zone && is_real_date(&fields) && (!*zone || scan_zone(zone, &offset_s)))
		seconds = !*zone && local ? mktime(&fields) : timegm(&fields) - offset_s;
	if (seconds < 0)
		return error_input(err,
				   "'%.60s' is not a date and time; write it like "
				   "2026-12-25T10:00:00Z or '2026-12-25 11:00 +01:00'",
				   text);
	*realtime_ns = (uint64_t)seconds * NS_PER_S + fraction_ns;
	return 0;
}

int parse_timestamp(const char *text, uint64_t *realtime_ns, struct error *err)
{
	return parse(text, true, realtime_ns, err);
}

int parse_utc_timestamp(const char *text, uint64_t *realtime_ns, struct error *err)
{
	return parse(text, false, realtime_ns, err);
}

void time_of_day_print(FILE *out, uint64_t realtime_ns, bool with_ms)
{
	time_t seconds = (time_t)(realtime_ns / NS_PER_S);
	struct tm local = { 0 };

	localtime_r(&seconds, &local);
	fprintf(out, "%02d:%02d:%02d", local.tm_hour, local.tm_min, local.tm_sec);
	if (with_ms)
		fprintf(out, ".%03u", (unsigned int)(realtime_ns % NS_PER_S / NS_PER_MS));
}
