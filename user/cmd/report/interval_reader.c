#include "cmd/report/interval_reader.h"

static int read_key(struct run_reading *reading, struct field row, struct row_key *key,
		    struct error *err)
{
	struct saved_run *run = reading->run;
	struct field values[KEY_FIELDS];
	char name[MAX_NAME_BYTES];
	unsigned int mask = 0;

	field_members(row, key_names, KEY_FIELDS, values);
	for (size_t i = 0; i < KEY_FIELDS; i++) {
		if (!values[i].at || (reading->without_ids && (i == KEY_PID || i == KEY_TID)))
			continue;
		key_value_text(name, values[i], reading->without_ids);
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

/* A bucket is [low, high, count]. */
static bool read_bucket(struct field bucket, uint64_t *low, uint64_t *count)
{
	struct field item = { 0 };

	return field_next(bucket, &item) && field_is_whole(item, low) &&
	       field_next(bucket, &item) && field_next(bucket, &item) &&
	       field_is_whole(item, count);
}

static int read_fine(struct field fine, struct row *figures, struct error *err)
{
	struct field bucket = { 0 };
	uint64_t total = 0, low, count;

	if (field_type(fine) != FIELD_ARRAY)
		return error_field(err, "fine", "a list of buckets");
	while (field_next(fine, &bucket)) {
		if (!read_bucket(bucket, &low, &count))
			return error_field(err, "fine", "a list of buckets");
		add_capped(&total, count);
		if (histogram_add(&figures->fine, fine_bucket(low), count))
			return error_no_memory(err);
	}
	if (total != figures->count)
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

static int read_row(struct run_reading *reading, struct field object, struct error *err)
{
	struct row_key key = { 0 };
	struct row_item row;
	int result = row_item_read(object, &row, err);
	struct row figures = {
		.count = row.count, .sum_ns = row.sum_ns, .run_ns = row.run_ns, .max_ns = row.max_ns
	};

	if (!result)
		result = read_fine(row.fine, &figures, err);
	if (!result)
		result = read_key(reading, object, &key, err);
	if (!result && overflows(&reading->run->total.figures, &figures))
		result = error_input(err, "the run's totals pass 2^64 here; split the file");
	if (!result && run_add_row(reading->run, &key, &figures))
		result = error_no_memory(err);
	row_release(&figures);
	return result;
}

/* Without the time in each state, the interval counts for the state in which it ended. */
static void read_shares(const struct group_item *group, double shares[STATES])
{
	double total = 0;

	for (enum state state = 0; state < STATES; state++) {
		shares[state] =
			(double)field_number(field_member(group->state_ns, state_name(state)));
		total += shares[state];
	}
	for (enum state state = 0; state < STATES; state++)
		shares[state] = total > 0 ? shares[state] / total
					  : field_is(group->state, state_name(state));
}

static double real_in(struct field summary, const char *part, const char *name)
{
	return field_real(field_member(field_member(summary, part), name));
}

static struct group_summary read_summary(struct names *names, struct field summary)
{
	return (struct group_summary){
		.verdict = read_name(names, field_member(summary, "verdict")),
		.gain_of = read_name(names, field_member(field_member(summary, "gain"), "of")),
		.way = read_name(names, field_member(summary, "way")),
		.obstacle = read_name(names, field_member(summary, "shim_obstacle")),
		.saved_ns = real_in(summary, "comparison", "saved_ns"),
		.gain = real_in(summary, "gain", "ratio"),
		.gain_low = real_in(summary, "gain", "low"),
		.gain_high = real_in(summary, "gain", "high"),
		.spinning_cpus = real_in(summary, "spinning", "cpus_used"),
		.parked_cpus = real_in(summary, "parked", "cpus_used"),
	};
}

static int read_group(struct saved_run *run, struct field object, struct error *err)
{
	struct group_states states;
	struct group_item item;
	struct run_group *group;

	if (group_item_read(object, &item, err))
		return -EINVAL;
	states.reason = read_name(&run->names, item.reason);
	states.role = read_name(&run->names, item.reason_role);
	read_shares(&item, states.ns);
	group = run_add_group(run, read_name(&run->names, item.name), &states);
	if (!group)
		return error_input(err, "a page shows at most %d groups; split the file",
				   RUN_MAX_GROUPS);
	group->says_followed |= field_type(item.followed) == FIELD_BOOL;
	group->followed |= field_is_true(item.followed);
	if (field_type(item.summary) == FIELD_OBJECT)
		group->summary = read_summary(&run->names, item.summary);
	return 0;
}

int interval_read(struct run_reading *reading, const struct json_line *line, struct error *err)
{
	const struct interval_line *interval = &line->interval;
	struct field row = { 0 }, group = { 0 };
	struct time_span span;
	int result;

	if (field_type(interval->rows) != FIELD_ARRAY)
		return error_field(err, "rows", "a list");
	if (read_report_span(reading, line, &span, err))
		return -EINVAL;
	result = run_begin_interval(reading->run, span, interval->dropped, interval->discarded);
	if (result)
		return refuse_report(result, err);
	while (!result && field_next(interval->rows, &row))
		result = read_row(reading, row, err);
	while (!result && field_next(interval->groups, &group))
		result = read_group(reading->run, group, err);
	return result;
}
