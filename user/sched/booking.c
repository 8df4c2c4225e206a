#include "sched/booking.h"

#include "base/units.h"
#include "sched/events.h"
#include "sched/scan.h"

enum {
	WORK_OF_A_WAIT = 16,
	/* Of a blame_source: while there is time, and when a period's budget has been spent. */
	GENEROUS_WALK = 4096,
	FRUGAL_WALK = 16,
};

/* The part of `wait` that has not been blamed yet. */
static int blame_rest(struct bookkeeper *keeper, const struct wait_event *wait,
		      const struct blamed_wait *before, struct blame *blame)
{
	uint64_t from_ns = MIN(MAX(wait->start_ns, keeper->members->opened_ns), wait->end_ns);
	struct wait_event rest = *wait;
	long visited;

	if (before) {
		from_ns = before->until_ns;
		rest.throttled_ns -= MIN(rest.throttled_ns, before->blame.ns[CAUSE_THROTTLED]);
		rest.flags &= ~WAIT_BEGAN_THROTTLED;
		rest.flags |= before->is_throttled ? WAIT_BEGAN_THROTTLED : 0;
	}
	keeper->source.walk_limit = keeper->work < 2 * WORK_BUDGET ? GENEROUS_WALK : FRUGAL_WALK;
	visited = blame_wait(blame, &rest, from_ns, &keeper->source);
	keeper->work += MAX(visited, 0) + WORK_OF_A_WAIT;
	return visited < 0 ? -ENOMEM : 0;
}

static int book_blame(struct bookkeeper *keeper, struct thread_times *times,
		      const struct wait_event *wait, const struct blame *blame, uint64_t weight_ns)
{
	uint64_t total_ns = blame_total_ns(blame);
	double scale = total_ns ? (double)weight_ns / total_ns : 0;

	if (wait->end_ns - wait->start_ns >= SLOW_WAIT_NS) {
		for (int cause = 0; cause < CAUSES; cause++)
			times->slow_ns[cause] += (uint64_t)(blame->ns[cause] * scale);
		times->slow_own_ns += (uint64_t)(blame_own_ns(blame) * scale);
	}
	if (blame->ns[CAUSE_THROTTLED] && wait->limit.cgroup) {
		times->limit = wait->limit;
		if (keeper->opts->with_blocks && usage_follow(keeper->usage, &wait->limit))
			return -ENOMEM;
	}
	return total_ns ? blame_add_scaled(&times->blame, blame, weight_ns) : 0;
}

/* The blamed part of that same wait, or NULL. */
static struct blamed_wait *blamed_part(const struct member *member, const struct wait_event *wait)
{
	struct blamed_wait *open = member->open;

	return open && wait->start_ns < open->until_ns && wait->end_ns >= open->until_ns ? open
											 : NULL;
}

/* `blame` is of the whole wait. */
static int book_long_wait(struct bookkeeper *keeper, struct thread_times *times,
			  const struct long_wait *ended)
{
	const struct causes_opts *opts = keeper->opts;
	const struct wait_event *wait = ended->event;
	uint64_t ns = wait->end_ns - wait->start_ns;
	bool is_partial = wait->flags & WAIT_IS_PARTIAL;

	/* With neither its start nor its cause seen, it may not have been one wait at all. */
	if (ns >= opts->stall_ns && (!is_partial || blame_cause(ended->blame) != CAUSE_UNKNOWN) &&
	    stalls_add_wait(&times->stalls, (struct time_span){ wait->start_ns, wait->end_ns },
			    ended->blame))
		return -ENOMEM;
	return ns >= opts->min_ns && !is_partial && opts->on_long_wait
		       ? opts->on_long_wait(ended, opts->context)
		       : 0;
}

