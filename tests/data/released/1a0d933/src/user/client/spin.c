#include "client/spin.h"

#include <unistd.h>

#define READ_TRIES 4

/* After so many waits in one tick of the coarse clock, only every thirteenth reads the page. */
#define WAITS_PER_TICK 16
#define REUSES 12

struct reading {
	uint32_t sequence;
	uint64_t valid_until_ns;
	uint32_t spin_ns;
	enum page_role role;
};

static THREAD_LOCAL struct {
	uint32_t generation;
	uint32_t slot;
	uint32_t roles_epoch;
	uint32_t tid;
	enum page_role found_role;
	bool claimed_dispatcher;
	uint64_t tick_ns;
	unsigned int waits_in_tick;
} self;

THREAD_LOCAL struct recent_decision wakelat_recent;

#define RELAXED(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define ACQUIRE(field) atomic_load_explicit(&(field), memory_order_acquire)

static void meet_new_pages(uint32_t generation)
{
	self.generation = generation;
	self.slot = wakelat_link.report->header.sequence++ % REPORT_SLOTS;
	self.roles_epoch = 0;
	self.tid = (uint32_t)gettid();
	self.claimed_dispatcher = false;
}

static enum page_role look_up_role(const struct decision_page *page)
{
	uint32_t count = ACQUIRE(page->thread_count);
	uint32_t role = ACQUIRE(page->default_role);

	for (uint32_t i = 0; i < count && i < PAGE_THREADS; i++) {
		uint32_t entry = ACQUIRE(page->threads[i]);

		if (entry >> PAGE_ROLE_BITS == self.tid)
			role = entry & ((1U << PAGE_ROLE_BITS) - 1);
	}
	return role < PAGE_ROLES ? role : PAGE_NO_ROLE;
}

/* Each load acquires, so that the last look at the sequence stays last. */
static bool read_decision(const struct decision_page *page, enum wakelat_role role,
			  struct reading *out)
{
	for (int try = 0; try < READ_TRIES; try++) {
		uint32_t sequence = ACQUIRE(page->header.sequence);
		uint32_t epoch = ACQUIRE(page->roles_epoch);

		if (role == WAKELAT_DISPATCHER || role == WAKELAT_WORKER) {
			out->role = (enum page_role)role;
		} else {
			if (epoch != self.roles_epoch)
				self.found_role = look_up_role(page);
			self.roles_epoch = epoch;
			out->role = self.found_role;
		}
		out->sequence = sequence;
		out->valid_until_ns = ACQUIRE(page->valid_until_ns);
		out->spin_ns = out->role < PAGE_ROLES ? ACQUIRE(page->spin_ns[out->role]) : 0;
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

void wakelat_wait_begin_afresh(struct wait *wait, enum wakelat_role role)
{
	const struct decision_page *page = ACQUIRE(wakelat_link.decision);
	uint32_t generation = ACQUIRE(wakelat_link.generation);
	uint64_t now_ns = link_clock_ns(CLOCK_MONOTONIC_COARSE);
	struct reading reading = { 0 };
	struct report_page *report;
	bool steady;
	bool leased;

	*wait = (struct wait){ 0 };
	wakelat_recent.uses_left = 0;
	if (page && generation != self.generation)
		meet_new_pages(generation);
	steady = page && read_decision(page, role, &reading);
	leased = lease_holds(reading.valid_until_ns, now_ns);
	if ((!leased || RELAXED(wakelat_link.pending)) &&
	    now_ns >= RELAXED(wakelat_link.next_try_ns))
		wakelat_link_tend();
	if (!steady || !leased || reading.role == PAGE_NO_ROLE)
		return;

	report = RELAXED(wakelat_link.report);
	if (role == WAKELAT_DISPATCHER && !self.claimed_dispatcher) {
		self.claimed_dispatcher = true;
		report->dispatcher_tid = self.tid;
	}
	wait->counts = &report->slots[self.slot][reading.role];
	wait->budget_ns = reading.spin_ns < SPIN_LIMIT_NS ? reading.spin_ns : SPIN_LIMIT_NS;
	wait->timed = true;
	wakelat_recent = (struct recent_decision){
		.uses_left = reuses(now_ns),
		.role = role,
		.sequence = reading.sequence,
		.budget_ns = wait->budget_ns,
		.page = page,
		.counts = wait->counts,
		.valid_until_ns = reading.valid_until_ns,
		.gap_bucket = wakelat_recent.gap_bucket,
	};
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

bool wakelat_wait_spin_on(struct wait *wait, bool (*ready)(void *), void *arg)
{
	uint64_t limit_ns = spin_limit_ns(wait);
	uint64_t start_ns = link_clock_ns(CLOCK_MONOTONIC);
	uint64_t before_ns = start_ns; /* before the last poll that failed */
	uint64_t now_ns = start_ns;

	wait->start_ns = start_ns;
	if (start_ns >= wakelat_recent.valid_until_ns)
		return false;
	while (!ready(arg)) {
		if (now_ns - start_ns >= limit_ns) {
			if (limit_ns)
				count_loss(wait->counts, limit_ns);
			return false;
		}
		cpu_relax();
		before_ns = now_ns;
		now_ns = link_clock_ns(CLOCK_MONOTONIC);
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
