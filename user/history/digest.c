#include "history/digest.h"

#include <stdio.h>

enum {
	FITS_EXACTLY = 1,
	FITS_BY_UNIT,
};

void digest_init(struct digest *digest, struct time_span span, const char *target)
{
	*digest = (struct digest){ .span = span,
				   .target = target,
				   .workloads = HASH_MAP_OF(struct past_workload, name) };
	nearest_init(&digest->nearest, target ? target : "");
}

void digest_release(struct digest *digest)
{
	for (size_t i = 0; i < digest->workloads.count; i++) {
		struct past_workload *workload = digest->workloads.items[i];

		for (size_t j = 0; j < workload->finding_count; j++)
			free(workload->findings[j].worst_text);
		for (size_t j = 0; j < DIGEST_STALLS; j++)
			free((char *)workload->longest[j].line.text.at);
	}
	hash_map_release(&digest->workloads);
	free(digest->recorded.items);
}

static struct past_workload *workload_named(struct digest *digest, struct field field)
{
	char name[DIGEST_NAME_SIZE] = { 0 };
	struct past_workload *workload =
		hash_map_find_or_add(&digest->workloads, field_text(field, name, sizeof(name)));

	if (workload && digest->target && !strcmp(name, digest->target))
		workload->fit = FITS_EXACTLY;
	return workload;
}

static bool names_unit(const char *target, const char *unit)
{
	size_t length = strlen(target);

	return !strncmp(unit, target, length) &&
	       (!unit[length] || !strcmp(unit + length, ".service"));
}

/* `object` has the names of one process. Only those that TARGET fits become workloads here. */
static int fit_target(struct digest *digest, struct field object)
{
	enum {
		WORKLOAD,
		PROCESS,
		CONTAINER,
		UNIT,
		POD,
		NAMESPACE,
		NAMES
	};
	static const char *const keys[NAMES] = { "workload", "process", "container",
						 "unit",     "pod",	"namespace" };
	char names[NAMES][DIGEST_NAME_SIZE], pod[2 * DIGEST_NAME_SIZE];
	const char *target = digest->target;
	struct past_workload *workload;
	struct field values[NAMES];
	uint64_t fit = 0;

	field_members(object, keys, NAMES, values);
	for (int i = 0; i < NAMES; i++)
		field_text(values[i], names[i], sizeof(names[i]));
	snprintf(pod, sizeof(pod), "%s/%s", names[NAMESPACE], names[POD]);
	for (int i = WORKLOAD; i <= CONTAINER; i++)
		if (!strcmp(target, names[i]))
			fit = hash_bytes(names[WORKLOAD], strlen(names[WORKLOAD]));
	if (names_unit(target, names[UNIT]))
		fit = FITS_BY_UNIT;
	if (!strcmp(target, names[POD]) || !strcmp(target, pod))
		fit = hash_bytes(pod, strlen(pod));
	if (!fit) {
		nearest_offer(&digest->nearest, names[WORKLOAD]);
		return 0;
	}
	workload = workload_named(digest, values[WORKLOAD]);
	if (workload && !workload->fit)
		workload->fit = fit;
	return workload ? 0 : -ENOMEM;
}

static int add_workloads(struct digest *digest, const struct history_line *line)
{
	struct field list = field_member(line->text, "workloads"), element = { 0 };
	int result = 0;

	while (!result && digest->target && field_next(list, &element))
		result = fit_target(digest, element);
	return result;
}

static int add_period(struct digest *digest, const struct history_line *line)
{
	static const char *const names[] = { "stall_ns", "left_out", "selection" };
	struct field values[ARRAY_SIZE(names)];

	field_members(line->text, names, ARRAY_SIZE(names), values);
	digest->stall_limit_ns = MAX(digest->stall_limit_ns, field_number(values[0]));
	digest->left_out += field_number(values[1]);
	if (values[2].at)
		field_text(values[2], digest->selection, sizeof(digest->selection));
	return vector_push(&digest->recorded, line->span) ? 0 : -ENOMEM;
}

static struct past_finding *finding_of_kind(struct past_workload *workload, struct field kind)
{
	struct past_finding *finding = workload->findings;

	for (; finding < workload->findings + workload->finding_count; finding++)
		if (field_is(kind, finding->kind))
			return finding;
	if (workload->finding_count == DIGEST_KINDS)
		return NULL;
	workload->finding_count++;
	field_text(kind, finding->kind, sizeof(finding->kind));
	finding->span = (struct time_span){ UINT64_MAX, 0 };
	return finding;
}

static int add_finding(struct past_workload *workload, struct field object, struct time_span span)
{
	static const char *const names[] = { "kind", "ns", "text" };
	struct field values[ARRAY_SIZE(names)];
	struct past_finding *finding;
	uint64_t ns;
	char *text;

	field_members(object, names, ARRAY_SIZE(names), values);
	finding = finding_of_kind(workload, values[0]);
	if (!finding)
		return 0;
	ns = field_number(values[1]);
	workload->cost_ns += ns;
	finding->ns += ns;
	finding->periods += !finding->periods || span.end_ns != finding->span.end_ns;
	finding->span = (struct time_span){ MIN(finding->span.start_ns, span.start_ns),
					    MAX(finding->span.end_ns, span.end_ns) };
	if (finding->worst_text && ns <= finding->worst_ns)
		return 0;
	text = realloc(finding->worst_text, values[2].length + 1);
	if (!text)
		return -ENOMEM;
	finding->worst_text = field_text(values[2], text, values[2].length + 1);
	finding->worst_ns = ns;
	finding->worst_span = span;
	return 0;
}

