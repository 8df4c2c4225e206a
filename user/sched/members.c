#include "sched/members.h"

#include <errno.h>

#include "base/clock.h"
#include "base/span.h"
#include "probe/mapped.h"
#include "sched/syscall_classes.h"

/* A sample that is this near to a change of activity may have caught it half done. */
#define SETTLING_NS NS_PER_MS

enum {
	READ_TRIES = 1000 /* a writer takes nanoseconds, unless a hypervisor has its CPU */
};

/* A thread's counters at one moment, and what it was doing. */
struct account_reading {
	uint64_t ns[COUNTERS];
	uint64_t until_ns; /* later than was asked for if the thread has switched since */
	uint64_t since_ns;
	uint8_t activity;
};

void member_close_wait(struct member *member)
{
	if (member->open)
		blame_clear(&member->open->blame);
	free(member->open);
	member->open = NULL;
}

void members_release(struct members *members)
{
	for (size_t i = 0; i < members->map.count; i++)
		member_close_wait(members->map.items[i]);
	hash_map_release(&members->map);
	interval_free(members->interval);
}

struct member *members_find(const struct members *members, uint32_t kernel_tid)
{
	return hash_map_find(&members->map, &kernel_tid);
}

struct thread_times *member_times(struct members *members, const struct member *member)
{
	struct thread_times *times = interval_thread(members->interval, member->key);

	if (times)
		times->who = member->sample.who;
	return times;
}

static void copy_account(const struct time_account *from, struct time_account *to)
{
	for (int tries = 0; tries < READ_TRIES; tries++) {
		uint32_t sequence = load_acquire(from->sequence);

		memcpy(to, from, offsetof(struct time_account, migrated_ns));
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (sequence % 2 == 0 && load_acquire(from->sequence) == sequence)
			return;
	}
}

/* The scan knows better where an event was missed, and that a sleeping thread has been frozen. */
static bool sample_overrides(const struct thread_sample *sample, const struct time_account *account)
{
	return account->activity >= ACTIVITIES ||
	       (sample->time_ns > account->since_ns + SETTLING_NS &&
		(sample->account_is_stale || sample->activity == ACTIVITY_STOPPED));
}

static bool is_on_a_cpu(const struct logs *logs, uint32_t kernel_tid)
{
	for (uint32_t cpu = 0; cpu < logs->cpu_count; cpu++)
		if (load_acquire(logs->cpus[cpu].running_tid) == kernel_tid)
			return true;
	return false;
}

/* As account_catch_up() will do at the thread's next event, so that the two agree. */
static void catch_up(struct time_account *account, const struct thread_sample *sample)
{
	uint64_t since_ns = span_ending_at(sample->time_ns, sample->age_us * NS_PER_US).start_ns;

	if (account->activity < ACTIVITIES && sample->activity < FIRST_BLOCKED &&
	    since_ns > account->since_ns) {
		bool is_known = account->activity != ACTIVITY_RUNNING &&
				account->activity != sample->activity;

		if (!account->is_elsewhere)
			account->ns[is_known ? account->activity : ACTIVITY_OTHER] +=
				since_ns - account->since_ns;
		account->since_ns = since_ns;
	}
	account->activity = sample->activity;
	account->is_elsewhere = sample->is_elsewhere;
}

