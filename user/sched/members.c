#include "sched/members.h"

#include <errno.h>

#include "base/clock.h"
#include "probe/mapped.h"

/* A sample that is this near to a change of activity may have caught it half done. */
#define SETTLING_NS NS_PER_MS

enum {
	READ_TRIES = 1000 /* a writer takes nanoseconds, unless a hypervisor has its CPU */
};

/* A thread's counters at one moment, and what it was doing. */
struct account_reading {
	uint64_t ns[COUNTERS];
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

		memcpy(to, from, offsetof(struct time_account, paced_at));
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

static struct account_reading read_member(const struct members *members, struct member *member,
					  uint64_t now_ns)
{
	const struct identity *who =
		logs_identity(members->logs, member->thread, member->kernel_tid);
	struct time_account account = { .activity = ACTIVITY_UNKNOWN,
					.since_ns = members->opened_ns };
	struct account_reading reading;

	if (who) {
		copy_account(&members->accounts[member->thread], &account);
		if (account.since_ns > member->sample.time_ns)
			member->sample.who = *who;
	}
	if (sample_overrides(&member->sample, &account)) {
		account.activity = member->sample.activity;
		account.is_elsewhere = member->sample.is_elsewhere;
	}
	memcpy(reading.ns, account.ns, sizeof(reading.ns));
	reading.activity = account.activity;
	reading.since_ns = MIN(account.since_ns, now_ns);
	if (!account.is_elsewhere)
		reading.ns[account.activity] += now_ns - reading.since_ns;
	if (account.activity == ACTIVITY_DISK && now_ns - reading.since_ns >= LONG_BLOCK_NS)
		reading.ns[PART_SLOW_DISK] += now_ns - reading.since_ns;
	/* A deadline thread that yields is credited with the rest of its period at once. */
	if (account.activity == ACTIVITY_WAITING && account.since_ns > now_ns + SETTLING_NS)
		reading.ns[ACTIVITY_TIMER] -=
			MIN(reading.ns[ACTIVITY_TIMER], account.since_ns - now_ns);
	return reading;
}

/*
 * A counter can fall, as when a poll turns out to have been a sleep. What earlier intervals have
 * said stays said, and the others' growth is cut to the time that has passed.
 */
static void take_growth(struct member *member, const uint64_t ns[COUNTERS], uint64_t now_ns,
			uint64_t growth[COUNTERS])
{
	uint64_t passed_ns = now_ns - MIN(now_ns, member->settled_ns), total_ns = 0;

	for (int counter = 0; counter < COUNTERS; counter++) {
		growth[counter] = ns[counter] - MIN(ns[counter], member->base[counter]);
		total_ns += counter < ACTIVITIES ? growth[counter] : 0;
	}
	for (int counter = 0; total_ns > passed_ns && counter < COUNTERS; counter++)
		growth[counter] = (uint64_t)((double)growth[counter] * passed_ns / total_ns);
	memcpy(member->base, ns, sizeof(member->base));
	member->settled_ns = MAX(member->settled_ns, now_ns);
}

static int settle(struct members *members, struct member *member, const uint64_t ns[COUNTERS],
		  uint64_t now_ns)
{
	uint64_t growth[COUNTERS];
	struct thread_times *times;

	take_growth(member, ns, now_ns, growth);
	if (!members->with_blocks && !growth[ACTIVITY_RUNNING] && !growth[ACTIVITY_WAITING])
		return 0;
	times = member_times(members, member);
	if (!times)
		return -ENOMEM;
	for (int counter = 0; counter < COUNTERS; counter++)
		times->ns[counter] += growth[counter];
	return 0;
}

/* Its counters are left at zero, which stands for its birth or the attach. */
static struct member *add_member(struct members *members, const struct identity *who,
				 uint64_t since_ns)
{
	struct member *member = hash_map_find_or_add(&members->map, &who->kernel_tid);

	if (!member)
		return NULL;
	member_close_wait(member);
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
	return settle(members, member, ns, now_ns);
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
	}
	member->thread = record->thread;
	return 0;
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
	member->sample = *sample;
	member->seen_ns = MAX(member->seen_ns, sample->time_ns);
	if (sample->thread != NO_THREAD)
		member->thread = sample->thread;
	if (is_new && !is_first)
		memcpy(member->base, read_member(members, member, sample->time_ns).ns,
		       sizeof(member->base));
	return 0;
}

/* A thread stays for a scan's time after it has gone. */
static bool release_if_long_gone(void *item, void *scan_start_ns)
{
	struct member *member = item;

	if (!member->is_gone || member->seen_ns >= *(const uint64_t *)scan_start_ns)
		return false;
	member_close_wait(member);
	return true;
}

int members_end_scan(struct members *members, uint64_t start_ns)
{
	size_t gone = 0;

	for (size_t i = 0; i < members->map.count; i++) {
		struct member *member = members->map.items[i];

		gone += member->is_gone;
		if (!member->is_gone && member->seen_ns < start_ns &&
		    leave(members, member, read_member(members, member, start_ns).ns, start_ns))
			return -ENOMEM;
	}
	/* Removing any rebuilds the map, so it waits until that is worth it. */
	if (gone > members->map.count / 8)
		hash_map_remove_if(&members->map, release_if_long_gone, &start_ns);
	return 0;
}

static int note_what_is_open(struct members *members, const struct member *member,
			     const struct account_reading *reading, uint64_t end_ns)
{
	bool is_waiting = member->open && reading->activity == ACTIVITY_WAITING &&
			  reading->since_ns <= member->open->until_ns;
	bool is_held = reading->activity == ACTIVITY_STOPPED ||
		       (reading->activity == ACTIVITY_LOCK && member->sample.is_on_mutex &&
			member->sample.time_ns >= reading->since_ns);
	struct thread_times *times = is_waiting || is_held ? member_times(members, member) : NULL;

	if (!times)
		return is_waiting || is_held ? -ENOMEM : 0;
	if (is_waiting) {
		times->open_ns = end_ns - MIN(end_ns, member->open->start_ns);
		return blame_add(&times->open_blame, &member->open->blame);
	}
	times->open_block_ns = end_ns - reading->since_ns;
	times->open_block_activity = reading->activity;
	return 0;
}

int members_settle(struct members *members, uint64_t end_ns)
{
	for (size_t i = 0; i < members->map.count; i++) {
		struct member *member = members->map.items[i];
		struct account_reading reading;

		if (member->is_gone)
			continue;
		reading = read_member(members, member, end_ns);
		if (settle(members, member, reading.ns, end_ns) ||
		    note_what_is_open(members, member, &reading, end_ns))
			return -ENOMEM;
	}
	return 0;
}
