#include "sched/booking.h"

#include "explain/thresholds.h"
#include "sched/events.h"
#include "sched/scan.h"

enum {
	WORK_OF_A_WAIT = 16,
	/* Of a blame_source: while there is time, and when a drain's budget has been spent. */
	GENEROUS_WALK = 4096,
	FRUGAL_WALK = 16,
};

/* A thin sample is better spent on a few moments of many waits than on all of a few. */
static uint32_t walk_limit(const struct booking *booking, const struct wait_event *wait,
			   uint64_t work)
{
	uint64_t ns = wait->end_ns - wait->start_ns;

	if (work >= 2 * WORK_BUDGET)
		return FRUGAL_WALK;
	if (ns >= MIN(MIN(booking->opts->min_ns, booking->opts->stall_ns), OPEN_WAIT_NS))
		return GENEROUS_WALK;
	return MAX(GENEROUS_WALK >> 2 * booking->thinning, FRUGAL_WALK);
}

/* The part of `wait` that has not been blamed yet. */
static int blame_rest(struct booking *booking, const struct wait_event *wait,
		      const struct blamed_wait *before, struct blame *blame)
{
	uint64_t from_ns = MIN(MAX(wait->start_ns, booking->members->opened_ns), wait->end_ns);
	bool is_sampled = wait->weight_ns && wait->end_ns - wait->start_ns < OPEN_WAIT_NS;
	uint64_t *work = is_sampled ? &booking->sampled_work : &booking->other_work;
	struct wait_event rest = *wait;
	long visited;

	if (before) {
		from_ns = before->until_ns;
		rest.throttled_ns -= MIN(rest.throttled_ns, before->blame.ns[CAUSE_THROTTLED]);
		rest.flags &= ~WAIT_BEGAN_THROTTLED;
		rest.flags |= before->is_throttled ? WAIT_BEGAN_THROTTLED : 0;
	}
	booking->source.walk_limit = walk_limit(booking, wait, *work);
	visited = blame_wait(blame, &rest, from_ns, &booking->source);
	*work += MAX(visited, 0) + WORK_OF_A_WAIT;
	return visited < 0 ? -ENOMEM : 0;
}