int book_wait(struct bookkeeper *keeper, const struct wait_event *wait,
	      const struct stack_copy *stack)
{
	struct member *member = members_find_or_add(keeper->members, &wait->who);
	struct thread_times *times = member ? member_times(keeper->members, member) : NULL;
	struct blame blame = blame_empty();
	struct blamed_wait *before;
	int result;

	if (!times)
		return -ENOMEM;
	before = blamed_part(member, wait);
	result = blame_rest(keeper, wait, before, &blame);
	/* A wait that could have been blamed in parts is never left to the sampler. */
	if (!result)
		result = book_blame(keeper, times, wait, &blame,
				    wait->end_ns - wait->start_ns >= OPEN_WAIT_NS
					    ? blame_total_ns(&blame)
					    : wait->weight_ns);
	if (!result && before)
		result = blame_add(&blame, &before->blame);
	if (!result)
		result = book_long_wait(keeper, times, &(struct long_wait){ wait, &blame, stack });
	blame_clear(&blame);
	member->last_wait_end_ns = wait->end_ns;
	member_close_wait(member);
	return result;
}

static struct blamed_wait *open_wait(struct member *member, const struct wait_event *wait)
{
	member_close_wait(member);
	member->open = calloc(1, sizeof(*member->open));
	if (member->open) {
		member->open->start_ns = wait->start_ns;
		member->open->blame = blame_empty();
	}
	return member->open;
}

static int extend_wait(struct bookkeeper *keeper, struct member *member,
		       const struct wait_event *wait, const struct blame *blame)
{
	const struct causes_opts *opts = keeper->opts;
	struct blamed_wait *open =
		blamed_part(member, wait) ? member->open : open_wait(member, wait);

	if (!open || blame_add(&open->blame, blame))
		return -ENOMEM;
	open->until_ns = wait->end_ns;
	open->is_throttled = wait->flags & WAIT_ENDED_THROTTLED;
	if (open->was_announced || !opts->on_open_wait ||
	    wait->end_ns - wait->start_ns < opts->min_ns)
		return 0;
	open->was_announced = true;
	return opts->on_open_wait(&(struct long_wait){ wait, &open->blame, NULL }, opts->context);
}

/* An idle CPU's clock stands still, and with it the kernel's count of a throttle that goes on. */
static struct wait_event with_throttle_to_date(const struct logs *logs, struct wait_event wait)
{
	struct log_span span = log_span(logs, LOG_SWITCHES, wait.cpu);
	struct run_interval run =
		logs_run(logs, wait.cpu, span, span.end - !!span.end, wait.end_ns);

	if (wait.flags & WAIT_ENDED_THROTTLED && !run.start.kernel_tid)
		wait.throttled_ns =
			MAX(wait.throttled_ns,
			    wait.end_ns - MIN(MAX(run.start.time_ns, wait.start_ns), wait.end_ns));
	if (wait.flags & WAIT_ENDED_THROTTLED && wait.flags & WAIT_BEGAN_THROTTLED &&
	    wait.end_ns - wait.start_ns <= wait.limit.period_ns)
		wait.throttled_ns = wait.end_ns - wait.start_ns;
	return wait;
}

int book_sample(struct bookkeeper *keeper, const struct thread_sample *sample)
{
	struct member *member = members_find(keeper->members, sample->who.kernel_tid);
	const struct wait_event *wait = sample_wait(sample);
	struct blame blame = blame_empty();
	struct thread_times *times;
	struct wait_event to_date;
	int result;

	if (!wait || !member || member->is_gone || sample->is_elsewhere ||
	    wait->end_ns < wait->start_ns + OPEN_WAIT_NS ||
	    member->last_wait_end_ns > wait->start_ns)
		return 0;
	to_date = with_throttle_to_date(keeper->source.logs, *wait);
	wait = &to_date;
	times = member_times(keeper->members, member);
	result = times ? blame_rest(keeper, wait, blamed_part(member, wait), &blame) : -ENOMEM;
	if (!result)
		result = book_blame(keeper, times, wait, &blame, blame_total_ns(&blame));
	if (!result)
		result = extend_wait(keeper, member, wait, &blame);
	blame_clear(&blame);
	return result;
}

