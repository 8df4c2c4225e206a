#include "history/span.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

#include "base/timestamp.h"
#include "base/units.h"

/* A line's time is cut to milliseconds, and the real clock is slewed against the monotonic one. */
#define TOUCHING_NS (20 * NS_PER_MS)
#define DAY_NS (86400 * NS_PER_S)

enum {
	MAX_TEXT = 64
};

static int parse_time_on_day_of(const char *text, uint64_t day_ns, uint64_t *ns, struct error *err)
{
	time_t seconds = (time_t)(day_ns / NS_PER_S);
	char stamp[2 * MAX_TEXT];
	struct tm local;
	size_t length = strftime(stamp, sizeof(stamp), "%Y-%m-%dT", localtime_r(&seconds, &local));

	snprintf(stamp + length, sizeof(stamp) - length, "%s%s", text[1] == ':' ? "0" : "", text);
	return parse_timestamp(stamp, ns, err);
}

/* With a zone in the text, the latest such moment may lie on another date than the local one. */
static int parse_time_of_day(const char *text, uint64_t now_ns, uint64_t *ns, struct error *err)
{
	for (uint64_t days = 0; days <= 3; days++) {
		if (parse_time_on_day_of(text, now_ns + DAY_NS - days * DAY_NS, ns, err))
			return error_input(err, "'%s' is not a time of day, such as 14:05", text);
		if (*ns <= now_ns)
			break;
	}
	return 0;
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
	size_t digits;

	text += strspn(text, " \t");
	digits = strspn(text, "0123456789");
	if (strlen(text) >= MAX_TEXT)
		return error_input(err, "that is too long for a time; give one such as 10m");
	if (!strcasecmp(text, "now")) {
		*realtime_ns = now_ns;
		return 0;
	}
	if (digits && text[digits] == ':')
		return parse_time_of_day(text, now_ns, realtime_ns, err);
	if (digits && text[digits] && strchr("-/T", text[digits]))
		return parse_timestamp(text, realtime_ns, err);
	return parse_age(text, now_ns, realtime_ns, err);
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
		struct time_span cut = { MAX(span->start_ns, within.start_ns),
					 MIN(span->end_ns, within.end_ns) };

		if (cut.start_ns >= cut.end_ns)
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
		total_ns += span->end_ns - span->start_ns;
	return total_ns;
}