static int book_blame(struct booking *booking, struct thread_times *times,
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
		const struct throttle throttle = { wait->limit,
						   (uint64_t)(blame->ns[CAUSE_THROTTLED] * scale),
						   0 };

		if (!throttles_add(&times->throttles, &throttle) ||
		    (booking->opts->for_findings && usage_follow(booking->usage, &wait->limit)))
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

static int book_stall(struct thread_times *times, const struct long_wait *stall)
{
	const struct wait_event *wait = stall->event;

	if (blame_cause(stall->blame) == CAUSE_THROTTLED && wait->limit.cgroup &&
	    !throttles_add(&times->throttles, &(struct throttle){ wait->limit, .stalls = 1 }))
		return -ENOMEM;
	return stalls_add_wait(&times->stalls, (struct time_span){ wait->start_ns, wait->end_ns },
			       stall->blame);
}

/* `blame` is of the whole wait. */
static int book_long_wait(struct booking *booking, struct thread_times *times,
			  const struct long_wait *ended)
{
	const struct causes_opts *opts = booking->opts;
	const struct wait_event *wait = ended->event;
	uint64_t ns = wait->end_ns - wait->start_ns;
	bool is_partial = wait->flags & WAIT_IS_PARTIAL;

	/* With neither its start nor its cause seen, it may not have been one wait at all. */
	if (ns >= opts->stall_ns && (!is_partial || blame_cause(ended->blame) != CAUSE_UNKNOWN) &&
	    book_stall(times, ended))
		return -ENOMEM;
	return ns >= opts->min_ns && !is_partial && opts->on_long_wait
		       ? opts->on_long_wait(ended, opts->context)
		       : 0;
}

int book_wait(struct booking *booking, const struct wait_event *wait,
	      const struct stack_copy *stack)
{
	struct member *member = members_find_or_add(booking->members, &wait->who);
	struct thread_times *times = member ? member_times(booking->members, member) : NULL;
	struct blame blame = blame_empty();
	struct blamed_wait *before;
	int result;

	if (!times)
		return -ENOMEM;
	before = blamed_part(member, wait);
	result = blame_rest(booking, wait, before, &blame);
	/* A wait that could have been blamed in parts is never left to the sampler. */
	if (!result)
		result = book_blame(booking, times, wait, &blame,
				    wait->end_ns - wait->start_ns >= OPEN_WAIT_NS
					    ? blame_total_ns(&blame)
					    : wait->weight_ns);
	if (!result && before)
		result = blame_add(&blame, &before->blame);
	if (!result)
		result = book_long_wait(booking, times, &(struct long_wait){ wait, &blame, stack });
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

static int extend_wait(struct booking *booking, struct member *member,
		       const struct wait_event *wait, const struct blame *blame)
{
	const struct causes_opts *opts = booking->opts;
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

int book_sample(struct booking *booking, const struct thread_sample *sample)
{
	struct member *member = members_find(booking->members, sample->who.kernel_tid);
	const struct wait_event *wait = sample_wait(sample);
	struct blame blame = blame_empty();
	struct thread_times *times;
	struct wait_event to_date;
	int result;

	if (!wait || !member || member->is_gone || sample->is_elsewhere ||
	    wait->end_ns < wait->start_ns + OPEN_WAIT_NS ||
	    member->last_wait_end_ns > wait->start_ns)
		return 0;
	to_date = with_throttle_to_date(booking->source.logs, *wait);
	wait = &to_date;
	times = member_times(booking->members, member);
	result = times ? blame_rest(booking, wait, blamed_part(member, wait), &blame) : -ENOMEM;
	if (!result)
		result = book_blame(booking, times, wait, &blame, blame_total_ns(&blame));
	if (!result)
		result = extend_wait(booking, member, wait, &blame);
	blame_clear(&blame);
	return result;
}

/* The kernel knows only that the waker waited. The blame of its last long wait says why. */
static int explain_wakers_wait(struct booking *booking, struct block_fact *fact)
{
	const struct block_record *record = &fact->record;
	struct wait_event wait = {
		.who = record->waker,
		.start_ns = record->wait_from_ns,
		.queued_ns = record->wait_from_ns,
		.end_ns = record->wait_from_ns + record->wait_us * NS_PER_US,
		.cpu = record->wait_cpu,
		.kind = WAIT_WOKEN,
		.rank = policy_is_real_time(record->waker.policy) ? RANK_OF_FAIR - 1 : RANK_OF_FAIR,
	};
	struct blame blame = blame_empty();
	int result;

	if (!record->wait_us || wait.end_ns <= record->block.start_ns)
		return 0;
	memset(wait.affinity, 0xff, sizeof(wait.affinity));
	result = blame_rest(booking, &wait, NULL, &blame);
	fact->wait_cause = blame_cause(&blame);
	if (fact->wait_cause == CAUSE_CONTENTION)
		fact->wait_behind = blame_sorted(&blame)[0]->key;
	blame_clear(&blame);
	return result;
}

/* Two tracers that sample take turns at the lock on tracepoints, which holds up nobody else. */
static bool is_between_tracers(const struct block_record *record)
{
	return record->block.object == OBJECT_KERNEL_LOCK &&
	       !strncmp(record->who.process, "wakelat", COMM_SIZE) &&
	       !strncmp(record->waker.process, "wakelat", COMM_SIZE);
}

int book_block(struct booking *booking, const struct block_record *record)
{
	const struct causes_opts *opts = booking->opts;
	struct block_fact fact = { *record, .wait_cause = CAUSE_UNKNOWN };
	struct thread_times *times;
	struct chain_total total = { 0 };
	struct member *member;
	int result;

	if (is_between_tracers(record))
		return 0;
	result = explain_wakers_wait(booking, &fact);
	if (!result && opts->on_block)
		result = opts->on_block(&fact, opts->context);
	if (!result)
		result = block_judge_take(&booking->blocks, &fact, &total);
	if (result <= 0)
		return result;
	for (uint32_t i = 0; i < total.chain.length; i++)
		cgroup_of(booking->source.names,
			  total.chain.links[i].who.cgroup); /* while it exists */
	member = members_find_or_add(booking->members, &record->who);
	times = member ? member_times(booking->members, member) : NULL;
	return times ? chain_totals_add(&times->chains, &total, false) : -ENOMEM;
}
