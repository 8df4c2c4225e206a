#include "client/spin.h"

#include <sys/param.h>
#include <unistd.h>

#define READ_TRIES 4

/* After so many waits in one tick of the coarse clock, only every thirteenth reads the page. */
#define WAITS_PER_TICK 16
#define REUSES 12

/*
 * Until then, every fifth is timed after the first few. An odd step sees both of two that
 * alternate.
 */
#define ALWAYS_TIMED 4
#define TIMED_STEP 5

/* So the timed part of a spin reads the clock about every 200 ns. */
#define CLOCK_READS_PER_UNTIMED 4

struct decision_reading {
	uint32_t sequence;
	uint64_t valid_until_ns;
	uint32_t spin_ns;
	enum role role;
};

static THREAD_LOCAL struct {
	uint32_t generation;
	uint32_t slot;
	uint32_t roles_epoch;
	uint32_t tid;
	enum role found_role;
	bool claimed_dispatcher;
	uint64_t tick_ns;
	unsigned int waits_in_tick;
} self;

#define RELAXED(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define ACQUIRE(field) atomic_load_explicit(&(field), memory_order_acquire)

static void meet_new_pages(uint32_t generation)
{
	self.generation = generation;
	self.slot = wakelat_link.report->header.sequence++ % REPORT_SLOTS;
	self.roles_epoch = 0;
	self.tid = (uint32_t)gettid();
	/* The governor would look for the thread in the parent. */
	self.claimed_dispatcher = wakelat_link.inherited;
}

static enum role look_up_role(const struct decision_page *page)
{
	uint32_t count = ACQUIRE(page->thread_count);
	uint32_t role = ACQUIRE(page->default_role);

	for (uint32_t i = 0; i < count && i < PAGE_THREADS; i++) {
		uint32_t entry = ACQUIRE(page->threads[i]);

		if (entry >> PAGE_ROLE_BITS == self.tid)
			role = entry & ((1U << PAGE_ROLE_BITS) - 1);
	}
	return role < ROLES ? role : NO_ROLE;
}

/* Each load acquires, so that the last look at the sequence stays last. */
static bool read_decision(const struct decision_page *page, enum wakelat_role role,
			  struct decision_reading *out)
{
	for (int try = 0; try < READ_TRIES; try++) {
		uint32_t sequence = ACQUIRE(page->header.sequence);
		uint32_t epoch = ACQUIRE(page->roles_epoch);

		if (role == WAKELAT_DISPATCHER || role == WAKELAT_WORKER) {
			out->role = (enum role)role;
		} else {
			if (epoch != self.roles_epoch)
				self.found_role = look_up_role(page);
			self.roles_epoch = epoch;
			out->role = self.found_role;
		}
		out->sequence = sequence;
		out->valid_until_ns = ACQUIRE(page->valid_until_ns);
		out->spin_ns = out->role < ROLES ? ACQUIRE(page->spin_ns[out->role]) : 0;
		if (!(sequence & 1) && sequence == RELAXED(page->header.sequence))
			return true;
		self.roles_epoch = 0;
		cpu_relax();
	}
	return false;
}

static unsigned int reuses(uint64_t now_ns)
{
	self.waits_in_tick = now_ns == self.tick_ns ? self.waits_in_tick + 1 : 0;
	self.tick_ns = now_ns;
	return self.waits_in_tick >= WAITS_PER_TICK ? REUSES : 0;
}

static bool is_timed(void)
{
	unsigned int index = self.waits_in_tick;

	return index < ALWAYS_TIMED || index >= WAITS_PER_TICK || index % TIMED_STEP == 0;
}

/* Returns whether a governor is there to report to. If none is, takes a step toward one. */
static bool check_lease(uint64_t valid_until_ns, uint64_t now_ns)
{
	bool leased = lease_holds(valid_until_ns, now_ns) && !link_is_orphaned();

	if ((!leased || RELAXED(wakelat_link.pending)) &&
	    now_ns >= RELAXED(wakelat_link.next_try_ns))
		wakelat_link_poll();
	return leased;
}

static void report_quick_wins(void)
{
	struct recent_decision *recent = &wakelat_recent;

	if (!recent->unreported_quick)
		return;
	atomic_fetch_add_explicit(&recent->counts->quick, recent->unreported_quick,
				  memory_order_relaxed);
	recent->unreported_quick = 0;
}

void wakelat_wait_begin_afresh(struct wait *wait, enum wakelat_role role)
{
	const struct decision_page *page = ACQUIRE(wakelat_link.decision);
	uint32_t generation = ACQUIRE(wakelat_link.generation);
	uint64_t now_ns = link_clock_ns(CLOCK_MONOTONIC_COARSE);
	struct decision_reading reading = { 0 };
	struct report_page *report;
	bool steady;

	*wait = (struct wait){ 0 };
	wakelat_recent.uses_left = 0;
	report_quick_wins();
	if (page && generation != self.generation)
		meet_new_pages(generation);
	steady = page && read_decision(page, role, &reading);
	if (!check_lease(reading.valid_until_ns, now_ns) || !steady || reading.role == NO_ROLE)
		return;

	report = RELAXED(wakelat_link.report);
	if (role == WAKELAT_DISPATCHER && !self.claimed_dispatcher) {
		self.claimed_dispatcher = true;
		report->dispatcher_tid = self.tid;
	}
	wait->counts = &report->slots[self.slot][reading.role];
	wait->budget_ns = reading.spin_ns < SPIN_LIMIT_NS ? reading.spin_ns : SPIN_LIMIT_NS;
	wakelat_recent = (struct recent_decision){
		.uses_left = reuses(now_ns),
		.role = role,
		.sequence = reading.sequence,
		.budget_ns = wait->budget_ns,
		.page = page,
		.counts = wait->counts,
		.valid_until_ns = reading.valid_until_ns,
		.gap_bucket = wakelat_recent.gap_bucket,
		.untimed_polls = MAX(wakelat_recent.untimed_polls, UNTIMED_POLLS_MIN),
	};
	wait->timed = is_timed();
}

