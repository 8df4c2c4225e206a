#include "cmd/report/why_reader.h"

#include <stdio.h>

#include "lines/usual.h"

/* Lines from before there were workloads have only the thread's name. */
static uint32_t read_workload(struct names *names, struct field workload, struct field comm)
{
	return read_name(names, workload) ?: read_name(names, comm);
}

/* A line has its keys, if it was made with any, and otherwise only its subject. */
static uint32_t read_waiter(struct names *names, const struct json_line *line)
{
	char name[MAX_NAME_BYTES] = "", subject[MAX_NAME_BYTES], piece[MAX_NAME_BYTES];
	struct field values[KEY_FIELDS];

	if (*field_bytes(line->why.subject, subject, sizeof(subject)) &&
	    !strcmp(subject, field_bytes(line->workload, piece, sizeof(piece))))
		return names_add(names, subject);
	field_members(line->text, key_names, KEY_FIELDS, values);
	for (size_t i = 0; i < KEY_FIELDS; i++) {
		bool is_number = field_type(values[i]) == FIELD_NUMBER;
		size_t used = strlen(name);

		if (field_type(values[i]) != FIELD_NULL && *key_value_text(piece, values[i], false))
			snprintf(name + used, sizeof(name) - used, "%s%s%s%.1000s", used ? " " : "",
				 is_number ? key_names[i] : "", is_number ? " " : "", piece);
	}
	return names_add(names, *name ? name : *subject ? subject : "(all threads)");
}

/* The holders first: what they leave of the contention has no culprit. */
static int read_shares(struct cause_sums *causes, uint32_t waiter, const struct why_line *why,
		       struct error *err)
{
	uint32_t contention = names_add(&causes->names, "contention");
	struct field object = { 0 }, cause, time = { 0 };
	uint64_t behind_ns = 0, ns;

	while (field_next(why->behind, &object)) {
		struct share_key key = { .waiter = waiter, .cause = contention };
		struct holder_item holder;

		if (holder_item_read(object, &holder, err))
			return -EINVAL;
		key.culprit = read_workload(&causes->names, holder.workload, holder.comm);
		key.is_own = holder.own;
		add_capped(&behind_ns, holder.ns);
		if (causes_add_share(causes, key, holder.ns))
			return error_no_memory(err);
	}
	while (field_next_pair(why->cause_ns, &cause, &time)) {
		struct share_key key = { .waiter = waiter,
					 .cause = read_name(&causes->names, cause) };

		if (!field_is_whole(time, &ns))
			return error_field(err, "cause_ns", "a time for each cause");
		if (key.cause == contention)
			ns -= MIN(ns, behind_ns);
		if (causes_add_share(causes, key, ns))
			return error_no_memory(err);
	}
	return 0;
}

/* Older lines have no `time_ns`, and say nothing of the time that was spent blocked. */
static int read_parts(struct names *names, struct waiter *waiter, const struct why_line *why)
{
	uint64_t running_ns = why->run_ns, waiting_ns = why->sum_ns;
	struct field name, time = { 0 };

	if (field_type(why->time_ns) == FIELD_OBJECT) {
		running_ns = field_number(field_member(why->time_ns, "running"));
		waiting_ns = field_number(field_member(why->time_ns, "waiting"));
	}
	if (waiter_add_part(waiter, names_add(names, "running"), running_ns) ||
	    waiter_add_part(waiter, names_add(names, "waiting"), waiting_ns))
		return -ENOMEM;
	while (field_next_pair(why->blocked_ns, &name, &time))
		if (waiter_add_part(waiter, read_name(names, name), field_number(time)))
			return -ENOMEM;
	return 0;
}

/* They come longest first, and several may be of one workload. */
static void read_culprits(struct names *names, struct field behind,
			  struct named_time culprits[STALL_CULPRITS])
{
	for (struct field object = { 0 }; field_next(behind, &object);) {
		struct holder_item holder;
		struct error ignored;
		size_t at = 0;
		uint32_t name;

		holder_item_read(object, &holder, &ignored);
		name = read_workload(names, holder.workload, holder.comm);
		while (at < STALL_CULPRITS && culprits[at].name && culprits[at].name != name)
			at++;
		if (at < STALL_CULPRITS)
			culprits[at] = (struct named_time){ name, culprits[at].ns + holder.ns };
	}
}

/* A finding of stalls, or of a thread that starves, tells of the longest such wait. */
static int read_longest_wait(struct cause_sums *causes, const struct finding_item *finding,
			     uint32_t waiter, struct error *err)
{
	struct stall_report stall = { .waiter = waiter,
				      .is_open = field_is(finding->kind, "starved") };
	uint64_t end_ns = causes->report.end_ns;
	struct stall_names names = { 0 };

	if (!finding->longest_ns || !(stall.is_open || field_is(finding->kind, "stall")))
		return 0;
	if (!stall.is_open && line_read_time(finding->time, &end_ns, err))
		return -EINVAL;
	stall.span = span_ending_at(end_ns, finding->longest_ns);
	names.cause = read_name(&causes->names, finding->cause);
	read_culprits(&causes->names, finding->behind, names.culprits);
	return causes_add_stall(causes, stall, names, true) ? error_no_memory(err) : 0;
}