static int add_why(struct digest *digest, const struct history_line *line)
{
	static const char *const names[] = { "workload", "findings" };
	struct field values[ARRAY_SIZE(names)], element = { 0 };
	struct past_workload *workload;
	int result = 0;

	field_members(line->text, names, ARRAY_SIZE(names), values);
	workload = workload_named(digest, values[0]);
	if (!workload)
		return -ENOMEM;
	while (!result && field_next(values[1], &element))
		result = add_finding(workload, element, line->span);
	return result;
}

/* A wait that was written while it was open gives way to the line of its end. */
static int keep_if_long(struct past_workload *workload, struct past_stall stall)
{
	struct past_stall *longest = workload->longest;
	size_t at = 0;

	while (at < DIGEST_STALLS - 1 &&
	       (longest[at].tid != stall.tid || longest[at].start_ns != stall.start_ns))
		at++;
	if (stall.ns <= longest[at].ns)
		return 0;
	stall.line.text.at = strndup(stall.line.text.at, stall.line.text.length);
	if (!stall.line.text.at)
		return -ENOMEM;
	free((char *)longest[at].line.text.at);
	for (; at && longest[at - 1].ns < stall.ns; at--)
		longest[at] = longest[at - 1];
	longest[at] = stall;
	return 0;
}

static int add_wait(struct digest *digest, const struct history_line *line)
{
	static const char *const names[] = { "workload", "tid", "end_ns", "open" };
	struct past_stall stall = { .ns = line->span.end_ns - line->span.start_ns, .line = *line };
	struct field values[ARRAY_SIZE(names)];
	struct past_workload *workload;

	field_members(line->text, names, ARRAY_SIZE(names), values);
	workload = workload_named(digest, values[0]);
	if (!workload)
		return -ENOMEM;
	stall.tid = field_number(values[1]);
	stall.start_ns = field_number(values[2]) - stall.ns;
	if (!field_is_true(values[3])) {
		workload->stall_count++;
		workload->stall_ns += stall.ns;
	}
	if (digest->target && !workload->fit && fit_target(digest, line->text))
		return -ENOMEM;
	return keep_if_long(workload, stall);
}

int digest_add(struct digest *digest, const struct history_line *line)
{
	if (line->type == HISTORY_WORKLOADS)
		return add_workloads(digest, line);
	if (!spans_overlap(line->span, digest->span))
		return 0;
	if (line->type == HISTORY_PERIOD)
		return add_period(digest, line);
	return line->type == HISTORY_WHY ? add_why(digest, line) : add_wait(digest, line);
}

static int costliest_finding_first(const void *a, const void *b)
{
	return COMPARE(((const struct past_finding *)b)->ns, ((const struct past_finding *)a)->ns);
}

/* A stopped or busy process costs all of its time, and would push every stall out of sight. */
static int costliest_workload_first(const void *a, const void *b)
{
	const struct past_workload *x = *(void *const *)a, *y = *(void *const *)b;

	if (!x->longest[0].ns != !y->longest[0].ns)
		return x->longest[0].ns ? -1 : 1;
	return x->cost_ns == y->cost_ns ? strcmp(x->name, y->name)
					: COMPARE(y->cost_ns, x->cost_ns);
}

void digest_finish(struct digest *digest)
{
	digest->recorded_ns = spans_merge(&digest->recorded, digest->span);
	for (size_t i = 0; i < digest->workloads.count; i++) {
		struct past_workload *workload = digest->workloads.items[i];

		/* The latest stalls are written ahead of their period's findings. */
		workload->cost_ns =
			MAX(workload->cost_ns, MAX(workload->stall_ns, workload->longest[0].ns));
		qsort(workload->findings, workload->finding_count, sizeof(workload->findings[0]),
		      costliest_finding_first);
	}
	vector_sort(&digest->workloads, costliest_workload_first);
}

bool digest_is_ambiguous(const struct digest *digest)
{
	bool differ = false;
	uint64_t fit = 0;

	for (size_t i = 0; i < digest->workloads.count; i++) {
		const struct past_workload *workload = digest->workloads.items[i];

		if (workload->fit == FITS_EXACTLY)
			return false;
		differ |= fit && workload->fit && workload->fit != fit;
		fit = workload->fit ? workload->fit : fit;
	}
	return differ;
}

bool digest_wants(const struct digest *digest, const struct past_workload *workload)
{
	return !digest->target || (workload && workload->fit);
}

bool digest_wants_line(const struct digest *digest, const struct history_line *line)
{
	char name[DIGEST_NAME_SIZE] = { 0 };

	if (!digest->target)
		return true;
	field_text(field_member(line->text, "workload"), name, sizeof(name));
	return digest_wants(digest, hash_map_find(&digest->workloads, name));
}