static struct account_reading read_member(const struct members *members, struct member *member,
					  uint64_t now_ns)
{
	const struct identity *who =
		logs_identity(members->logs, member->thread, member->kernel_tid);
	struct time_account account = { .activity = ACTIVITY_UNKNOWN,
					.since_ns = members->opened_ns };
	struct account_reading reading = { .until_ns = now_ns,
					   .since_ns = now_ns,
					   .activity = ACTIVITY_OTHER };

	/* It has died, and another thread has its account. Its last record has the rest. */
	if (!who && member->thread != NO_THREAD) {
		memcpy(reading.ns, member->base, sizeof(reading.ns));
		return reading;
	}
	if (who) {
		copy_account(&members->accounts[member->thread], &account);
		if (account.since_ns > member->sample.time_ns)
			member->sample.who = *who;
	}
	if (sample_overrides(&member->sample, &account))
		catch_up(&account, &member->sample);
	else if (account.activity == ACTIVITY_RUNNING &&
		 !is_on_a_cpu(members->logs, member->kernel_tid) &&
		 logs_lost_end_of_run(members->logs, member->kernel_tid, account.since_ns))
		account.activity = ACTIVITY_OTHER;
	memcpy(reading.ns, account.ns, sizeof(reading.ns));
	reading.activity = account.activity;
	reading.since_ns = MIN(account.since_ns, now_ns);
	if (!account.is_elsewhere)
		reading.ns[account.activity] += now_ns - reading.since_ns;
	if (account.activity == ACTIVITY_DISK && now_ns - reading.since_ns >= LONG_BLOCK_NS)
		reading.ns[PART_SLOW_DISK] += now_ns - reading.since_ns;
	/* A deadline thread that yields is credited with the rest of its period at once. */
	if (account.activity == ACTIVITY_WAITING && member->sample.who.policy == POLICY_DEADLINE &&
	    account.since_ns > now_ns)
		reading.ns[ACTIVITY_TIMER] -=
			MIN(reading.ns[ACTIVITY_TIMER], account.since_ns - now_ns);
	else
		reading.until_ns = MAX(account.since_ns, now_ns);
	return reading;
}

/*
 * A counter can gain time that earlier intervals have given to another, as when a long poll turns
 * out to have been a sleep. What those have said stays said. Running and waiting give way last.
 */
static void drop_excess(uint64_t growth[COUNTERS], uint64_t room_ns)
{
	static const enum activity order[ACTIVITIES] = {
		ACTIVITY_TIMER,	  ACTIVITY_OTHER,   ACTIVITY_POLL,
		ACTIVITY_LOCK,	  ACTIVITY_DISK,    ACTIVITY_MEMORY,
		ACTIVITY_STOPPED, ACTIVITY_WAITING, ACTIVITY_RUNNING,
	};
	uint64_t total_ns = lifetime_ns(growth), excess_ns = total_ns - MIN(total_ns, room_ns);

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		uint64_t ns = MIN(growth[order[i]], excess_ns);

		growth[order[i]] -= ns;
		excess_ns -= ns;
	}
}

/*
 * `ns` are the counters at `until_ns`. A reader that was held up finds them past `now_ns`, and then
 * leaves a like share of each for the next interval.
 */
static void take_growth(struct member *member, const uint64_t ns[COUNTERS], uint64_t until_ns,
			uint64_t now_ns, uint64_t growth[COUNTERS])
{
	uint64_t room_ns = until_ns - MIN(until_ns, member->settled_ns);
	double late_share = room_ns ? (double)MIN(until_ns - now_ns, room_ns) / room_ns : 0;

	for (int counter = 0; counter < COUNTERS; counter++)
		growth[counter] = ns[counter] - MIN(ns[counter], member->base[counter]);
	/* The freezer of cgroup v1 takes and frees a sleeping thread without any event. */
	growth[ACTIVITY_STOPPED] = MAX(growth[ACTIVITY_STOPPED], member->frozen_ns);
	member->frozen_ns = 0;
	drop_excess(growth, room_ns);
	for (int counter = 0; counter < COUNTERS; counter++) {
		uint64_t late = (uint64_t)(growth[counter] * late_share);

		growth[counter] -= late;
		member->base[counter] = ns[counter] - late;
	}
	member->settled_ns = MAX(member->settled_ns, now_ns);
}

static int settle(struct members *members, struct member *member, const uint64_t ns[COUNTERS],
		  uint64_t until_ns, uint64_t now_ns)
{
	uint64_t growth[COUNTERS];
	struct thread_times *times;

	take_growth(member, ns, until_ns, now_ns, growth);
	if (!members->keeps_idle && !growth[ACTIVITY_RUNNING] && !growth[ACTIVITY_WAITING])
		return 0;
	times = member_times(members, member);
	if (!times)
		return -ENOMEM;
	for (int counter = 0; counter < COUNTERS; counter++)
		times->ns[counter] += growth[counter];
	times->blame.ns[CAUSE_UNKNOWN] += growth[PART_UNSENT];
	times->cpus = member->sample.cpus;
	times->is_in_idle_group = member->sample.is_in_idle_group;
	times->disk_call = member->disk_call;
	return 0;
}

