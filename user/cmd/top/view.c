#include "cmd/top/view.h"

#include <errno.h>

#include "explain/shares.h"
#include "explain/thresholds.h"
#include "sys/interrupts.h"

static int add_to_minutes(struct minutes *minutes, const struct interval *interval,
			  const struct namer *names)
{
	const struct table_totals *totals = table_totals(interval->table);

	/* By the interval's length, since the clock's seconds would now and then take two. */
	minutes_advance(minutes, minutes->second +
					 MAX(1, (totals->end_ns - totals->start_ns + NS_PER_S / 2) /
							NS_PER_S));
	foreach_in_map (const struct thread_times, times, &interval->threads)
		if (times->ns[ACTIVITY_WAITING] &&
		    minutes_add(minutes, workload_of(names, &times->who).name,
				times->ns[ACTIVITY_WAITING]))
			return -ENOMEM;
	return 0;
}

/* The threads of one workload, and the one that carries their holders. */
struct pooling {
	struct {
		uint64_t cgroup;
		char process[COMM_SIZE];
	} key;
	struct blame *carrier;
};

static int move_holders(struct blame *into, struct blame *from)
{
	foreach_in_map (const struct holder, holder, &from->holders)
		if (blame_add_holder(into, holder->key, holder->ns))
			return -ENOMEM;
	hash_map_release(&from->holders);
	from->ns[CAUSE_CONTENTION] = 0;
	return 0;
}

/*
 * Each interval is summed five times, and most of that work would be in every thread's holders.
 * Only their sum for the workload is used.
 */
static int pool_holders(struct interval *interval)
{
	struct hash_map pools = HASH_MAP_OF(struct pooling, key);
	int result = 0;

	for (size_t i = 0; !result && i < interval->threads.count; i++) {
		struct thread_times *times = interval->threads.items[i];
		struct pooling wanted = { .key.cgroup = times->who.cgroup }, *pool;

		if (!times->blame.holders.count)
			continue;
		memcpy(wanted.key.process, times->who.process, COMM_SIZE);
		pool = hash_map_find_or_add(&pools, &wanted.key);
		if (pool && pool->carrier)
			result = move_holders(pool->carrier, &times->blame);
		else if (pool)
			pool->carrier = &times->blame;
	}
	hash_map_release(&pools);
	return result;
}

int recent_add(struct recent *recent, struct interval *interval, const struct namer *names)
{
	interval_free(recent->intervals[0]);
	for (size_t i = 1; i < RECENT_INTERVALS; i++)
		recent->intervals[i - 1] = recent->intervals[i];
	recent->intervals[RECENT_INTERVALS - 1] = interval;
	if (pool_holders(interval))
		return -ENOMEM;
	return add_to_minutes(&recent->minutes, interval, names);
}

void recent_release(struct recent *recent)
{
	for (size_t i = 0; i < RECENT_INTERVALS; i++)
		interval_free(recent->intervals[i]);
	minutes_release(&recent->minutes);
}

struct holding {
	struct key_entry entry;
	uint64_t ns;
};

/* The workload that held the CPUs longest, which need not be that of the longest holder. */
static char *leading_holder(const struct report *report)
{
	const struct hash_map *holders = &report->summary.blame.holders;
	struct hash_map holdings = HASH_MAP_OF(struct holding, entry.slot);
	const struct holding *leader = NULL;
	char *name;

	foreach_in_map (const struct holder, holder, holders) {
		struct identity who = holder_identity(&holder->key);
		struct workload workload = workload_of(report->reports->opts.names, &who);
		struct holding *holding =
			key_map_find_or_add(&holdings, &(struct key){ .workload = workload.name });

		if (holding && (holding->ns += holder->ns) > (leader ? leader->ns : 0))
			leader = holding;
	}
	name = strdup(!leader ? "-"
		      : strcmp(leader->entry.key.workload, report->entry.key.workload)
			      ? leader->entry.key.workload
			      : "(itself)");
	for (size_t i = 0; i < holdings.count; i++)
		free(((struct holding *)holdings.items[i])->entry.strings);
	hash_map_release(&holdings);
	return name;
}

static char *culprit_of(const struct report *report, enum cause cause)
{
	const struct sources *sources = &report->summary.blame.sources;

	if (cause == CAUSE_CONTENTION)
		return leading_holder(report);
	if (cause == CAUSE_INTERRUPTS && sources->items[0].ns)
		return strdup(interrupt_name(sources->items[0].source).text);
	return strdup(cause == CAUSE_THROTTLED ? "(a quota)" : "-");
}

static const char *blocker_of(const struct finding *finding)
{
	if (finding->chain_length)
		return finding->chain[finding->chain_length - 1].who.comm;
	if (finding->peer && *finding->peer)
		return finding->peer;
	return finding->state == ACTIVITY_STOPPED ? "(stopped)" : "-";
}

/* `idle` would read as though the workload were. */
static const char *word_for(unsigned int part)
{
	return part == CAUSE_IDLE ? "waking CPU" : part_name(part);
}

static const char *culprit_in(const struct share *share, const char *workload)
{
	if (share->who.comm)
		return strcmp(share->who.workload, workload) ? share->who.workload
							     : share->who.comm;
	if (share->peer)
		return share->peer;
	return share->part == CAUSE_THROTTLED ? "(a quota)" : "-";
}

