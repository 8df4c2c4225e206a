#include "history/digest.h"

#include <stdio.h>

#include "lines/usual.h"

void digest_init(struct digest *digest, struct time_span span, struct matcher *matcher)
{
	const struct selection *whom = matcher ? matcher->whom : NULL;

	*digest = (struct digest){ .span = span,
				   .matcher = matcher,
				   .wanted = "",
				   .usuals = usuals_empty(),
				   .workloads = HASH_MAP_OF(struct past_workload, name) };
	if (whom)
		digest->wanted =
			whom->target ?: whom->process ?: whom->container ?: whom->pod ?: whom->unit;
	nearest_init(&digest->nearest, digest->wanted);
}

void digest_release(struct digest *digest)
{
	foreach_in_map (struct past_workload, workload, &digest->workloads) {
		finding_sums_release(&workload->findings);
		stall_sums_release(&workload->stalls);
	}
	hash_map_release(&digest->workloads);
	usuals_release(&digest->usuals);
	free(digest->recorded.items);
}

static bool is_called_target(const struct digest *digest, const char *name)
{
	const char *target = digest->matcher ? digest->matcher->whom->target : NULL;

	return target && !strcmp(target, name);
}

static struct past_workload *workload_named(struct digest *digest, struct field field)
{
	char name[DIGEST_NAME_SIZE] = { 0 };
	struct past_workload *workload =
		hash_map_find_or_add(&digest->workloads, field_bytes(field, name, sizeof(name)));

	if (!workload || workload->stalls.limit)
		return workload;
	workload->stalls.limit = DIGEST_STALLS;
	if (is_called_target(digest, name)) {
		workload->fit = FITS;
		digest->has_exact_name = true;
	}
	return workload;
}

struct names_room {
	char texts[6][DIGEST_NAME_SIZE];
	char cgroup[PATH_MAX];
};

/* Who made a cgroup is not stored. But whatever the stored names leave out did not count then. */
static size_t roots_length_of(const char *cgroup, const struct workload *workload)
{
	const char *unit = *workload->unit ? strstr(cgroup, workload->unit) : NULL;

	if (*workload->container || *workload->pod || strchr(workload->unit, '/'))
		return SIZE_MAX;
	return unit ? (size_t)(strchrnul(unit, '/') - cgroup) : 0;
}

static struct process_names read_names(const struct names_item *item, struct names_room *room)
{
	struct process_names names = {
		.process = field_bytes(item->process, room->texts[0], DIGEST_NAME_SIZE),
		.cgroup = field_bytes(item->cgroup, room->cgroup, sizeof(room->cgroup)),
		.workload = {
			.name = field_bytes(item->workload, room->texts[1], DIGEST_NAME_SIZE),
			.unit = field_bytes(item->unit, room->texts[2], DIGEST_NAME_SIZE),
			.namespace = field_bytes(item->namespace, room->texts[3], DIGEST_NAME_SIZE),
			.pod = field_bytes(item->pod, room->texts[4], DIGEST_NAME_SIZE),
			.container = field_bytes(item->container, room->texts[5], DIGEST_NAME_SIZE),
		},
	};
	bool is_service =
		!*names.workload.container && workload_is_service(&names.workload, names.process);

	/* 0.1.0 stored no cgroup, but its names tell of up to two units on the path. */
	if (!*names.cgroup)
		snprintf(room->cgroup, sizeof(room->cgroup), "/%s/%s",
			 is_service ? names.workload.name : "", names.workload.unit);
	names.roots_length = roots_length_of(names.cgroup, &names.workload);
	return names;
}

/* `object` has the names of one process. Only those that are wanted become workloads here. */
static int match_process(struct digest *digest, struct field object)
{
	const struct names_item item = names_item_of(object);
	struct names_room room;
	const struct process_names names = read_names(&item, &room);
	struct target_meaning meaning;
	struct past_workload *workload;
	bool fits = matcher_fits(digest->matcher, &names, &meaning);

	if (!fits && !is_called_target(digest, names.workload.name)) {
		nearest_offer(&digest->nearest, names.workload.name);
		return 0;
	}
	workload = workload_named(digest, item.workload);
	if (!workload)
		return -ENOMEM;
	if (fits) {
		matcher_add(digest->matcher, &meaning, 0);
		workload->fit = MAX(workload->fit, meaning.is_exact ? FITS_EXACTLY : FITS);
	}
	return 0;
}

static int add_workloads(struct digest *digest, const struct workloads_line *line)
{
	struct field element = { 0 };
	int result = 0;

	while (!result && digest->matcher && field_next(line->workloads, &element))
		result = match_process(digest, element);
	return result;
}

static int add_period(struct digest *digest, const struct past_line *line)
{
	const struct history_line *period = &line->json.history;

	digest->stall_limit_ns = MAX(digest->stall_limit_ns, period->stall_ns);
	digest->left_out += period->left_out;
	digest->names_left_out += period->names_left_out;
	digest->findings_left_out += period->findings_left_out;
	add_capped(&digest->periods_ns, span_length(line->span));
	add_capped(&digest->unsampled_ns, MIN(period->unsampled_ns, span_length(line->span)));
	if (period->selection.at)
		field_bytes(period->selection, digest->selection, sizeof(digest->selection));
	return vector_push(&digest->recorded, line->span) ? 0 : -ENOMEM;
}

static int add_why(struct digest *digest, const struct past_line *line)
{
	struct past_workload *workload = workload_named(digest, line->json.workload);
	struct worst_requests requests = { .span = line->span };
	struct field object = { 0 };
	int result = workload ? 0 : -ENOMEM;

	requests.outline = outline_read(line->json.requests, &requests.backend);
	if (workload && requests.outline.p99_ns > workload->worst.outline.p99_ns)
		workload->worst = requests;
	while (!result && field_next(line->json.why.findings, &object)) {
		struct finding_item finding;
		struct error ignored;

		if (!finding_item_read(object, &finding, &ignored))
			result = finding_sums_add(&workload->findings, &finding, line->json.version,
						  line->span);
	}
	return result;
}

