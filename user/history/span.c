#include "history/span.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

#include "base/timestamp.h"
#include "base/units.h"

/* A line's time is cut to milliseconds, and the real clock is slewed against the monotonic one. */
#define TOUCHING_NS (20 * NS_PER_MS)

enum {
	MAX_TEXT = 64
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

/* Whether `text` starts with a number and one of `marks`. */
static bool number_ends_in(const char *text, const char *marks)
{
	size_t digits = strspn(text, "0123456789");

	return digits && text[digits] && strchr(marks, text[digits]);
}

/* On the local day that is so many after that of `day_ns`. Days are not all 24 hours long. */
static int parse_time_on_day(const char *text, uint64_t day_ns, int days_later, uint64_t *ns,
			     struct error *err)
{
	time_t seconds = (time_t)(day_ns / NS_PER_S);
	char stamp[2 * MAX_TEXT];
	struct tm day = { 0 };
	size_t length;
	int result;

	localtime_r(&seconds, &day);
	day.tm_mday += days_later;
	timegm(&day);
	length = strftime(stamp, sizeof(stamp), "%Y-%m-%dT", &day);
	snprintf(stamp + length, sizeof(stamp) - length, "%s%s", text[1] == ':' ? "0" : "", text);
	result = parse_timestamp(stamp, ns, err);
	if (result == -EINVAL)
		return error_input(err, "'%s' is not a time of day, such as 14:05", text);
	return result;
}

/* With a zone in the text, the latest such moment may lie on another date than the local one. */
static int parse_time_of_day(const char *text, uint64_t now_ns, uint64_t *ns, struct error *err)
{
	int result, days = 1;

	do
		result = parse_time_on_day(text, now_ns, days--, ns, err);
	while (result != -EINVAL && *ns > now_ns && days >= -2);
	return result;
}

/*
 * The first such moment after `since_ns`. On a later day it must have passed, or the user has
 * swapped the two times; it is then given as `since_ns`.
 */
static int parse_time_after(const char *text, uint64_t since_ns, uint64_t now_ns, uint64_t *ns,
			    struct error *err)
{
	int result, days = -1;

	do
		result = parse_time_on_day(text, since_ns, days++, ns, err);
	while (result != -EINVAL && *ns <= since_ns && days <= 2);
	if (!result && days > 1 && *ns > now_ns)
		*ns = since_ns;
	return result;
}

static int parse_age(const char *text, uint64_t now_ns, uint64_t *ns, struct error *err)
{
	char age[MAX_TEXT];
	size_t length = snprintf(age, sizeof(age), "%s", text + (*text == '-'));
	uint64_t age_ns;

	if (!isdigit((unsigned char)*age) && *age != '.')
		return error_input(err,
				   "'%s' is not a time; give an age such as 10m, or a time such as "
				   "14:05 or 2026-12-25T14:05:00Z",
				   text);
	if (length > 4 && !strcasecmp(age + length - 4, " ago"))
		age[length - 4] = '\0';
	if (parse_duration(age, UNIT_REQUIRED, &age_ns, err))
		return -EINVAL;
	*ns = now_ns - MIN(age_ns, now_ns);
	return 0;
}

int parse_moment(const char *text, uint64_t now_ns, uint64_t *realtime_ns, struct error *err)
{
	text = skip_blanks(text);
	if (strlen(text) >= MAX_TEXT)
		return error_input(err, "that is too long for a time; give one such as 10m");
	if (!strcasecmp(text, "now")) {
		*realtime_ns = now_ns;
		return 0;
	}
	if (number_ends_in(text, ":"))
		return parse_time_of_day(text, now_ns, realtime_ns, err);
	if (number_ends_in(text, "-/T"))
		return parse_timestamp(text, realtime_ns, err);
	return parse_age(text, now_ns, realtime_ns, err);
}

static int parse_until(const char *until, const char *since, uint64_t now_ns,
		       struct time_span *span, struct error *err)
{
	until = skip_blanks(until);
	if (since && number_ends_in(skip_blanks(since), ":-") && number_ends_in(until, ":") &&
	    strlen(until) < MAX_TEXT)
		return parse_time_after(until, span->start_ns, now_ns, &span->end_ns, err);
	return parse_moment(until, now_ns, &span->end_ns, err);
}

int parse_span(const char *since, const char *until, uint64_t now_ns, struct time_span *span,
	       struct error *err)
{
	*span = ALL_TIME;
	if (since && parse_moment(since, now_ns, &span->start_ns, err)) {
		error_prefix(err, "--since: ");
		return -EINVAL;
	}
	if (until && parse_until(until, since, now_ns, span, err)) {
		error_prefix(err, "--until: ");
		return -EINVAL;
	}
	if (since && until && span->start_ns >= span->end_ns)
		return error_input(err, "--until '%s' is not after --since '%s'; swap them", until,
				   since);
	return 0;
}

static int earliest_first(const void *a, const void *b)
{
	return COMPARE(((const struct time_span *)a)->start_ns,
		       ((const struct time_span *)b)->start_ns);
}

uint64_t spans_merge(history_spans *spans, struct time_span within)
{
	struct time_span *last = NULL;
	uint64_t total_ns = 0;

	vector_sort(spans, earliest_first);
	foreach (span, spans) {
		struct time_span cut = span_clip(*span, within);

		if (!span_length(cut))
			continue;
		if (last && cut.start_ns - MIN(cut.start_ns, TOUCHING_NS) <= last->end_ns) {
			last->end_ns = MAX(last->end_ns, cut.end_ns);
		} else {
			last = last ? last + 1 : spans->items;
			*last = cut;
		}
	}
	spans->count = last ? last + 1 - spans->items : 0;
	foreach (span, spans)
		total_ns += span_length(*span);
	return total_ns;
}