static void find_leading_part(struct view_line *line)
{
	struct shares shares;

	shares_of_group(&shares, &line->report->summary.service.requests, SLOWEST,
			line->report->reports->opts.names);
	line->cause = shares.count ? word_for(shares.items[0].part) : "-";
	line->culprit = strdup(shares.count ? culprit_in(shares.items, line->name) : "-");
	string_pool_release(&shares.strings);
}

/* Its requests' leading part or its waits' cause, unless its first finding is about neither. */
static void find_cause(struct view_line *line)
{
	const struct report *report = line->report;
	const struct finding *first = report->findings.count ? report->findings.items : NULL;
	enum cause cause = blame_cause(&report->summary.blame);

	if (report->summary.service.requests.count &&
	    (!first || (first->request_ns && first->kind != FINDING_UNANSWERED))) {
		find_leading_part(line);
	} else if (first && kinds[first->kind].role != OF_SCHEDULER) {
		line->cause = kinds[first->kind].name;
		line->culprit = strdup(blocker_of(first));
	} else if (report->summary.ns[ACTIVITY_WAITING]) {
		line->cause = word_for(cause);
		line->culprit = culprit_of(report, cause);
	} else {
		line->cause = "-";
		line->culprit = strdup("-");
	}
}

static bool is_minor(const struct report *report)
{
	const struct summary *summary = &report->summary;

	if (summary->parts.items[0]->who.is_kernel_thread)
		return true;
	return !report->findings.count && !service_is_seen(&summary->service) &&
	       summary_wanted_ns(summary) < HARDLY_RAN_SHARE * span_length(summary->span);
}

static int add_line(struct view *view, const struct report *report, const struct minutes *minutes)
{
	const struct summary *summary = &report->summary;
	const struct service *service = &summary->service;
	struct view_line line = {
		.report = report,
		.name = report->entry.key.workload,
		.rank = view->lines.count,
		.wait_percent = summary_wait_percent(summary),
		.requests_per_s = service->requests.count * 1e9 / summary->counted_ns,
		.p99_ns = service->requests.count ? latencies_percentile(&service->requests, 990)
						  : service->open.oldest_ns,
		.wait_p99_ns = row_percentile(&summary->waits, 990),
		.has_news = report_has_news(report),
		.is_minor = is_minor(report),
		.max_ns = MAX(summary->waits.max_ns,
			      summary->open_waits.count ? summary->open_waits.items[0].ns : 0),
		.minute = minutes_of(minutes, report->entry.key.workload),
	};

	find_cause(&line);
	view->with_findings += line.has_news && !line.is_minor;
	if (line.culprit && vector_push(&view->lines, line))
		return 0;
	free(line.culprit);
	return -ENOMEM;
}

static int fill(struct view *view, const struct recent *recent, const struct reports_opts *opts)
{
	view->interval = interval_new();
	if (!view->interval)
		return -ENOMEM;
	for (size_t i = 0; i < RECENT_INTERVALS; i++)
		if (recent->intervals[i] && interval_append(view->interval, recent->intervals[i]))
			return -ENOMEM;
	if (reports_new(view->interval, opts, &view->reports))
		return -ENOMEM;
	for (size_t i = 0; i < view->reports->count; i++)
		if (view->reports->items[i]->summary.threads &&
		    add_line(view, view->reports->items[i], &recent->minutes))
			return -ENOMEM;
	return 0;
}

int view_new(const struct recent *recent, struct reports_opts opts, struct view **out)
{
	struct view *view = calloc(1, sizeof(*view));

	opts.keys = (struct key_list){ { KEY_WORKLOAD }, 1 };
	if (!view || fill(view, recent, &opts)) {
		view_free(view);
		return -ENOMEM;
	}
	*out = view;
	return 0;
}

void view_free(struct view *view)
{
	if (!view)
		return;
	foreach (line, &view->lines)
		free(line->culprit);
	free(view->lines.items);
	reports_free(view->reports);
	interval_free(view->interval);
	free(view);
}

static bool passes(const struct view_line *line, const struct controls *controls)
{
	return *controls->filter ? strcasestr(line->name, controls->filter) != NULL
				 : controls->shows_all || !line->is_minor;
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct view_line *a = left, *b = right;
	const struct controls *controls = context;
	const int orders[RANKINGS] = {
		/* Those with findings keep their order, with a cause above its victims. */
		[RANK_WORST] = a->has_news || b->has_news ? COMPARE(b->has_news, a->has_news)
							  : COMPARE(b->p99_ns, a->p99_ns),
		[RANK_WAIT] = COMPARE(b->wait_percent, a->wait_percent),
		[RANK_P99] =
			COMPARE(b->p99_ns, a->p99_ns) ?: COMPARE(b->wait_p99_ns, a->wait_p99_ns),
		[RANK_MAX] = COMPARE(b->max_ns, a->max_ns),
		[RANK_NAME] = strcmp(a->name, b->name),
	};

	if (passes(a, controls) != passes(b, controls))
		return passes(a, controls) ? -1 : 1;
	return orders[controls->ranking] ? orders[controls->ranking] : COMPARE(a->rank, b->rank);
}

void view_arrange(struct view *view, const struct controls *controls)
{
	view->shown = 0;
	foreach (line, &view->lines)
		view->shown += passes(line, controls);
	if (view->lines.count)
		qsort_r(view->lines.items, view->lines.count, sizeof(struct view_line),
			compare_lines, (void *)controls);
}

const struct view_line *view_find(const struct view *view, const char *workload)
{
	foreach (line, &view->lines)
		if (!strcmp(line->name, workload))
			return line;
	return NULL;
}