/* A stall is written ahead of its period's names, so it has its own. */
static int add_wait(struct digest *digest, const struct past_line *line)
{
	struct past_workload *workload = workload_named(digest, line->json.workload);
	struct stall_report stall = stall_report_of(&line->json, line->span.end_ns);

	if (!workload || (digest->matcher && match_process(digest, line->json.text)))
		return -ENOMEM;
	stall.details = (char *)line->json.text.at;
	stall.details_size = line->json.text.length;
	return stall_sums_add(&workload->stalls, &stall);
}

static int add_request(struct digest *digest, const struct past_line *line)
{
	struct past_workload *workload = workload_named(digest, line->json.workload);
	struct traced_request *traced = workload ? &workload->traced : NULL;

	if (traced && span_length(line->span) > span_length(traced->span)) {
		traced->span = line->span;
		field_bytes(line->json.request.part, traced->part, sizeof(traced->part));
		field_bytes(line->json.request.trace, traced->trace, sizeof(traced->trace));
	}
	return traced ? 0 : -ENOMEM;
}

int digest_add(struct digest *digest, const struct past_line *line)
{
	if (line->json.type == LINE_USUAL)
		return usuals_add(&digest->usuals, line);
	if (line->json.type == LINE_WORKLOADS)
		return line->span.end_ns + WORKLOADS_LISTED_EVERY_NS > digest->span.start_ns
			       ? add_workloads(digest, &line->json.workloads)
			       : 0;
	if (!spans_overlap(line->span, digest->span))
		return 0;
	if (line->json.type == LINE_HISTORY)
		return add_period(digest, line);
	if (line->json.type == LINE_REQUEST)
		return add_request(digest, line);
	return line->json.type == LINE_WHY ? add_why(digest, line) : add_wait(digest, line);
}

static int costliest_finding_first(const void *left, const void *right)
{
	const struct finding_sum *a = left, *b = right;

	return COMPARE(b->request_ns, a->request_ns) ?: COMPARE(b->ns, a->ns);
}

bool past_finding_is_usual(const struct past_workload *workload, const struct finding_sum *finding)
{
	for (int kind = 0; kind < FINDING_KINDS; kind++)
		if (!strcmp(kinds[kind].name, finding->kind))
			return change_excuses(&workload->change, kind);
	return false;
}

static void compare_with_usual(struct digest *digest, struct past_workload *workload)
{
	struct usual usual = usuals_find(&digest->usuals, workload->name, workload->worst.span);

	workload->change = change_of(&usual, &workload->worst.outline, &workload->worst.backend);
	workload->has_news = workload->stalls.count;
	foreach (finding, &workload->findings)
		workload->has_news |=
			finding->request_ns && !past_finding_is_usual(workload, finding);
}

/* A stopped or busy process costs all of its time, and would push every stall out of sight. */
static int costliest_workload_first(const void *a, const void *b)
{
	const struct past_workload *x = *(void *const *)a, *y = *(void *const *)b;

	if (x->has_news != y->has_news)
		return x->has_news ? -1 : 1;
	if (x->has_news && x->worst.outline.p99_ns != y->worst.outline.p99_ns)
		return COMPARE(y->worst.outline.p99_ns, x->worst.outline.p99_ns);
	return x->cost_ns == y->cost_ns ? strcmp(x->name, y->name)
					: COMPARE(y->cost_ns, x->cost_ns);
}

void digest_finish(struct digest *digest)
{
	digest->recorded_ns = spans_merge(&digest->recorded, digest->span);
	foreach_in_map (struct past_workload, workload, &digest->workloads) {
		foreach (finding, &workload->findings)
			add_capped(&workload->cost_ns, finding->ns);
		/* The latest stalls are written ahead of their period's findings. */
		workload->cost_ns = MAX(workload->cost_ns, workload->stalls.ns);
		vector_sort(&workload->findings, costliest_finding_first);
		stall_sums_finish(&workload->stalls);
		compare_with_usual(digest, workload);
	}
	vector_sort(&digest->workloads, costliest_workload_first);
}

double digest_seen_share(const struct digest *digest)
{
	return digest->unsampled_ns ? 1 - (double)digest->unsampled_ns / (double)digest->periods_ns
				    : 1;
}

/* A history has no pids, so its own name is the only way to ask for a bare process. */
bool digest_is_ambiguous(const struct digest *digest)
{
	return digest->matcher && matcher_is_ambiguous(digest->matcher) && !digest->has_exact_name;
}

bool digest_wants(const struct digest *digest, const struct past_workload *workload)
{
	if (!digest->matcher)
		return true;
	return workload &&
	       workload->fit >= (matcher_prefers_exact(digest->matcher) ? FITS_EXACTLY : FITS);
}

static const struct past_workload *workload_of_line(const struct digest *digest,
						    const struct json_line *line)
{
	char name[DIGEST_NAME_SIZE] = { 0 };

	return hash_map_find(&digest->workloads, field_bytes(line->workload, name, sizeof(name)));
}

bool digest_wants_line(const struct digest *digest, const struct json_line *line)
{
	return digest_wants(digest, workload_of_line(digest, line));
}

struct change digest_change(const struct digest *digest, const struct json_line *line)
{
	const struct past_workload *workload = workload_of_line(digest, line);
	struct peer_text backend;
	struct outline outline = outline_read(line->requests, &backend);

	return change_of(workload ? &workload->change.usual : &(struct usual){ 0 }, &outline,
			 &backend);
}
