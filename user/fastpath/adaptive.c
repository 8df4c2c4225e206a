/* The default policy: when to try, keep and drop each role's spinning. See README.md. */
#include <string.h>

#include "base/array.h"
#include "fastpath/judgement.h"

#define MS UINT64_C(1000000)
#define LONGEST_PERIOD_NS (10 * MS)
#define PERIOD_WITH_NOTHING_TO_TRY_NS (50 * MS)
#define CONFINED_PERIOD_NS (400 * MS)
#define NOTHING_TO_TRY_AFTER_NS (200 * MS)
#define BASELINE_HALF_LIFE_NS (20 * MS)
#define GAPS_HALF_LIFE_NS (20 * MS)
#define FORGIVE_EVERY_NS (10 * MS)
#define PAUSE_EVERY_NS (1000 * MS)
#define FIRST_PAUSE_AFTER_NS (200 * MS)
#define PAUSE_NS (2 * MS)
#define PERIODS_TO_BELIEVE 2
#define WAKEUPS_TO_REMEMBER 256

/* A failed trial takes about a millisecond, so early ones take an eighth of what was saved. */
#define CREDIT_PER_TRIAL_NS (8 * MS)
#define CREDIT_LIMIT_NS (32 * CREDIT_PER_TRIAL_NS)
#define FAILURES_ON_CREDIT 5

static bool spins(const struct machine *machine, enum role role)
{
	return state_spins(machine->status.state, role);
}

static void age_gaps(struct adaptive *adaptive, uint64_t length_ns)
{
	adaptive->gaps_age_ns += length_ns;
	if (adaptive->gaps_age_ns < GAPS_HALF_LIFE_NS)
		return;
	adaptive->gaps_age_ns = 0;
	for (enum role role = 0; role < ROLES; role++) {
		uint64_t *gaps = adaptive->roles[role].gaps;

		/* A slow program's few waits are all there is to go by. */
		if (gaps_total(gaps) < 64)
			continue;
		for (int i = 0; i < GAP_BUCKETS; i++)
			gaps[i] /= 2;
	}
}

/* The part of each wakeup that took longer than usual was spent waiting for a CPU. */
static uint64_t late_wakeups_ns(const struct machine *machine, const struct period *period,
				enum role role)
{
	unsigned int usual = 2 * machine->status.roles[role].baseline;
	uint64_t buckets = 0;

	for (unsigned int i = usual + 1; usual && i < WINDOW_BUCKETS; i++)
		buckets += period->roles[role].latencies[i] * (i - usual / 2);
	return MIN(buckets, UINT32_MAX) * machine->settings.bucket_ns;
}

/*
 * How long threads waited for a CPU, at most the period's length. While the probes are detached,
 * their last reading stands in.
 */
static uint64_t time_queued(struct machine *machine, const struct period *period)
{
	struct adaptive *adaptive = &machine->adaptive;
	uint64_t queued_ns = period->neighbours_ns;

	if (period->untraced)
		return period->length_ns * adaptive->queued_percent / 100;
	for (enum role role = 0; role < ROLES; role++)
		queued_ns +=
			period->roles[role].preempted_ns + late_wakeups_ns(machine, period, role);
	queued_ns = MIN(queued_ns, period->length_ns);
	if (period->length_ns >= LONGEST_PERIOD_NS / 2)
		adaptive->queued_percent =
			(adaptive->queued_percent + 100 * queued_ns / period->length_ns) / 2;
	return queued_ns;
}

static void locate_partner(struct machine *machine, const struct period *period)
{
	struct adaptive *adaptive = &machine->adaptive;

	if (period->untraced)
		return;
	adaptive->wakeups += period_wakeups(period);
	adaptive->outside += period->outside;
	machine->status.partner_outside = 2 * adaptive->outside > adaptive->wakeups;
	while (adaptive->wakeups > WAKEUPS_TO_REMEMBER) {
		adaptive->wakeups /= 2;
		adaptive->outside /= 2;
	}
}