static void count_spin(struct spin_counts *counts, uint64_t spun_ns)
{
	atomic_fetch_add_explicit(&counts->spun_ns, spun_ns, memory_order_relaxed);
}

static void count_win(struct spin_counts *counts, uint64_t waited_ns, uint64_t handoff_ns)
{
	count_spin(counts, waited_ns);
	count_one(&counts->won[gap_bucket(waited_ns)]);
	count_one(&counts->handoffs[gap_bucket(handoff_ns)]);
}

static void count_loss(struct spin_counts *counts, uint64_t spun_ns)
{
	count_spin(counts, spun_ns);
	count_one(&counts->lost);
}

static uint64_t spin_limit_ns(const struct wait *wait)
{
	struct timespec now;
	int64_t left_ns;

	if (!wait->deadline)
		return wait->budget_ns;
	clock_gettime(wait->deadline_clock, &now);
	if (wait->deadline->tv_sec < now.tv_sec)
		return 0;
	if (wait->deadline->tv_sec - now.tv_sec > 1)
		return wait->budget_ns;
	left_ns = (wait->deadline->tv_sec - now.tv_sec) * 1000000000 + wait->deadline->tv_nsec -
		  now.tv_nsec;
	if (left_ns <= 0)
		return 0;
	return left_ns < wait->budget_ns ? (uint64_t)left_ns : wait->budget_ns;
}

static bool poll_times(unsigned int polls, bool (*ready)(void *), void *arg)
{
	while (polls--) {
		if (ready(arg))
			return true;
		cpu_relax();
	}
	return false;
}

/* Moves a step at a time, so that one interrupt changes little. */
static void fit_untimed_polls(uint64_t between_reads_ns)
{
	unsigned int *polls = &wakelat_recent.untimed_polls;

	if (between_reads_ns < UNTIMED_NS / CLOCK_READS_PER_UNTIMED)
		*polls = MIN(*polls + 1, UNTIMED_POLLS_MAX);
	else
		*polls = MAX(*polls - 1, UNTIMED_POLLS_MIN);
}

bool wakelat_wait_spin_on(struct wait *wait, bool (*ready)(void *), void *arg)
{
	uint64_t limit_ns = spin_limit_ns(wait);
	uint64_t start_ns = link_clock_ns(CLOCK_MONOTONIC);
	uint64_t before_ns = start_ns; /* before the last polls that failed */
	uint64_t now_ns = start_ns;
	unsigned int polls =
		wait->slow_polls ? 1 : wakelat_recent.untimed_polls / CLOCK_READS_PER_UNTIMED;

	wait->start_ns = start_ns;
	if (start_ns >= wakelat_recent.valid_until_ns)
		return false;
	while (!poll_times(polls, ready, arg)) {
		if (now_ns - start_ns >= limit_ns) {
			if (limit_ns)
				count_loss(wait->counts, limit_ns);
			return false;
		}
		before_ns = now_ns;
		now_ns = link_clock_ns(CLOCK_MONOTONIC);
		if (before_ns == start_ns && !wait->slow_polls)
			fit_untimed_polls(now_ns - before_ns);
	}
	now_ns = link_clock_ns(CLOCK_MONOTONIC);
	if (now_ns - before_ns < ABSENT_NS) {
		count_win(wait->counts, now_ns - start_ns, now_ns - before_ns);
	} else {
		count_loss(wait->counts, before_ns - start_ns);
		count_one(&wait->counts->parked[gap_bucket(now_ns - start_ns)]);
	}
	return true;
}

void wakelat_progress(uint64_t count)
{
	const struct decision_page *page = ACQUIRE(wakelat_link.decision);
	uint32_t generation = ACQUIRE(wakelat_link.generation);
	struct report_page *report = RELAXED(wakelat_link.report);

	if (page) {
		if (generation != self.generation)
			meet_new_pages(generation);
		atomic_fetch_add_explicit(&report->progress[self.slot % PROGRESS_SLOTS].count,
					  count, memory_order_relaxed);
	} else if (RELAXED(wakelat_link.next_try_ns) == NO_GROUP_YET) {
		wakelat_link_join_provisionally();
	}
	check_lease(page ? RELAXED(page->valid_until_ns) : 0,
		    link_clock_ns(CLOCK_MONOTONIC_COARSE));
}

uint32_t wakelat_spin_ns(enum wakelat_role role)
{
	struct wait wait;

	wakelat_wait_begin_afresh(&wait, role);
	return wait.budget_ns;
}

void wakelat_report_won(enum wakelat_role role, uint64_t waited_ns, uint64_t handoff_ns)
{
	struct wait wait;

	wait_begin(&wait, role);
	if (wait.counts)
		count_win(wait.counts, waited_ns, handoff_ns);
}

void wakelat_report_parked(enum wakelat_role role, uint64_t waited_ns, uint64_t spun_ns)
{
	struct wait wait;

	wait_begin(&wait, role);
	if (!wait.counts)
		return;
	if (spun_ns)
		count_loss(wait.counts, spun_ns);
	count_one(&wait.counts->parked[gap_bucket(waited_ns)]);
}