/* In a line about the whole machine, each finding names its workload. */
static int read_finding(struct cause_sums *causes, struct waiter *waiter, struct field object,
			unsigned int version, struct error *err)
{
	struct finding_item finding;
	uint32_t workload;

	if (finding_item_read(object, &finding, err))
		return -EINVAL;
	workload = read_name(&causes->names, finding.workload);
	if (workload)
		waiter = causes_waiter(causes, workload);
	if (!waiter || finding_sums_add(&waiter->findings, &finding, version, causes->report))
		return error_no_memory(err);
	return read_longest_wait(causes, &finding, waiter->name, err);
}

/* The names' room bounds the digest too. */
static int add_to_digest(struct run_reading *reading, const struct json_line *line,
			 struct time_span span, struct error *err)
{
	if (field_type(line->workload) != FIELD_STRING || reading->run->causes.names.overflowed)
		return 0;
	return digest_add(&reading->digest, &(struct past_line){ *line, span })
		       ? error_no_memory(err)
		       : 0;
}

void rank_waiters(struct run_reading *reading)
{
	struct cause_sums *causes = &reading->run->causes;

	if (!causes->is_history)
		return;
	digest_finish(&reading->digest);
	for (size_t i = 0; i < reading->digest.workloads.count; i++) {
		const struct past_workload *workload = reading->digest.workloads.items[i];
		uint32_t name = names_find(&causes->names, workload->name);
		struct waiter *waiter = hash_map_find(&causes->waiters, &name);

		if (waiter)
			waiter->rank = i;
	}
}

static int begin_report(struct run_reading *reading, const struct json_line *line,
			struct error *err)
{
	struct cause_sums *causes = &reading->run->causes;
	struct time_span span;
	int result = read_report_span(reading, line, &span, err);

	if (result)
		return result;
	result = causes_begin_report(causes, span);
	if (result < 0)
		return refuse_report(result, err);
	/* Each line of a report repeats these. */
	if (result && line->type == LINE_WHY) {
		causes->dropped += line->why.dropped;
		causes->lost_stalls += line->why.lost;
	}
	return 0;
}

int why_read(struct run_reading *reading, const struct json_line *line, struct error *err)
{
	struct cause_sums *causes = &reading->run->causes;
	const struct why_line *why = &line->why;
	struct field finding = { 0 };
	struct peer_text unused;
	struct waiter *waiter;
	int result;

	if (field_type(why->cause_ns) != FIELD_OBJECT)
		return error_field(err, "cause_ns", "a time for each cause");
	result = begin_report(reading, line, err);
	if (result)
		return result;
	waiter = causes_waiter(causes, read_waiter(&causes->names, line));
	if (!waiter || read_parts(&causes->names, waiter, why) ||
	    samples_add(&causes->requests, waiter->name, false, causes->report,
			outline_read(line->requests, &unused)))
		return error_no_memory(err);
	waiter->reports++;
	waiter->count += why->count;
	waiter->worst_p99_ns = MAX(waiter->worst_p99_ns, why->p99_ns);
	waiter->max_ns = MAX(waiter->max_ns, why->max_ns);
	causes->has_findings |= field_type(why->findings) == FIELD_ARRAY;
	result = read_shares(causes, waiter->name, why, err);
	while (!result && field_next(why->findings, &finding))
		result = read_finding(causes, waiter, finding, line->version, err);
	return result ?: add_to_digest(reading, line, causes->report, err);
}

int wait_read(struct run_reading *reading, const struct json_line *line, struct error *err)
{
	struct cause_sums *causes = &reading->run->causes;
	const struct wait_line *wait = &line->wait;
	struct stall_names names = { 0 };
	struct stall_report stall;
	uint64_t end_ns;

	if (line_read_time(line->time, &end_ns, err))
		return -EINVAL;
	stall = stall_report_of(line, end_ns);
	stall.waiter = read_workload(&causes->names, line->workload, wait->comm);
	names.thread = read_name(&causes->names, wait->comm);
	names.cause = read_name(&causes->names, wait->cause);
	read_culprits(&causes->names, wait->behind, names.culprits);
	if (causes_add_stall(causes, stall, names, false))
		return error_no_memory(err);
	return add_to_digest(reading, line, stall.span, err);
}

int history_period_read(struct run_reading *reading, const struct json_line *line,
			struct error *err)
{
	reading->run->causes.is_history = true;
	return begin_report(reading, line, err);
}

int usual_read(struct run_reading *reading, const struct json_line *line, struct error *err)
{
	struct cause_sums *causes = &reading->run->causes;
	struct peer_text unused;
	struct time_span span;

	if (read_report_span(reading, line, &span, err))
		return -EINVAL;
	/* The periods of the rest of a minute are not read, and would look unrecorded. */
	causes->span = span_union(causes->span, span_clip(span, reading->wanted));
	return samples_add(&causes->requests, read_name(&causes->names, line->workload), true, span,
			   outline_read(line->requests, &unused))
		       ? error_no_memory(err)
		       : add_to_digest(reading, line, span, err);
}