static void observe(struct machine *machine, const struct period *period)
{
	struct adaptive *adaptive = &machine->adaptive;
	uint64_t queued_ns = time_queued(machine, period);

	age_gaps(adaptive, period->length_ns);
	locate_partner(machine, period);
	for (enum role role = 0; role < ROLES; role++) {
		const struct period_role *seen = &period->roles[role];
		struct adaptive_role *self = &adaptive->roles[role];
		uint64_t won = gaps_total(seen->won);

		for (int i = 0; i < GAP_BUCKETS; i++)
			self->gaps[i] += seen->won[i] + seen->parked[i];
		adaptive->reporting |= won || seen->lost || gaps_total(seen->parked);
		self->baseline_age_ns += period->length_ns;
		if (!spins(machine, role) || adaptive->paused)
			continue;
		self->evidence.won += won;
		self->evidence.lost += seen->lost;
		self->evidence.spun_ns += seen->spun_ns;
		self->evidence.length_ns += period->length_ns;
		self->evidence.cpu_ns += period->untraced ? period->length_ns : period->cpu_ns;
		self->evidence.queued_ns += queued_ns;
	}
	adaptive->periods_crowded =
		period->awake > period_parallel_cpus(period) ? adaptive->periods_crowded + 1 : 0;
}

/* Spins under way when a role was turned off end in the next period, in its lowest buckets. */
static void remove_handoffs(struct window *window, uint64_t handoffs)
{
	for (int i = 0; i < WINDOW_BUCKETS && handoffs; i++) {
		uint64_t taken = window->counts[i] < handoffs ? window->counts[i] : handoffs;

		window->counts[i] -= taken;
		handoffs -= taken;
	}
}

static void learn(struct machine *machine, const struct period *period, enum role role)
{
	uint64_t *age_ns = &machine->adaptive.roles[role].baseline_age_ns;
	uint64_t halvings = *age_ns / BASELINE_HALF_LIFE_NS;

	remove_handoffs(&machine->windows[role], gaps_total(period->roles[role].won));
	if (!window_median(&machine->windows[role]))
		return;
	for (int i = 0; i < WINDOW_BUCKETS; i++)
		machine->baselines[role].counts[i] >>= halvings < 3 ? halvings : 3;
	*age_ns %= BASELINE_HALF_LIFE_NS;
	machine_learn(machine, role);
}

static void count_down(struct machine *machine, const struct period *period, enum role role)
{
	uint64_t base_ns = machine->settings.period_ns;
	uint64_t periods = (period->length_ns + base_ns / 2) / base_ns;

	machine_lower_backoff(machine, role, periods ? periods : 1);
}

/* Every change starts the evidence afresh: what was seen belongs to the state before. */
static void enter(struct machine *machine, enum state state, enum reason reason, enum role role)
{
	for (enum role each = 0; each < ROLES; each++) {
		struct adaptive_role *self = &machine->adaptive.roles[each];

		if (!spins(machine, each)) {
			self->proven = false;
			self->budget_ns = machine->settings.max_spin_ns;
		}
		self->evidence = (struct evidence){ 0 };
		window_clear(&machine->windows[each]);
	}
	machine_enter(machine, state, reason, role);
}

static unsigned int both_medians(const struct machine *machine)
{
	unsigned int sum = 0;

	for (const struct role_status *role = machine->status.roles;
	     role < machine->status.roles + ROLES; role++)
		sum += role->median ? role->median : role->baseline;
	return sum;
}

static bool load_changed(struct machine *machine, const struct period *period)
{
	struct load_watch *load = &machine->adaptive.load;
	unsigned int latency = both_medians(machine);

	if (!load->armed)
		return false;
	if (latency > 2 * load->latency || 2 * latency < load->latency)
		load->periods_changed++;
	else
		load->periods_changed = 0;
	return load->periods_changed >= PERIODS_TO_BELIEVE ||
	       period_parallel_cpus(period) > load->cpus;
}

/* On one CPU a spinner holds up the rest of its group, but not a partner elsewhere. */
static bool could_win(const struct machine *machine, const struct period *period, enum role role)
{
	if (machine->settings.never ||
	    (machine->settings.needs_client && !machine->adaptive.reporting))
		return false;
	return (period_parallel_cpus(period) > 1 || machine->status.partner_outside) &&
	       judgement_promising(machine, role);
}

static bool held_back(const struct machine *machine)
{
	return machine->status.near_quota || machine->status.slow.arm == ARM_PLAIN;
}

static bool may_try(const struct machine *machine, const struct period *period, enum role role)
{
	return !held_back(machine) && could_win(machine, period, role);
}

/*
 * Tries both roles at once where it can. Each role's wait includes the other's wakeup, so spins
 * that win together often lose alone.
 */
