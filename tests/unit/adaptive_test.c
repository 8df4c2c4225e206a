/* The adaptive policy, against a model of a program that follows its decisions. */
#include "base/units.h"
#include "fastpath/totals.h"
#include "unit/unit.h"

#define MS NS_PER_MS

struct world {
	uint64_t cpus;
	uint64_t gap_ns[ROLES]; /* until the other role answers, once it is running */
	uint64_t wakeup_ns;
	bool share_a_cpu; /* so that every spin is lost */
	bool neighbours;
	bool partner_outside;
	uint64_t awake;
	uint64_t interval_ns; /* between requests of 20 us of work; 0 for a group that is always
				 busy */
};

static const struct world free_cpus = { .cpus = 2, .gap_ns = { 300, 300 }, .wakeup_ns = 8000 };
static const struct world crowded = {
	.cpus = 2,
	.gap_ns = { 300, 300 },
	.wakeup_ns = 2000,
	.share_a_cpu = true,
};

struct run {
	struct fastpath_settings settings;
	struct machine *machine;
	const struct machine_status *status;
	struct totals totals;
};

static struct period live_through(const struct world *world, const struct machine_status *status)
{
	struct period period = {
		.length_ns = status->next_period_ns,
		.cpus = world->cpus,
		.awake = world->awake,
	};
	uint64_t waits = period.length_ns / (world->interval_ns ? world->interval_ns : 50000);

	period.counted = slow_loop_compares(&status->slow);
	period.neighbours_ns = world->neighbours ? period.length_ns : 0;
	for (enum role role = 0; role < ROLES; role++) {
		struct period_role *self = &period.roles[role];
		uint64_t budget_ns = status->roles[role].spin_ns;
		uint64_t gap_ns = world->gap_ns[role];

		self->used = budget_ns;
		gap_ns += status->roles[other_role(role)].spin_ns ? 0 : world->wakeup_ns;
		if (gap_ns <= budget_ns && !world->share_a_cpu) {
			self->won[gap_bucket(gap_ns)] = self->latencies[0] = waits;
			self->spun_ns = waits * gap_ns;
			continue;
		}
		self->parked[gap_bucket(gap_ns + world->wakeup_ns)] = waits;
		self->latencies[world->wakeup_ns / FASTPATH_BUCKET_NS] = waits;
		period.outside += world->partner_outside ? waits : 0;
		self->lost = budget_ns ? waits : 0;
		self->spun_ns = waits * budget_ns;
	}
	period.sends = waits * (gaps_total(period.roles[WORKER].won) ? 2 : 1);
	period.bytes = period.sends;
	period.cpu_ns = world->interval_ns ? waits * 20000 + period.roles[DISPATCHER].spun_ns
					   : period.length_ns;
	return period;
}

/* Starts the totals afresh. */
static void run_for(struct run *run, const struct world *world, uint64_t ns)
{
	run->totals = (struct totals){ 0 };
	while (run->totals.ns < ns) {
		struct period period = live_through(world, run->status);

		totals_add(&run->totals, &period, run->status);
		machine_step(run->machine, &period);
	}
}

static struct run start(bool never)
{
	struct run run = { .settings = FASTPATH_DEFAULTS };

	run.settings.never = never;
	run.machine = machine_new(&run.settings);
	run.status = machine_status(run.machine);
	return run;
}

static void finish(struct run *run, enum advice advice)
{
	assert_int_equal(
		totals_summary(&run->totals, &run->status->slow.gain, &run->settings).advice,
		advice);
	machine_free(run->machine);
}

TEST(free_cpus_spin_soon_with_a_fitted_budget_and_long_periods)
{
	struct run run = start(false);
	uint64_t periods;

	run_for(&run, &free_cpus, 2 * MS);
	assert_int_equal(run.status->state, STATE_BOTH);
	/* By then the slow loop holds spinning for eight seconds at a time. */
	run_for(&run, &free_cpus, 8500 * MS);
	assert_in_range(run.totals.paused.ns, 1, run.totals.ns / 40);
	periods = run.status->periods;
	run_for(&run, &free_cpus, 5000 * MS);
	assert_int_equal(run.totals.state_ns[STATE_BOTH], run.totals.ns);
	assert_in_range(run.status->periods - periods, 500, 520);
	assert_in_range(run.status->roles[WORKER].spin_ns, 2 * free_cpus.wakeup_ns, 30000);
	assert_in_range(run.totals.paused.ns, 1, run.totals.ns / 200);
	finish(&run, ADVICE_SPIN);
}

