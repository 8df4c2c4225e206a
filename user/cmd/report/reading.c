#include "cmd/report/reading.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

/* `time` is rounded, and taken a moment after the report's end. A step is more than that. */
#define CLOCK_STEP_NS ((int64_t)NS_PER_S)

/*
 * Reports of one boot are placed by the monotonic clock, so that they abut exactly. `time` places
 * the first, and one that follows a reboot or a suspend. A clock that is set back within a run is
 * not followed: its reports would overlap.
 */
static int follow_clock(struct run_reading *reading, struct time_span report, struct field time,
			struct error *err)
{
	struct time_span last = reading->last_report;
	bool continues = report.start_ns == last.end_ns || report.end_ns == last.end_ns;
	uint64_t time_ns;
	int64_t offset_ns, step_ns;

	reading->last_report = report;
	if (last.end_ns && field_type(time) == FIELD_NULL)
		return 0;
	if (line_read_time(time, &time_ns, err))
		return -EINVAL;
	offset_ns = (int64_t)time_ns - (int64_t)report.end_ns;
	if (!last.end_ns || __builtin_sub_overflow(offset_ns, reading->clock_offset_ns, &step_ns) ||
	    step_ns > CLOCK_STEP_NS || (step_ns < -CLOCK_STEP_NS && !continues))
		reading->clock_offset_ns = offset_ns;
	return 0;
}

int read_report_span(struct run_reading *reading, const struct json_line *line,
		     struct time_span *span, struct error *err)
{
	struct time_span report;

	if (line_read_period(line, &report, err) || follow_clock(reading, report, line->time, err))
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
	error_set(err, EXIT_BAD_INPUT,
		  "an earlier line covers the same time, so waits could count twice; "
		  "keep runs that overlap in files of their own");
	return -ERANGE;
}

uint32_t read_name(struct names *names, struct field name)
{
	char bytes[MAX_NAME_BYTES];

	return names_add(names, field_bytes(name, bytes, sizeof(bytes)));
}

const char *key_value_text(char text[MAX_NAME_BYTES], struct field value, bool without_ids)
{
	struct field comm = field_member(value, "comm");
	uint64_t number = field_number(field_member(value, "pid"));

	if (field_type(value) == FIELD_STRING)
		return field_bytes(value, text, MAX_NAME_BYTES);
	if (field_type(comm) == FIELD_STRING) {
		size_t length = strlen(field_bytes(comm, text, MAX_NAME_BYTES / 2));

		if (number && !without_ids)
			snprintf(text + length, MAX_NAME_BYTES - length, "[%" PRIu64 "]", number);
	} else if (field_is_whole(value, &number)) {
		snprintf(text, MAX_NAME_BYTES, "%" PRIu64, number);
	} else if (field_type(value) == FIELD_NULL) {
		snprintf(text, MAX_NAME_BYTES, "-");
	} else {
		snprintf(text, MAX_NAME_BYTES, "%.*s", (int)MIN(value.length, MAX_NAME_BYTES),
			 value.at);
	}
	return text;
}