static void step_off(struct machine *machine, const struct period *period)
{
	const struct role_status *roles = machine->status.roles;
	bool changed = load_changed(machine, period);
	enum reason reason = changed ? REASON_LOAD_CHANGED : REASON_BACKOFF_OVER;

	for (enum role role = 0; role < ROLES; role++) {
		learn(machine, period, role);
		count_down(machine, period, role);
	}
	for (enum role role = 0; role < ROLES; role++) {
		enum role other = other_role(role);
		bool other_nearly_due = roles[other].backoff <= 1U << roles[role].failures;

		if ((roles[role].backoff && !changed) || !may_try(machine, period, role))
			continue;
		if ((other_nearly_due || changed) && may_try(machine, period, other))
			enter(machine, state_trial(other), reason, other);
		else
			enter(machine, state_alone(role), reason, role);
		/* One early trial per backoff, or a load that never settles would undo it. */
		machine->adaptive.load = (struct load_watch){
			.armed = !changed,
			.latency = both_medians(machine),
			.cpus = period_parallel_cpus(period),
		};
		return;
	}
}

static void pass(struct machine *machine, enum role role, struct judgement judgement)
{
	struct adaptive_role *self = &machine->adaptive.roles[role];

	self->credit_ns = MIN(self->credit_ns + (uint64_t)judgement.net_ns, CREDIT_LIMIT_NS);
	/* Failures go by time: a few lucky judgements should not bring back frequent trials. */
	self->good_ns += self->evidence.length_ns;
	if (self->good_ns >= FORGIVE_EVERY_NS) {
		self->good_ns = 0;
		machine_pass(machine, role);
	}
	machine->strikes[role] = 0;
	self->proven = true;
	self->budget_ns = judgement_budget_ns(machine, role);
}

/* Each spin of such a trial is a dead loss to a busy service, so it gets no second chance. */
static bool trial_won_nothing(const struct machine *machine, enum role role)
{
	const struct adaptive_role *self = &machine->adaptive.roles[role];

	return !self->proven && !self->evidence.won && self->evidence.lost >= MIN_SPINS / 2;
}

static struct judgement judge(struct machine *machine, const struct period *period, enum role role)
{
	struct adaptive_role *self = &machine->adaptive.roles[role];
	struct judgement judgement = judgement_on(machine, period, role);

	if (!judgement.known)
		return judgement;
	if (judgement.fault == REASON_UNUSED) {
		/* The waits that made it look promising are over, so no second chance is due. */
		memset(self->gaps, 0, sizeof(self->gaps));
		machine->strikes[role] = STRIKES_TO_TURN_OFF;
	} else if (judgement.fault) {
		machine->strikes[role] +=
			trial_won_nothing(machine, role) ? STRIKES_TO_TURN_OFF : 1;
		/* The gaps may have outgrown a fitted budget: the second chance gets it all. */
		self->budget_ns = machine->settings.max_spin_ns;
	} else {
		pass(machine, role, judgement);
	}
	self->evidence = (struct evidence){ 0 };
	return judgement;
}

static bool struck_out(const struct machine *machine, enum role role)
{
	return machine->strikes[role] >= STRIKES_TO_TURN_OFF;
}

/*
 * What stops a role that was winning often passes: a compiler or a collector had the other CPU for
 * a while. So it is tried again early, for as long as its savings pay for that.
 */
static void retry_on_credit(struct machine *machine, enum role role)
{
	uint64_t *credit_ns = &machine->adaptive.roles[role].credit_ns;
	unsigned int *failures = &machine->status.roles[role].failures;

	if (*failures <= FAILURES_ON_CREDIT || *credit_ns < CREDIT_PER_TRIAL_NS)
		return;
	*credit_ns -= CREDIT_PER_TRIAL_NS;
	*failures = FAILURES_ON_CREDIT;
}

static void turn_off(struct machine *machine, enum role role, enum reason reason)
{
	enum role other = other_role(role);

	retry_on_credit(machine, role);
	machine_back_off(machine, role);
	enter(machine, spins(machine, other) ? state_alone(other) : STATE_OFF, reason, role);
}

static void step_alone(struct machine *machine, const struct period *period, enum role role)
{
	enum role other = other_role(role);
	struct judgement judgement = judge(machine, period, role);

	count_down(machine, period, other);
	if (!judgement.known)
		return;
	window_clear(&machine->windows[role]);
	if (judgement.fault) {
		/* The harm of spinning must not enter the baseline. */
		window_clear(&machine->windows[other]);
		if (struck_out(machine, role))
			turn_off(machine, role, judgement.fault);
		return;
	}
	learn(machine, period, other);
	if (!machine->status.roles[other].backoff && may_try(machine, period, other))
		enter(machine, state_trial(other), REASON_BACKOFF_OVER, other);
}

