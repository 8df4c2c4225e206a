/* The `interval` lines of watch and govern. */
#include "cmd/report/reading.h"

static int read_key(struct reading *reading, json_object *row, struct row_key *key,
		    struct error *err)
{
	struct run *run = reading->run;
	char text[JSON_MAX_NAME_BYTES], name[JSON_MAX_NAME_BYTES];
	unsigned int mask = 0;

	for (size_t i = 0; i < KEY_FIELDS; i++) {
		json_object *value;

		if (!json_object_object_get_ex(row, key_names[i], &value) ||
		    (reading->without_ids && (i == KEY_PID || i == KEY_TID)))
			continue;
		unescape(name, key_value_text(text, value, reading->without_ids));
		/* A row that finds no room needs no name. */
		key->values[i] = run->rows.count < RUN_MAX_ROWS ? names_add(&run->names, name)
								: names_find(&run->names, name);
		mask |= KEY_BIT(i);
	}
	if (run->rows.count && mask != run->key_mask)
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

static int read_row(json_object *row, void *context, struct error *err)
{
	struct reading *reading = context;
	struct row_key key = { 0 };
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
		result = read_key(reading, row, &key, err);
	if (!result && overflows(&reading->run->total.figures, &figures))
		result = error_input(err, "the run's totals pass 2^64 here; split the file");
	if (!result && run_add_row(reading->run, &key, &figures))
		result = error_no_memory(err);
	row_release(&figures);
	return result;
}

/* Without the time in each state, the interval counts for the state in which it ended. */
static void read_shares(json_object *group, double shares[STATES])
{
	json_object *times = member(group, "state_ns", json_type_object);
	double total = 0;

	for (enum state state = 0; state < STATES; state++)
		total += shares[state] = (double)member_number(times, state_name(state));
	for (enum state state = 0; state < STATES; state++)
		shares[state] = total > 0 ? shares[state] / total
					  : !strcmp(member_text(group, "state"), state_name(state));
}

static struct group_summary read_summary(struct names *names, json_object *summary)
{
	json_object *gain = member(summary, "gain", json_type_object);

	return (struct group_summary){
		.verdict = read_name(names, member_text(summary, "verdict")),
		.gain_of = read_name(names, member_text(gain, "of")),
		.obstacle = read_name(names, member_text(summary, "shim_obstacle")),
		.saved_ns =
			member_real(member(summary, "comparison", json_type_object), "saved_ns"),
		.gain = member_real(gain, "ratio"),
		.gain_low = member_real(gain, "low"),
		.gain_high = member_real(gain, "high"),
		.spinning_cpus =
			member_real(member(summary, "spinning", json_type_object), "cpus_used"),
		.parked_cpus =
			member_real(member(summary, "parked", json_type_object), "cpus_used"),
	};
}

static int read_group(json_object *object, void *context, struct error *err)
{
	struct run *run = context;
	json_object *summary = member(object, "summary", json_type_object);
	json_object *followed = member(object, "followed", json_type_boolean);
	struct group_states states = {
		.reason = read_name(&run->names, member_text(object, "reason")),
		.role = read_name(&run->names, member_text(object, "reason_role")),
	};
	struct run_group *group;

	if (!member(object, "name", json_type_string))
		return bad_member("name", "a string, in a group", err);
	read_shares(object, states.ns);
	group = run_add_group(run, read_name(&run->names, member_text(object, "name")), &states);
	if (!group)
		return error_input(err, "a page shows at most %d groups; split the file",
				   RUN_MAX_GROUPS);
	group->says_followed |= followed != NULL;
	group->followed |= json_object_get_boolean(followed);
	if (summary)
		group->summary = read_summary(&run->names, summary);
	return 0;
}

int interval_read(struct reading *reading, struct error *err)
{
	struct json_line *line = &reading->line;
	uint64_t dropped, discarded;
	struct time_span span;
	int result;

	if (!member(line->head, "rows", json_type_array))
		return bad_member("rows", "a list", err);
	if (read_report_span(reading, &span, err) ||
	    read_number(line->head, "dropped", &dropped, err) ||
	    read_number(line->head, "discarded", &discarded, err))
		return -EINVAL;
	result = run_begin_interval(reading->run, span, dropped, discarded);
	if (result)
		return refuse_report(result, err);
	result = json_line_each(line, "rows", read_row, reading, err);
	return result ? result : json_line_each(line, "groups", read_group, reading->run, err);
}
