#include "lines/sums.h"

#include "base/units.h"
#include "lines/finding.h"

/* A line's `time` is rounded, and taken a little late. */
#define SAME_START_NS (20 * NS_PER_MS)

enum {
	MAX_KINDS = 32,	       /* more than any wakelat writes */
	MAX_OPEN_STALLS = 256, /* that are kept, however short, until their ends come */
};

static void *copy_of(const void *bytes, size_t size)
{
	void *copy = malloc(size + 1);

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

int finding_sums_add(finding_sums *sums, const struct finding_item *finding, unsigned int version,
		     struct time_span period)
{
	struct finding_sum fresh = { 0 }, *sum;
	size_t at = 0;
	char *copy;

	field_bytes(finding->kind, fresh.kind, sizeof(fresh.kind));
	while (at < sums->count && strcmp(sums->items[at].kind, fresh.kind))
		at++;
	if (at == MAX_KINDS)
		return 0;
	if (at == sums->count && !vector_push(sums, fresh))
		return -ENOMEM;
	sum = &sums->items[at];
	add_capped(&sum->ns, finding->ns);
	sum->periods += !sum->periods || period.end_ns != sum->latest_end_ns;
	sum->latest_end_ns = period.end_ns;
	sum->span = span_union(sum->span, period);
	if (sum->worst.at && (COMPARE(finding->request_ns, sum->request_ns)
				      ?: COMPARE(finding->ns, sum->worst_ns)) <= 0)
		return 0;
	copy = copy_of(finding->text.at, finding->text.length);
	if (!copy)
		return -ENOMEM;
	free((char *)sum->worst.at);
	sum->worst = (struct field){ copy, finding->text.length };
	sum->worst_version = version;
	sum->worst_ns = finding->ns;
	sum->request_ns = finding->request_ns;
	sum->worst_span = period;
	return 0;
}

void finding_sums_release(finding_sums *sums)
{
	foreach (sum, sums)
		free((char *)sum->worst.at);
	free(sums->items);
	*sums = (finding_sums){ 0 };
}

char *finding_sum_text(const struct finding_sum *sum, enum time_zone zone)
{
	return finding_line_text(sum->worst, sum->worst_version, zone);
}

struct stall_report stall_report_of(const struct json_line *wait, uint64_t end_ns)
{
	struct stall_report report = {
		.span = span_ending_at(end_ns, wait->wait.wait_ns),
		.monotonic_start_ns =
			span_ending_at(field_number(wait->end_ns), wait->wait.wait_ns).start_ns,
		.tid = wait->wait.tid,
		.is_open = wait->wait.open,
	};

	field_bytes(wait->wait.trace, report.trace, sizeof(report.trace));
	return report;
}

/* The monotonic clock still tells when the real one was set during the wait. */
static bool is_same_wait(const struct stall_report *a, const struct stall_report *b)
{
	uint64_t apart_ns =
		MAX(a->span.start_ns, b->span.start_ns) - MIN(a->span.start_ns, b->span.start_ns);

	return (a->is_open || b->is_open) && a->tid == b->tid && a->waiter == b->waiter &&
	       (apart_ns < SAME_START_NS ||
		(a->monotonic_start_ns && a->monotonic_start_ns == b->monotonic_start_ns));
}

static struct stall_report *find_same(struct stall_sums *sums, const struct stall_report *report)
{
	if (!sums->open_count && !report->is_open)
		return NULL;
	foreach (known, &sums->longest)
		if (is_same_wait(known, report))
			return known;
	return NULL;
}

/* Only the report at which the recorder was tripped may name the trace. */
static int update(struct stall_sums *sums, struct stall_report *known, struct stall_report later)
{
	if (!*known->trace)
		memcpy(known->trace, later.trace, sizeof(known->trace));
	if (!known->is_open ||
	    (later.is_open && span_length(later.span) < span_length(known->span)))
		return 0;
	later.details = copy_of(later.details, later.details_size);
	if (!later.details)
		return -ENOMEM;
	if (!*later.trace)
		memcpy(later.trace, known->trace, sizeof(later.trace));
	sums->ns -= MIN(sums->ns, span_length(known->span));
	add_capped(&sums->ns, span_length(later.span));
	sums->open_count -= !later.is_open;
	free(known->details);
	*known = later;
	return 0;
}

static int longest_first(const void *left, const void *right)
{
	const struct stall_report *a = left, *b = right;

	return COMPARE(span_length(b->span), span_length(a->span))
		       ?: COMPARE(a->span.end_ns, b->span.end_ns);
}

static void trim(struct stall_sums *sums, size_t most_open)
{
	size_t kept = 0;

	vector_sort(&sums->longest, longest_first);
	sums->open_count = 0;
	foreach (report, &sums->longest) {
		if (kept >= sums->limit && !(report->is_open && sums->open_count < most_open)) {
			free(report->details);
			continue;
		}
		sums->open_count += report->is_open;
		sums->longest.items[kept++] = *report;
		if (kept == sums->limit)
			sums->least_ns = span_length(report->span);
	}
	sums->longest.count = kept;
}

int stall_sums_add(struct stall_sums *sums, const struct stall_report *report)
{
	struct stall_report *known = find_same(sums, report), copy;

	if (known)
		return update(sums, known, *report);
	sums->count++;
	add_capped(&sums->ns, span_length(report->span));
	if (!report->is_open && span_length(report->span) < sums->least_ns)
		return 0;
	if (sums->longest.count >=
	    2 * sums->limit + MIN(2 * sums->open_count, 2UL * MAX_OPEN_STALLS))
		trim(sums, MAX_OPEN_STALLS);
	copy = *report;
	copy.details = copy_of(report->details, report->details_size);
	if (!copy.details || !vector_push(&sums->longest, copy)) {
		free(copy.details);
		return -ENOMEM;
	}
	sums->open_count += report->is_open;
	return 0;
}

void stall_sums_finish(struct stall_sums *sums)
{
	trim(sums, 0);
}

void stall_sums_release(struct stall_sums *sums)
{
	foreach (report, &sums->longest)
		free(report->details);
	free(sums->longest.items);
	*sums = (struct stall_sums){ .limit = sums->limit };
}