TEST(lost_spins_take_under_a_hundredth_of_the_time)
{
	struct run run = start(false);

	run_for(&run, &crowded, 500 * MS);
	run_for(&run, &crowded, 5000 * MS);
	assert_in_range(run.totals.spinning.ns, 1, run.totals.ns / 100);
	finish(&run, ADVICE_SPINS_FAIL);
}

TEST(a_trial_that_wins_nothing_ends_at_its_first_judgement)
{
	struct run run = start(false);

	run_for(&run, &crowded, 500 * MS);
	run_for(&run, &crowded, 5000 * MS);
	assert_in_range(run.totals.spinning.ns, 1, run.totals.ns / 200);
	machine_free(run.machine);
}

/* The medians stay as they are, so nothing but a trial can tell that the other CPU is back. */
TEST(a_role_that_was_winning_is_soon_tried_again_but_not_for_ever)
{
	struct world stacked = free_cpus;

	stacked.share_a_cpu = true;
	for (uint64_t ms = 60; ms < 300; ms += 7) {
		struct run run = start(false);

		run_for(&run, &free_cpus, 3000 * MS);
		run_for(&run, &stacked, ms * MS);
		assert_in_range(run.status->roles[WORKER].backoff * FASTPATH_PERIOD_NS, 0, 13 * MS);
		run_for(&run, &stacked, 2000 * MS);
		run_for(&run, &stacked, 2000 * MS);
		assert_in_range(run.totals.spinning.ns, 1, run.totals.ns / 200);
		machine_free(run.machine);
	}
}

TEST(one_cpu_and_long_waits_are_never_tried)
{
	struct world world = crowded;
	struct run run = start(false);

	world.cpus = 1;
	run_for(&run, &world, 1000 * MS);
	assert_int_equal(run.status->transitions, 0);
	finish(&run, ADVICE_ONE_CPU);

	world = free_cpus;
	world.gap_ns[DISPATCHER] = world.gap_ns[WORKER] = 500000;
	run = start(false);
	run_for(&run, &world, 1000 * MS);
	assert_int_equal(run.status->transitions, 0);
	finish(&run, ADVICE_LONG_WAITS);
}

TEST(with_nothing_to_try_periods_grow_until_there_is_something)
{
	struct world world = free_cpus;
	struct run run = start(false);

	world.gap_ns[DISPATCHER] = world.gap_ns[WORKER] = 500000;
	run_for(&run, &world, 100 * MS);
	assert_int_equal(run.status->next_period_ns, 10 * MS);
	run_for(&run, &world, 200 * MS);
	assert_int_equal(run.status->next_period_ns, 50 * MS);
	run_for(&run, &free_cpus, 60 * MS);
	assert_int_equal(run.status->state, STATE_BOTH);
	machine_free(run.machine);
}

TEST(a_confined_group_is_seldom_looked_at_until_it_gets_a_cpu)
{
	struct period untraced = { .length_ns = 50 * MS, .cpus = 1, .untraced = true };
	struct world world = free_cpus;
	struct run run = start(false);

	world.cpus = 1;
	run_for(&run, &world, 300 * MS);
	assert_int_equal(run.status->next_period_ns, 50 * MS);
	machine_step(run.machine, &untraced);
	assert_int_equal(run.status->next_period_ns, 400 * MS);
	run_for(&run, &free_cpus, 460 * MS);
	assert_int_equal(run.status->state, STATE_BOTH);
	machine_free(run.machine);
}