/* Nothing more will be booked under its key. */
static void mark_ended(struct members *members, struct member *member)
{
	struct thread_times *times = hash_map_find(&members->interval->threads, &member->key);

	member_close_wait(member);
	if (times) {
		times->has_ended = true;
		members->ended++;
	}
}

/* Its counters are left at zero, which stands for its birth or the attach. */
static struct member *add_member(struct members *members, const struct identity *who,
				 uint64_t since_ns)
{
	struct member *member = hash_map_find_or_add(&members->map, &who->kernel_tid);

	if (!member)
		return NULL;
	mark_ended(members, member);
	*member = (struct member){
		.kernel_tid = who->kernel_tid,
		.thread = NO_THREAD,
		.key = ++members->last_key,
		.seen_ns = monotonic_ns(),
		.settled_ns = MAX(since_ns, members->start_ns),
		.sample = { .who = *who, .activity = ACTIVITY_OTHER },
	};
	return member;
}

struct member *members_find_or_add(struct members *members, const struct identity *who)
{
	struct member *member = members_find(members, who->kernel_tid);

	return member ? member : add_member(members, who, members->start_ns);
}

static int leave(struct members *members, struct member *member, const uint64_t ns[COUNTERS],
		 uint64_t now_ns)
{
	member->is_gone = true;
	member->seen_ns = now_ns;
	return settle(members, member, ns, now_ns, now_ns);
}

int members_take_record(struct members *members, const struct member_record *record)
{
	struct member *member = members_find(members, record->who.kernel_tid);
	uint64_t ns[COUNTERS];

	memcpy(ns, record->ns, sizeof(ns));
	if (record->type == RECORD_LEFT) {
		if (!member || member->is_gone)
			return 0;
		member->sample.who = record->who;
		return leave(members, member, ns, record->time_ns);
	}
	if (!member || member->is_gone) {
		member = add_member(members, &record->who, record->time_ns);
		if (!member)
			return -ENOMEM;
		memcpy(member->base, ns, sizeof(ns));
	} else if (member->thread == NO_THREAD && record->time_ns > members->opened_ns) {
		/* A scan found it first, and took its account to start at the attach. */
		memcpy(member->base, ns, sizeof(ns));
	}
	member->thread = record->thread;
	return 0;
}

/* Keeps what only the scans show. */
static void note_sample(const struct members *members, struct member *member,
			const struct thread_sample *sample)
{
	const struct thread_sample *last = &member->sample;

	if (sample->activity == ACTIVITY_STOPPED && last->activity == ACTIVITY_STOPPED &&
	    (sample->thread == NO_THREAD ||
	     members->accounts[sample->thread].since_ns <= last->time_ns))
		member->frozen_ns += sample->time_ns -
				     MIN(sample->time_ns, MAX(last->time_ns, member->settled_ns));
	if (sample->activity != ACTIVITY_DISK &&
	    (sample->activity != ACTIVITY_POLL || sample->syscall >= SYSCALL_CLASSES ||
	     syscall_classes[sample->syscall] != CLASS_AWAIT))
		return;
	if (!member->disk_votes)
		member->disk_call = sample->syscall + 1;
	member->disk_votes += member->disk_call == (uint16_t)(sample->syscall + 1) ? 1 : -1;
}

