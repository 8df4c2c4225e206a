#include "lines/reader.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/timestamp.h"

/* A field of a line of one type, and one that all types share. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is the name of a member */
#define MAY(type, name) FIELD_AT(struct json_line, type.name, #name, false)
#define MUST(type, name) FIELD_AT(struct json_line, type.name, #name, true)
/* NOLINTEND(bugprone-macro-parentheses) */
#define SHARED(name) FIELD(struct json_line, name)
#define PERIOD SHARED(start_ns), SHARED(end_ns), SHARED(time)

#define READ(object, specs, into, err) field_read(object, specs, ARRAY_SIZE(specs), into, err)

static const struct field_spec interval_fields[] = {
	PERIOD,
	MUST(interval, dropped),
	MUST(interval, discarded),
	MAY(interval, rows),
	MAY(interval, groups),
};

static const struct field_spec why_fields[] = {
	PERIOD,		  SHARED(workload),   SHARED(requests),	    MAY(why, subject),
	MAY(why, count),  MAY(why, sum_ns),   MAY(why, run_ns),	    MAY(why, max_ns),
	MAY(why, p99_ns), MAY(why, time_ns),  MAY(why, blocked_ns), MAY(why, dropped),
	MAY(why, lost),	  MAY(why, cause_ns), MAY(why, behind),	    MAY(why, findings),
};

static const struct field_spec wait_fields[] = {
	SHARED(time),	  SHARED(end_ns),    SHARED(workload),	  MAY(wait, comm),
	MAY(wait, tid),	  MAY(wait, cpu),    MUST(wait, wait_ns), MAY(wait, cause),
	MAY(wait, trace), MAY(wait, behind), MAY(wait, open),
};

static const struct field_spec history_fields[] = {
	PERIOD,
	MAY(history, stall_ns),
	MAY(history, left_out),
	MAY(history, names_left_out),
	MAY(history, findings_left_out),
	MAY(history, unsampled_ns),
	MAY(history, selection),
};

static const struct field_spec workloads_fields[] = {
	PERIOD,
	MAY(workloads, workloads),
};

static const struct field_spec usual_fields[] = { PERIOD, SHARED(workload), SHARED(requests) };

static const struct field_spec request_fields[] = {
	SHARED(time),	    SHARED(workload),	 MUST(request, latency_ns),
	MAY(request, part), MAY(request, trace),
};

static const struct layout {
	const char *type;
	unsigned int newest_version; /* all from 1 on have these fields */
	const struct field_spec *fields;
	size_t field_count;
} layouts[LINE_OTHER] = {
	[LINE_INTERVAL] = { "interval", 1, interval_fields, ARRAY_SIZE(interval_fields) },
	[LINE_WHY] = { "why", 2, why_fields, ARRAY_SIZE(why_fields) },
	[LINE_WAIT] = { "wait", 1, wait_fields, ARRAY_SIZE(wait_fields) },
	[LINE_HISTORY] = { "history", 1, history_fields, ARRAY_SIZE(history_fields) },
	[LINE_WORKLOADS] = { "workloads", 1, workloads_fields, ARRAY_SIZE(workloads_fields) },
	[LINE_USUAL] = { "usual", 1, usual_fields, ARRAY_SIZE(usual_fields) },
	[LINE_REQUEST] = { "request", 1, request_fields, ARRAY_SIZE(request_fields) },
};