TEST(one_cpu_is_enough_with_a_partner_outside)
{
	struct world world = free_cpus;
	struct run run = start(false);

	world.cpus = 1;
	world.partner_outside = true;
	run_for(&run, &world, 2000 * MS); /* past the slow loop's first pairs */
	run_for(&run, &world, 1000 * MS);
	assert_in_range(run.totals.spinning.ns, 990 * MS, run.totals.ns);
	machine_free(run.machine);
}

TEST(never_only_advises)
{
	struct run run = start(true);

	run_for(&run, &free_cpus, 1000 * MS);
	assert_int_equal(run.status->transitions, 0);
	assert_int_equal(run.status->roles[WORKER].baseline, 7);
	finish(&run, ADVICE_TRY);
}

TEST(either_role_is_turned_off_from_both)
{
	for (enum role role = 0; role < ROLES; role++) {
		struct world world = free_cpus;
		struct run run = start(false);

		run_for(&run, &world, 100 * MS);
		world.gap_ns[role] = 500000;
		run_for(&run, &world, 200 * MS);
		assert_int_equal(run.status->state,
				 role == WORKER ? STATE_DISPATCHER : STATE_WORKER);
		assert_int_equal(run.status->reason, REASON_SPINS_LOST);
		machine_free(run.machine);
	}
}

TEST(spins_that_win_only_together_are_found)
{
	struct world world = { .cpus = 2, .gap_ns = { 30000, 30000 }, .wakeup_ns = 15000 };
	struct run run = start(false);

	run_for(&run, &world, 10 * MS);
	assert_int_equal(run.status->state, STATE_BOTH);
	assert_int_equal(run.status->roles[WORKER].spin_ns, FASTPATH_MAX_SPIN_NS);
	machine_free(run.machine);
}

TEST(waiting_neighbours_end_long_spins_but_not_short_ones)
{
	struct world world = { .cpus = 2, .gap_ns = { 25000, 25000 }, .wakeup_ns = 8000 };
	struct run run = start(false);

	run_for(&run, &world, 100 * MS);
	assert_int_equal(run.status->state, STATE_BOTH);
	world.neighbours = true;
	while (run.status->state == STATE_BOTH && run.status->periods < 100)
		run_for(&run, &world, 1);
	assert_int_equal(run.status->reason, REASON_OTHERS_WAIT);
	run_for(&run, &world, 1000 * MS);
	assert_in_range(run.totals.spinning.ns, 0, run.totals.ns / 20);

	world.gap_ns[DISPATCHER] = world.gap_ns[WORKER] = 300;
	run_for(&run, &world, 500 * MS);
	assert_int_equal(run.status->state, STATE_BOTH);
	machine_free(run.machine);
}

TEST(a_light_load_spins_only_while_that_adds_little_to_its_cpu_time)
{
	struct world world = {
		.cpus = 2, .gap_ns = { 1000, 500000 }, .wakeup_ns = 8000, .interval_ns = 400000
	};
	struct run run = start(false);

	run_for(&run, &world, 1000 * MS);
	assert_in_range(run.totals.state_ns[STATE_DISPATCHER], 950 * MS, run.totals.ns);
	world.gap_ns[DISPATCHER] = 15000;
	run_for(&run, &world, 1000 * MS);
	run_for(&run, &world, 1000 * MS);
	assert_in_range(run.totals.spinning.ns, 1, run.totals.ns / 10);
	assert_int_equal(run.status->reason, REASON_COSTS_CPU);
	machine_free(run.machine);
}

TEST(a_change_of_load_is_followed_within_50_ms_whenever_it_comes)
{
	struct run run = start(false);
	uint64_t seed = 1;

	for (int i = 0; i < 40; i++) {
		run_for(&run, &crowded, 600 * MS + next_random(&seed) % (400 * MS));
		assert_in_range(run.totals.spinning.ns, 1, 50 * MS);
		run_for(&run, &free_cpus, 600 * MS + next_random(&seed) % (400 * MS));
		assert_in_range(run.totals.ns - run.totals.state_ns[STATE_BOTH], 0, 50 * MS);
	}
	machine_free(run.machine);
}