int members_take_sample(struct members *members, const struct thread_sample *sample, bool is_first)
{
	struct member *member = members_find(members, sample->who.kernel_tid);
	bool is_new = !member || member->is_gone;

	/* It left after the sample was taken. */
	if (member && member->is_gone && member->seen_ns >= sample->time_ns)
		return 0;
	if (is_new)
		member = add_member(members, &sample->who, is_first ? 0 : sample->time_ns);
	if (!member)
		return -ENOMEM;
	note_sample(members, member, sample);
	member->sample = *sample;
	member->seen_ns = MAX(member->seen_ns, sample->time_ns);
	if (sample->thread != NO_THREAD)
		member->thread = sample->thread;
	if (is_new && !is_first)
		memcpy(member->base, read_member(members, member, sample->time_ns).ns,
		       sizeof(member->base));
	return 0;
}

struct scan_end {
	struct members *members;
	uint64_t start_ns;
};

/* A thread stays for a scan's time after it has gone. */
static bool release_if_long_gone(void *item, void *context)
{
	const struct scan_end *scan = context;
	struct member *member = item;

	if (!member->is_gone || member->seen_ns >= scan->start_ns)
		return false;
	mark_ended(scan->members, member);
	return true;
}

static int leave_unannounced(struct members *members, struct member *member, uint64_t now_ns)
{
	struct account_reading reading = read_member(members, member, now_ns);

	/* The end of its last run or wait was not seen, and no scan will say when that was. */
	if (reading.activity < FIRST_BLOCKED && !is_on_a_cpu(members->logs, member->kernel_tid)) {
		uint64_t ns = MIN(now_ns - reading.since_ns, reading.ns[reading.activity]);

		reading.ns[reading.activity] -= ns;
		reading.ns[ACTIVITY_OTHER] += ns;
	}
	return leave(members, member, reading.ns, reading.until_ns);
}

int members_end_scan(struct members *members, uint64_t start_ns)
{
	size_t gone = 0;

	foreach_in_map (struct member, member, &members->map) {
		gone += member->is_gone;
		if (!member->is_gone && member->seen_ns < start_ns &&
		    leave_unannounced(members, member, start_ns))
			return -ENOMEM;
	}
	/* Removing any rebuilds the map, so it waits until that is worth it. */
	if (gone > members->map.count / 8)
		hash_map_remove_if(&members->map, release_if_long_gone,
				   &(struct scan_end){ members, start_ns });
	return 0;
}

static struct open_block open_block_of(const struct members *members, const struct member *member,
				       const struct account_reading *reading, uint64_t end_ns)
{
	const struct thread_sample *sample = &member->sample;
	struct open_block block = { end_ns - reading->since_ns, .activity = reading->activity };
	const struct identity *owner =
		logs_identity(members->logs, sample->owner_thread, sample->owner_tid);

	if (sample->time_ns < reading->since_ns)
		return block;
	block.object = sample->object;
	block.lock_name = sample->lock_name;
	block.argument = sample->argument;
	if (sample->object == OBJECT_KERNEL_LOCK && owner) {
		block.holder = *owner;
		block.holder_activity =
			MIN(members->accounts[sample->owner_thread].activity, ACTIVITY_OTHER);
	}
	return block;
}

static int note_what_is_open(struct members *members, const struct member *member,
			     const struct account_reading *reading, uint64_t end_ns)
{
	bool is_waiting = member->open && reading->activity == ACTIVITY_WAITING &&
			  reading->since_ns <= member->open->until_ns;
	bool is_blocked = members->keeps_idle && reading->activity >= FIRST_BLOCKED;
	struct thread_times *times =
		is_waiting || is_blocked ? member_times(members, member) : NULL;

	if (!times)
		return is_waiting || is_blocked ? -ENOMEM : 0;
	if (is_blocked) {
		times->open_block = open_block_of(members, member, reading, end_ns);
		return 0;
	}
	times->open_ns = end_ns - MIN(end_ns, member->open->start_ns);
	return blame_add(&times->open_blame, &member->open->blame);
}

int members_settle(struct members *members, uint64_t end_ns)
{
	foreach_in_map (struct member, member, &members->map) {
		struct account_reading reading;

		if (member->is_gone)
			continue;
		reading = read_member(members, member, end_ns);
		if (settle(members, member, reading.ns, reading.until_ns, end_ns) ||
		    note_what_is_open(members, member, &reading, end_ns))
			return -ENOMEM;
	}
	return 0;
}
