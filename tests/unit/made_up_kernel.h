/* What the scheduler's object would have mapped, on one CPU. Times are in milliseconds. */
#pragma once

#include "sched/booking.h"
#include "unit/made_up_facts.h"

enum {
	LOG_LENGTH = 4096,
	THREADS = 256,
	FAIR = 121,
};

static struct cpu_log cpu_log;
static struct switch_entry switches[LOG_LENGTH];
static struct interrupt_entry interrupts[LOG_LENGTH];
static struct identity identities[THREADS];
static struct time_account accounts[THREADS];
static const struct logs logs = {
	&cpu_log,   1,	     switches, interrupts, .lengths = { LOG_LENGTH, LOG_LENGTH, 1 },
	identities, THREADS,
};
static struct members members;
static struct usage usage;
static struct causes_opts opts;
static struct booking booking;

/* The probes went live at 0. A thread's index is its tid, and so is its cgroup. */
static inline int boot(void **state)
{
	(void)state;
	cpu_log = (struct cpu_log){ 0 };
	memset(accounts, 0, sizeof(accounts));
	for (uint32_t tid = 0; tid < THREADS; tid++)
		identities[tid] = identity("thread", tid, tid);
	members = (struct members){ .map = HASH_MAP_OF(struct member, kernel_tid),
				    .accounts = accounts,
				    .logs = &logs,
				    .keeps_idle = true,
				    .interval = interval_new() };
	usage = usage_empty(&members, &made_up_names);
	opts = (struct causes_opts){ .min_ns = NO_LONG_WAITS,
				     .stall_ns = DEFAULT_STALL_NS,
				     .for_findings = true };
	booking = (struct booking){ &opts, &members, &usage,
				    .source = { .logs = &logs, .names = &made_up_names },
				    .blocks = block_judge_empty(&made_up_names) };
	return 0;
}

static inline int shut_down(void **state)
{
	(void)state;
	block_judge_release(&booking.blocks);
	usage_release(&usage);
	members_release(&members);
	return 0;
}

#undef CASE
#define CASE(name) cmocka_unit_test_setup_teardown(name, boot, shut_down)

static inline void announce(enum record_type type, uint32_t tid, uint64_t ms)
{
	struct member_record record = { type, tid, identities[tid], ms * MS, { 0 } };

	memcpy(record.ns, accounts[tid].ns, sizeof(record.ns));
	record.ns[accounts[tid].activity] += ms * MS - accounts[tid].since_ns;
	assert_int_equal(members_take_record(&members, &record), 0);
}

static inline void join(uint32_t tid, uint64_t ms)
{
	accounts[tid].since_ns = ms * MS;
	accounts[tid].activity = ACTIVITY_POLL;
	announce(RECORD_JOINED, tid, ms);
}

static inline void enter(uint32_t tid, enum activity activity, uint64_t ms)
{
	struct time_account *account = &accounts[tid];

	account->ns[account->activity] += ms * MS - account->since_ns;
	account->activity = activity;
	account->since_ns = ms * MS;
}

static inline struct switch_entry *switch_to(uint32_t tid, uint64_t ms)
{
	struct switch_entry *entry = &switches[cpu_log.counts[LOG_SWITCHES]++ % LOG_LENGTH];

	*entry = (struct switch_entry){ ms * MS, tid, tid, .rank = FAIR };
	return entry;
}

static inline struct thread_times *times_of(uint32_t tid)
{
	return member_times(&members, members_find(&members, tid));
}

static inline void next_interval(uint64_t ms)
{
	interval_free(members.interval);
	members.interval = interval_new();
	members.start_ns = ms * MS;
	usage_restart(&usage, ms * MS);
}