/* Which role to drop when `struck` is out: a newcomer answers for what it did to the other. */
static enum role to_blame(const struct machine *machine, enum role struck,
			  const struct judgement judgements[ROLES])
{
	enum state state = machine->status.state;
	enum role other = other_role(struck);

	if (judgements[struck].fault == REASON_UNUSED)
		return struck;
	if (state == state_trial(other) && machine->adaptive.roles[struck].proven)
		return other;
	if (state == state_trial(struck) || !struck_out(machine, other))
		return struck;
	return judgements[other].net_ns < judgements[struck].net_ns ? other : struck;
}

/* Drops one role at a time: the other may do well without it. */
static void step_together(struct machine *machine, const struct period *period)
{
	const struct adaptive_role *roles = machine->adaptive.roles;
	enum state state = machine->status.state;
	enum role newcomer = state == STATE_TRIAL_DISPATCHER ? DISPATCHER : WORKER;
	struct judgement judgements[ROLES];
	enum role struck;

	for (enum role role = 0; role < ROLES; role++)
		judgements[role] = judge(machine, period, role);
	for (enum role role = 0; role < ROLES; role++)
		if (judgements[other_role(role)].known)
			window_clear(&machine->windows[role]);

	struck = judgements[newcomer].fault && struck_out(machine, newcomer) ? newcomer
									     : other_role(newcomer);
	if (judgements[struck].fault && struck_out(machine, struck)) {
		enum role blamed = to_blame(machine, struck, judgements);

		turn_off(machine, blamed,
			 judgements[blamed].fault ? judgements[blamed].fault : REASON_SLOWS_OTHER);
	} else if (state != STATE_BOTH && roles[DISPATCHER].proven && roles[WORKER].proven &&
		   !machine->strikes[DISPATCHER] && !machine->strikes[WORKER]) {
		enter(machine, STATE_BOTH, REASON_TRIAL_PASSED, newcomer);
	}
}

/* True while a judgement is awaited that may well change the state. */
static bool in_doubt(const struct machine *machine)
{
	for (enum role role = 0; role < ROLES; role++)
		if (spins(machine, role) &&
		    (machine->strikes[role] || !machine->adaptive.roles[role].proven))
			return true;
	return false;
}

/* A baseline can only be measured while nobody spins, so a long run of spinning pauses briefly. */
static void plan_pause(struct machine *machine, const struct period *period)
{
	struct adaptive *adaptive = &machine->adaptive;
	/* No pause is shorter than a period, so with a long one they come less often. */
	uint64_t every_ns =
		MAX(machine->settings.period_ns, PAUSE_NS) * (PAUSE_EVERY_NS / PAUSE_NS);

	if (machine->status.state == STATE_OFF)
		adaptive->since_pause_ns = PAUSE_EVERY_NS - FIRST_PAUSE_AFTER_NS;
	else if (adaptive->paused)
		adaptive->since_pause_ns = 0;
	else
		adaptive->since_pause_ns += period->length_ns;
	adaptive->paused =
		adaptive->since_pause_ns >= every_ns && !in_doubt(machine) && !period->untraced;
	adaptive->paused |= held_back(machine) && machine->status.state != STATE_OFF;
}

/* To look before a judgement's worth of waits can have come would only cost CPU time. */
static uint64_t time_for_evidence_ns(const struct period *period, enum role role)
{
	uint64_t waits =
		gaps_total(period->roles[role].won) + gaps_total(period->roles[role].parked);

	return waits ? period->length_ns * MIN_SPINS / waits : 0;
}

static uint64_t next_period_ns(const struct machine *machine, const struct period *period)
{
	uint64_t base_ns = machine->settings.period_ns;
	uint64_t next_ns = LONGEST_PERIOD_NS;

	/* The governor may share the group's CPU or its quota. */
	if (machine->adaptive.untried_ns >= NOTHING_TO_TRY_AFTER_NS ||
	    (period->untraced && quota_limiter_is_full(&machine->adaptive.quota, period)))
		next_ns = PERIOD_WITH_NOTHING_TO_TRY_NS;
	/*
	 * A command shares our task group. While that has any load on another CPU, the kernel
	 * reweighs it at each switch, which costs a busy command 2%.
	 */
	if (machine->status.is_confined && period->untraced)
		next_ns = CONFINED_PERIOD_NS;
	if (machine->adaptive.paused && !held_back(machine))
		next_ns = PAUSE_NS;
	next_ns = MIN(next_ns, slow_loop_due_ns(&machine->adaptive.slow_loop));
	next_ns = MIN(next_ns, slow_loop_due_ns(&machine->adaptive.idle_poll.slow_loop));
	for (enum role role = 0; role < ROLES && !held_back(machine); role++) {
		const struct adaptive_role *self = &machine->adaptive.roles[role];
		uint64_t due_ns = next_ns;

		if (!spins(machine, role)) {
			if (machine->status.roles[role].backoff && may_try(machine, period, role))
				due_ns = machine->status.roles[role].backoff * base_ns;
		} else if (machine->strikes[role] || !self->proven) {
			/* Look soon, and less often the longer the evidence is in coming. */
			due_ns =
				MAX(self->evidence.length_ns,
				    MIN(time_for_evidence_ns(period, role), LONGEST_PERIOD_NS / 2));
		} else if (!machine->status.roles[role].failures) {
			continue;
		} else {
			/* It failed lately, so it earns its long periods step by step. */
			due_ns = 2 * (uint64_t)machine->status.next_period_ns;
		}
		if (due_ns < next_ns)
			next_ns = due_ns;
	}
	return next_ns > base_ns ? next_ns : base_ns;
}