TEST(baselines_age_even_while_both_spin)
{
	struct world world = free_cpus;
	struct run run = start(false);

	run_for(&run, &world, 5000 * MS);
	assert_int_equal(run.status->roles[WORKER].baseline, 7);
	world.wakeup_ns = 20000;
	run_for(&run, &world, 1100 * MS);
	assert_int_equal(run.totals.state_ns[STATE_BOTH], run.totals.ns);
	assert_int_equal(run.status->roles[WORKER].baseline, 19);
	machine_free(run.machine);
}

TEST(workers_do_not_spin_while_more_are_awake_than_cpus)
{
	struct world world = free_cpus;
	struct run run = start(false);

	run_for(&run, &world, 100 * MS);
	world.awake = 3;
	run_for(&run, &world, 30 * MS);
	assert_int_equal(run.status->roles[WORKER].spin_ns, 0);
	assert_int_not_equal(run.status->roles[DISPATCHER].spin_ns, 0);
	machine_free(run.machine);
}

/* As in Node, whose main thread waits on a condition only while it starts. */
TEST(a_role_that_no_longer_waits_is_tried_once)
{
	struct run run = start(false);

	for (int i = 0; i < 300; i++) {
		struct period period = live_through(&free_cpus, run.status);

		period.roles[DISPATCHER] = (struct period_role){ .parked[3] = i ? 0 : 20 };
		machine_step(run.machine, &period);
	}
	assert_int_equal(run.status->state, STATE_WORKER);
	assert_int_equal(run.status->roles[DISPATCHER].turned_on, 1);
	assert_int_equal(run.status->roles[WORKER].turned_off, 0);
	machine_free(run.machine);
}

/* A program that reports nothing is judged by medians. */
TEST(the_harm_of_spinning_stays_out_of_the_baseline)
{
	struct run run = start(false);

	for (int i = 0; i < 2000; i++) {
		struct period period = { .length_ns = FASTPATH_PERIOD_NS, .cpus = 2 };

		for (enum role role = 0; role < ROLES; role++) {
			bool harmed = run.status->roles[other_role(role)].spin_ns;

			period.roles[role].used = run.status->roles[role].spin_ns;
			period.roles[role].latencies[harmed ? 60 : 10] = harmed ? 100000 : 10;
		}
		totals_add(&run.totals, &period, run.status);
		machine_step(run.machine, &period);
		assert_int_equal(run.status->roles[DISPATCHER].baseline, 10);
		assert_int_equal(run.status->roles[WORKER].baseline, 10);
	}
	assert_in_range(run.totals.spinning.ns, 1, run.totals.ns / 20);
	finish(&run, ADVICE_UNSEEN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(free_cpus_spin_soon_with_a_fitted_budget_and_long_periods),
		cmocka_unit_test(lost_spins_take_under_a_hundredth_of_the_time),
		cmocka_unit_test(a_trial_that_wins_nothing_ends_at_its_first_judgement),
		cmocka_unit_test(a_role_that_was_winning_is_soon_tried_again_but_not_for_ever),
		cmocka_unit_test(one_cpu_and_long_waits_are_never_tried),
		cmocka_unit_test(with_nothing_to_try_periods_grow_until_there_is_something),
		cmocka_unit_test(a_confined_group_is_seldom_looked_at_until_it_gets_a_cpu),
		cmocka_unit_test(one_cpu_is_enough_with_a_partner_outside),
		cmocka_unit_test(never_only_advises),
		cmocka_unit_test(either_role_is_turned_off_from_both),
		cmocka_unit_test(spins_that_win_only_together_are_found),
		cmocka_unit_test(waiting_neighbours_end_long_spins_but_not_short_ones),
		cmocka_unit_test(a_light_load_spins_only_while_that_adds_little_to_its_cpu_time),
		cmocka_unit_test(a_change_of_load_is_followed_within_50_ms_whenever_it_comes),
		cmocka_unit_test(baselines_age_even_while_both_spin),
		cmocka_unit_test(workers_do_not_spin_while_more_are_awake_than_cpus),
		cmocka_unit_test(a_role_that_no_longer_waits_is_tried_once),
		cmocka_unit_test(the_harm_of_spinning_stays_out_of_the_baseline),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
