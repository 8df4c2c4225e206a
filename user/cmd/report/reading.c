#include "cmd/report/reading.h"

#include <stdio.h>

#include "base/timestamp.h"
#include "base/units.h"

/* `time` is rounded, and taken a moment after the report's end. A step is more than that. */
#define CLOCK_STEP_NS ((int64_t)NS_PER_S)

int read_time(json_object *object, uint64_t *ns, struct error *err)
{
	if (parse_utc_timestamp(member_text(object, "time"), ns, err))
		return bad_member("time", "like 2026-12-25T10:00:00.000Z", err);
	return 0;
}

/*
 * Reports of one boot are placed by the monotonic clock, so that they abut exactly. `time` places
 * the first, and one that follows a reboot or a suspend. A clock that is set back within a run is
 * not followed: its reports would overlap.
 */
static int follow_clock(struct reading *reading, struct time_span report, struct error *err)
{
	struct time_span last = reading->last_report;
	bool continues = report.start_ns == last.end_ns || report.end_ns == last.end_ns;
	uint64_t time_ns;
	int64_t offset_ns, step_ns;

	reading->last_report = report;
	if (last.end_ns && !json_object_object_get(reading->line.head, "time"))
		return 0;
	if (read_time(reading->line.head, &time_ns, err))
		return -EINVAL;
	offset_ns = (int64_t)time_ns - (int64_t)report.end_ns;
	if (!last.end_ns || __builtin_sub_overflow(offset_ns, reading->clock_offset_ns, &step_ns) ||
	    step_ns > CLOCK_STEP_NS || (step_ns < -CLOCK_STEP_NS && !continues))
		reading->clock_offset_ns = offset_ns;
	return 0;
}

int read_report_span(struct reading *reading, struct time_span *span, struct error *err)
{
	struct time_span report;

	if (read_number(reading->line.head, "start_ns", &report.start_ns, err) ||
	    read_number(reading->line.head, "end_ns", &report.end_ns, err) ||
	    follow_clock(reading, report, err))
		return -EINVAL;
	span->start_ns = report.start_ns + (uint64_t)reading->clock_offset_ns;
	span->end_ns = report.end_ns + (uint64_t)reading->clock_offset_ns;
	if (span->end_ns < span->start_ns || !span->start_ns || span->end_ns > INT64_MAX)
		return error_input(err, "its \"start_ns\", \"end_ns\" and \"time\" do not fit "
					"together; give the lines as wakelat wrote them");
	return 0;
}

int refuse_report(int code, struct error *err)
{
	if (code != -ERANGE)
		return error_no_memory(err);
	error_set(
		err, EXIT_BAD_INPUT,
		"an earlier line covers the same time, so waits could count twice; keep runs that "
		"overlap in files of their own");
	return -ERANGE;
}

uint32_t read_name(struct names *names, const char *text)
{
	char bytes[JSON_MAX_NAME_BYTES];

	return names_add(names, unescape(bytes, text));
}

const char *key_value_text(char text[JSON_MAX_NAME_BYTES], json_object *value, bool without_ids)
{
	json_object *comm = member(value, "comm", json_type_string);
	uint64_t pid = member_number(value, "pid");

	if (!comm)
		return value ? json_object_get_string(value) : "-";
	if (!pid || without_ids)
		return json_object_get_string(comm);
	snprintf(text, JSON_MAX_NAME_BYTES, "%.256s[%llu]", json_object_get_string(comm),
		 (unsigned long long)pid);
	return text;
}