static int read_type(struct field value, enum line_type *type, struct error *err)
{
	char word[64];

	field_text(value, word, sizeof(word));
	for (*type = 0; *type < LINE_OTHER; ++*type)
		if (!strcasecmp(word, layouts[*type].type))
			return 0;
	/* A later wakelat may write more types, but they will be plain words. */
	if (!*word || word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789_-")])
		return error_field(err, "type", "a word such as \"interval\"");
	return 0;
}

static int read_version(struct field value, struct json_line *line, struct error *err)
{
	unsigned int newest = layouts[line->type].newest_version;
	uint64_t version;

	if (!field_is_whole(value, &version) || !version)
		return error_field(err, "version", "a whole number from 1");
	if (version > newest) {
		error_set(err, EXIT_BAD_INPUT,
			  "it has version %" PRIu64 ", and this wakelat reads up to version %u; "
			  "use the wakelat that wrote it",
			  version, newest);
		return -EPROTONOSUPPORT;
	}
	line->version = version;
	return 0;
}

int line_parse(struct field text, struct json_line *line, struct error *err)
{
	static const char *const names[] = { "type", "version" };
	struct field values[ARRAY_SIZE(names)];
	int result;

	*line = (struct json_line){ .text = text };
	field_members(text, names, ARRAY_SIZE(names), values);
	result = read_type(values[0], &line->type, err);
	if (!result && line->type != LINE_OTHER)
		result = read_version(values[1], line, err);
	/* That it is no JSON, or is cut short, says more than that it lacks a type. */
	if (result || line->type == LINE_OTHER)
		return field_check(text, err) ?: result;
	return field_check_and_read(text, layouts[line->type].fields,
				    layouts[line->type].field_count, line, err);
}

int line_read_time(struct field time, uint64_t *realtime_ns, struct error *err)
{
	char text[64];

	if (parse_utc_timestamp(field_text(time, text, sizeof(text)), realtime_ns, err))
		return error_field(err, "time", "like 2026-12-25T10:00:00.000Z");
	return 0;
}

int line_read_period(const struct json_line *line, struct time_span *period, struct error *err)
{
	if (field_require_whole(line->start_ns, "start_ns", &period->start_ns, err))
		return -EINVAL;
	return field_require_whole(line->end_ns, "end_ns", &period->end_ns, err);
}

int row_item_read(struct field object, struct row_item *row, struct error *err)
{
	static const struct field_spec fields[] = {
		REQUIRED_FIELD(struct row_item, count),
		REQUIRED_FIELD(struct row_item, sum_ns),
		REQUIRED_FIELD(struct row_item, run_ns),
		REQUIRED_FIELD(struct row_item, max_ns),
		FIELD(struct row_item, fine),
	};

	return READ(object, fields, row, err);
}

int group_item_read(struct field object, struct group_item *group, struct error *err)
{
	static const struct field_spec fields[] = {
		FIELD(struct group_item, name),	       FIELD(struct group_item, state),
		FIELD(struct group_item, state_ns),    FIELD(struct group_item, reason),
		FIELD(struct group_item, reason_role), FIELD(struct group_item, followed),
		FIELD(struct group_item, summary),
	};

	READ(object, fields, group, err);
	if (field_type(group->name) != FIELD_STRING)
		return error_field(err, "name", "a string, in a group");
	return 0;
}

int holder_item_read(struct field object, struct holder_item *holder, struct error *err)
{
	static const struct field_spec fields[] = {
		FIELD(struct holder_item, comm),     FIELD(struct holder_item, pid),
		FIELD(struct holder_item, workload), REQUIRED_FIELD(struct holder_item, ns),
		FIELD(struct holder_item, own),
	};

	return READ(object, fields, holder, err);
}

int finding_item_read(struct field object, struct finding_item *finding, struct error *err)
{
	static const struct field_spec fields[] = {
		FIELD(struct finding_item, kind),	FIELD(struct finding_item, ns),
		FIELD(struct finding_item, workload),	FIELD(struct finding_item, time),
		FIELD(struct finding_item, longest_ns), FIELD(struct finding_item, cause),
		FIELD(struct finding_item, behind),	FIELD(struct finding_item, request_ns),
	};

	finding->text = object;
	READ(object, fields, finding, err);
	if (field_type(finding->kind) != FIELD_STRING || field_is(finding->kind, ""))
		return error_field(err, "kind", "a string, in a finding");
	return 0;
}

struct names_item names_item_of(struct field object)
{
	static const struct field_spec fields[] = {
		FIELD(struct names_item, workload), FIELD(struct names_item, process),
		FIELD(struct names_item, unit),	    FIELD(struct names_item, namespace),
		FIELD(struct names_item, pod),	    FIELD(struct names_item, container),
		FIELD(struct names_item, cgroup),
	};
	struct names_item names;
	struct error none;

	READ(object, fields, &names, &none);
	return names;
}
