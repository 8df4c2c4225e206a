#include "trace/recent_waits.h"

#include <string.h>

#include "base/array.h"
#include "explain/shares.h"

_Static_assert((int)CAUSES <= MARK_MAX_CAUSES, "a mark has room for every cause");

static void add_culprits(struct wait_mark *mark, struct blame *blame, struct workloads *workloads)
{
	struct holder **holders = blame_sorted(blame);

	mark->culprit_count = MIN(blame->holders.count, MARK_MAX_CULPRITS);
	for (size_t i = 0; i < mark->culprit_count; i++) {
		const struct holder_key *key = &holders[i]->key;
		struct mark_culprit *culprit = &mark->culprits[i];

		memcpy(culprit->comm, key->comm, COMM_SIZE);
		snprintf(culprit->workload, sizeof(culprit->workload), "%s",
			 workloads_find(workloads, key->cgroup, key->process).name);
		culprit->pid = key->pid;
		culprit->ns = holders[i]->ns;
	}
}

static void fill(struct wait_mark *mark, const struct recent_waits *waits,
		 const struct identity *who, struct time_span span, struct blame *blame)
{
	*mark = (struct wait_mark){ .pid = who->pid,
				    .tid = who->tid,
				    .start_ns = span.start_ns,
				    .end_ns = span.end_ns,
				    .is_listed =
					    span.end_ns - span.start_ns >= waits->listed_from_ns,
				    .cause = cause_names[blame_cause(blame)] };
	memcpy(mark->comm, who->comm, COMM_SIZE);
	for (int cause = 0; cause < CAUSES; cause++)
		if (blame->ns[cause])
			mark->causes[mark->cause_count++] =
				(struct mark_cause){ cause_names[cause], blame->ns[cause] };
	add_culprits(mark, blame, waits->workloads);
}

static void forget_open(struct recent_waits *waits, uint32_t tid)
{
	for (size_t i = 0; i < waits->open_count; i++)
		if (waits->open[i].tid == tid)
			waits->open[i] = waits->open[--waits->open_count];
}

/* With more open waits than there is room for, the last place is used again. */
static struct wait_mark *place_for_open(struct recent_waits *waits)
{
	waits->open_count += waits->open_count < RECENT_OPEN_WAITS;
	return &waits->open[waits->open_count - 1];
}

const struct wait_mark *recent_waits_add(struct recent_waits *waits, const struct long_wait *wait,
					 bool is_open)
{
	const struct wait_event *event = wait->event;
	struct wait_mark *mark;

	forget_open(waits, event->who.tid);
	mark = is_open ? place_for_open(waits)
		       : &waits->ended[waits->ended_count++ % RECENT_ENDED_WAITS];
	fill(mark, waits, &event->who, (struct time_span){ event->start_ns, event->end_ns },
	     wait->blame);
	mark->is_open = is_open;
	return mark;
}

static void add_parts(struct wait_mark *mark, const struct shares *shares)
{
	const struct share *leader = shares->items;
	const char *detail = leader->peer ? leader->peer : leader->detail;

	mark->cause = part_name(leader->part);
	mark->cause_count = MIN(shares->count, MARK_MAX_CAUSES);
	for (size_t i = 0; i < mark->cause_count; i++)
		mark->causes[i] = (struct mark_cause){ part_name(leader[i].part), leader[i].ns };
	snprintf(mark->detail, sizeof(mark->detail), "%s", detail ? detail : "");
	if (!leader->who.comm)
		return;
	mark->culprit_count = 1;
	mark->culprits[0] = (struct mark_culprit){ .pid = leader->who.pid, .ns = leader->ns };
	snprintf(mark->culprits[0].comm, COMM_SIZE, "%s", leader->who.comm);
	snprintf(mark->culprits[0].workload, MARK_WORKLOAD_SIZE, "%s", leader->who.workload);
}

const struct wait_mark *recent_waits_add_request(struct recent_waits *waits,
						 const struct ended_request *request,
						 const struct namer *names)
{
	struct time_span span = exchange_span(request->exchange);
	struct wait_mark *mark = NULL;
	struct shares shares;

	shares_of_request(&shares, request->slices, names);
	if (!shares.strings.has_failed) {
		mark = &waits->ended[waits->ended_count++ % RECENT_ENDED_WAITS];
		*mark = (struct wait_mark){ request->who->pid, request->who->tid,
					    .start_ns = span.start_ns, .end_ns = span.end_ns,
					    .is_request = true };
		memcpy(mark->comm, request->who->comm, COMM_SIZE);
		add_parts(mark, &shares);
	}
	string_pool_release(&shares.strings);
	return mark;
}

void recent_waits_refresh(struct recent_waits *waits, struct interval *interval)
{
	uint64_t end_ns = table_totals(interval->table)->end_ns;

	waits->open_count = 0;
	foreach_in_map (struct thread_times, thread, &interval->threads) {
		struct wait_mark *mark;

		if (!thread->open_ns || thread->open_ns < waits->min_ns)
			continue;
		mark = place_for_open(waits);
		fill(mark, waits, &thread->who,
		     (struct time_span){ end_ns - thread->open_ns, end_ns }, &thread->open_blame);
		mark->is_open = true;
	}
}

void recent_waits_mark_ended(const struct recent_waits *waits, FILE *out, uint64_t from_ns)
{
	for (size_t i = 0; i < MIN(waits->ended_count, RECENT_ENDED_WAITS); i++)
		mark_wait(out, &waits->ended[i], from_ns);
}

void recent_waits_mark_open(const struct recent_waits *waits, FILE *out, uint64_t from_ns)
{
	for (size_t i = 0; i < waits->open_count; i++)
		mark_wait(out, &waits->open[i], from_ns);
}