/* A period with no work starts the time afresh, as a group that wakes up is looked at closely. */
static void note_nothing_to_try(struct machine *machine, const struct period *period)
{
	const struct machine_status *status = &machine->status;
	bool worked = period_waits(period) || period_wakeups(period) || period->untraced;
	bool undecided = status->state != STATE_OFF || machine_compares(status) ||
			 may_try(machine, period, DISPATCHER) || may_try(machine, period, WORKER);

	if (worked && !undecided)
		machine->adaptive.untried_ns += MIN(period->length_ns, LONGEST_PERIOD_NS);
	else
		machine->adaptive.untried_ns = 0;
}

static void decide(struct machine *machine, const struct period *period)
{
	const struct adaptive *adaptive = &machine->adaptive;
	struct machine_status *status = &machine->status;

	for (enum role role = 0; role < ROLES; role++)
		status->roles[role].spin_ns = spins(machine, role) && !adaptive->paused
						      ? adaptive->roles[role].budget_ns
						      : 0;
	if (adaptive->periods_crowded >= PERIODS_TO_BELIEVE)
		status->roles[WORKER].spin_ns = 0;
	status->is_confined = adaptive->untried_ns >= NOTHING_TO_TRY_AFTER_NS &&
			      period->cpus == 1 && !status->partner_outside &&
			      !machine->settings.idle_poll;
	status->next_period_ns = (uint32_t)next_period_ns(machine, period);
}

/* Without a client there is nobody whose progress the arms could change. */
static void step_slow_loop(struct machine *machine, const struct period *period)
{
	struct machine_status *status = &machine->status;
	const struct fast_view fast = {
		.must_wait = slow_loop_compares(&status->idle_poll.slow),
		.waits = period_waits(period),
		.was_on = status->roles[DISPATCHER].spin_ns || status->roles[WORKER].spin_ns,
		.would_try = !status->near_quota && (could_win(machine, period, DISPATCHER) ||
						     could_win(machine, period, WORKER)),
	};

	if (!machine->adaptive.reporting)
		return;
	slow_loop_step(&machine->adaptive.slow_loop, period, fast);
	status->slow = machine->adaptive.slow_loop.status;
}

static void step_idle_poll(struct machine *machine, const struct period *period)
{
	struct adaptive *adaptive = &machine->adaptive;

	if (!machine->settings.idle_poll)
		return;
	idle_poll_step(&adaptive->idle_poll, period, &adaptive->slow_loop);
	machine->status.idle_poll = adaptive->idle_poll.status;
}

/* A parked stint is only a pause, so that the next stint need not begin with a trial. */
static bool parks_for_long(const struct slow_status *slow)
{
	return slow->arm == ARM_PLAIN && slow->phase != PHASE_STINT;
}

void adaptive_step(struct machine *machine, const struct period *period)
{
	enum state state = machine->status.state;

	observe(machine, period);
	machine->status.near_quota = quota_limiter_step(&machine->adaptive.quota, period);
	step_slow_loop(machine, period);
	step_idle_poll(machine, period);
	if (state != STATE_OFF && parks_for_long(&machine->status.slow)) {
		enter(machine, STATE_OFF, REASON_NO_GAIN,
		      spins(machine, WORKER) ? WORKER : DISPATCHER);
	} else if (machine->adaptive.paused) {
		learn(machine, period, DISPATCHER);
		learn(machine, period, WORKER);
	} else if (state == STATE_OFF) {
		step_off(machine, period);
	} else if (state == STATE_DISPATCHER || state == STATE_WORKER) {
		step_alone(machine, period, state == STATE_DISPATCHER ? DISPATCHER : WORKER);
	} else {
		step_together(machine, period);
	}
	plan_pause(machine, period);
	note_nothing_to_try(machine, period);
	decide(machine, period);
}