/* The kernel knows only that it waited. Its last long wait, blamed like any other, says why. */
static int explain_waiting(struct bookkeeper *keeper, const struct link *link,
			   struct named_link *named)
{
	bool is_fair = named->who.policy != POLICY_FIFO && named->who.policy != POLICY_RR &&
		       named->who.policy != POLICY_DEADLINE;
	struct wait_event wait = {
		.who = named->who,
		.start_ns = link->wait_from_ns,
		.queued_ns = link->wait_from_ns,
		.end_ns = link->wait_from_ns + link->wait_us * NS_PER_US,
		.cpu = link->wait_cpu,
		.kind = WAIT_WOKEN,
		.rank = is_fair ? RANK_OF_FAIR : RANK_OF_FAIR - 1,
	};
	struct blame blame = blame_empty();
	int result;

	memset(wait.affinity, 0xff, sizeof(wait.affinity));
	result = blame_rest(keeper, &wait, NULL, &blame);
	named->cause = link->wait_us ? blame_cause(&blame) : CAUSE_UNKNOWN;
	if (named->cause == CAUSE_CONTENTION)
		named->behind = blame_sorted(&blame)[0]->key;
	blame_clear(&blame);
	return result;
}

static int name_chain(struct bookkeeper *keeper, const struct chain *chain,
		      struct blockage *blockage)
{
	for (; blockage->length < MIN(chain->length, MAX_LINKS); blockage->length++) {
		const struct link *link = &chain->links[blockage->length];
		const struct identity *who =
			logs_identity(keeper->source.logs, link->thread, link->kernel_tid);
		struct named_link *named = &blockage->links[blockage->length];

		if (!who)
			break;
		*named = (struct named_link){ .who = *who,
					      .ns = link->ns,
					      .activity = link->activity };
		cgroup_name(keeper->usage->cgroups, who->cgroup); /* while it still exists */
		if (link->activity == ACTIVITY_WAITING && explain_waiting(keeper, link, named))
			return -ENOMEM;
		if (link->activity == PART_THROTTLED) {
			named->activity = ACTIVITY_WAITING;
			named->cause = CAUSE_THROTTLED;
		}
	}
	return 0;
}

/*
 * A helper thread that nobody had work for is not held up because the rest of its program is, and
 * the program's own findings say what that suffers from.
 */
static bool only_lacked_work(const struct bookkeeper *keeper, const struct long_block *block,
			     const struct blockage *blockage)
{
	const struct blame_source *source = &keeper->source;
	const struct identity *root = &blockage_root(blockage)->who;

	return block->reason == WOKEN_BY_HANDOFF && block->object != OBJECT_MUTEX &&
	       block->activity != ACTIVITY_STOPPED && !block->was_mid_request &&
	       !block->broke_stride && !block->waker_was_asked && root->is_selected &&
	       source->is_own(source->context, &blockage->blocked, root);
}

int book_block(struct bookkeeper *keeper, const struct block_record *record)
{
	const struct long_block *block = &record->block;
	struct member *member = members_find_or_add(keeper->members, &record->who);
	struct thread_times *times = member ? member_times(keeper->members, member) : NULL;
	struct blockage blockage = {
		.count = 1, .threads = 1, .blocked = record->who, .activity = block->activity
	};

	if (!times || name_chain(keeper, &block->chain, &blockage))
		return -ENOMEM;
	if (!blockage.length || only_lacked_work(keeper, block, &blockage))
		return 0;
	blockage.ns = block->end_ns - block->start_ns;
	/* A thread may wait for a handoff for want of work: count only what the waker explains. */
	if (block->reason == WOKEN_BY_HANDOFF && block->object != OBJECT_MUTEX &&
	    block->activity != ACTIVITY_STOPPED)
		blockage.ns = MIN(blockage.ns, 4 * blockage.links[0].ns);
	blockage.longest_ns = blockage.ns;
	return blockages_add(&times->blockages, &blockage, false);
}
