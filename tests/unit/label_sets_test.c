/* Which label sets keep a series when there are too many. */
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "cmd/serve/label_sets.h"
#include "unit/unit.h"

#define NOT_LISTED UINT64_MAX
#define EXPIRE_NS (900 * NS_PER_S)

static uint64_t now_ns;

static void move(void *into, void *from, uint64_t time_ns)
{
	(void)time_ns;
	*(uint64_t *)into += *(uint64_t *)from;
	*(uint64_t *)from = 0;
}

static struct label_sets *new_sets(size_t limit)
{
	return label_sets_new(limit, &(struct counts_type){ sizeof(uint64_t), move, NULL });
}

static void add(struct label_sets *sets, const char *name, uint64_t number, uint64_t ns)
{
	char labels[LABELS_SIZE] = "";

	snprintf(labels, sizeof(labels), "%s%llu", name, (unsigned long long)number);
	*(uint64_t *)label_sets_count(sets, labels, !strcmp(name, "unit"), ns) += ns;
}

static void tick(struct label_sets *sets)
{
	label_sets_end_interval(sets, now_ns += NS_PER_S, EXPIRE_NS);
}

struct search {
	const char *labels;
	uint64_t found, sum;
	size_t count;
};

static void look(const char *labels, const void *counts, void *context)
{
	struct search *search = context;

	if (!strcmp(labels ? labels : "other", search->labels))
		search->found = *(const uint64_t *)counts;
	search->sum += *(const uint64_t *)counts;
	search->count++;
}

static struct search search_for(struct label_sets *sets, const char *labels)
{
	struct search search = { .labels = labels, .found = NOT_LISTED };

	label_sets_visit(sets, look, &search);
	assert_int_equal(search.count, label_sets_listed(sets) + 1);
	return search;
}

static uint64_t value_of(struct label_sets *sets, const char *labels)
{
	return search_for(sets, labels).found;
}

/* In each interval 200 heavy jobs start, and each lasts for `length` intervals. */
static void run_jobs(struct label_sets *sets, uint64_t interval, uint64_t length)
{
	for (uint64_t job = interval * 200; job < (interval + length) * 200; job++)
		add(sets, "job", job, NS_PER_S);
}

TEST(services_among_short_jobs_lose_nothing_whenever_they_start)
{
	for (uint64_t length = 1; length <= 3; length++) {
		struct label_sets *sets = new_sets(50);

		for (uint64_t i = 0; i < 100; i++) {
			run_jobs(sets, i, length);
			add(sets, "early", 0, 1);
			if (i >= 40)
				add(sets, "late", 0, 1);
			tick(sets);
			assert_true(label_sets_listed(sets) <= 50);
			if (i > HOLD_INTERVALS)
				assert_int_equal(value_of(sets, "early0"), i + 1);
		}
		assert_int_equal(value_of(sets, "late0"), 60);
		label_sets_free(sets);
	}
}

TEST(heavy_jobs_do_not_displace_an_older_service_that_is_seldom_woken)
{
	struct label_sets *sets = new_sets(5);

	for (uint64_t i = 0; i < 200; i++) {
		if (i % 20 == 0)
			add(sets, "idle", 0, 1);
		if (i >= 30)
			run_jobs(sets, i, 8);
		tick(sets);
		assert_int_equal(value_of(sets, "idle0"), i / 20 + 1);
	}
	label_sets_free(sets);
}

TEST(a_lasting_flood_takes_no_place_from_an_older_set_and_gives_one_to_a_service)
{
	struct label_sets *sets = new_sets(50);

	for (uint64_t i = 0; i < 200; i++) {
		add(sets, "older", 0, 1);
		if (i >= 3)
			run_jobs(sets, 0, 3);
		if (i >= 50)
			add(sets, "unit", 0, 1);
		tick(sets);
		assert_int_equal(value_of(sets, "older0"), i + 1);
		if (i >= 110)
			assert_int_not_equal(value_of(sets, "unit0"), NOT_LISTED);
	}
	label_sets_free(sets);
}

TEST(a_victim_gets_a_place_among_more_services_than_fit_and_the_rest_stay_put)
{
	struct label_sets *sets = new_sets(100);
	uint64_t seed = 1, added = 0;

	for (uint64_t i = 0; i < 100; i++) {
		for (uint64_t service = 0; service < 1000; service++) {
			uint64_t ns = 1000 + next_random(&seed) % 1000000;

			add(sets, "service", service, ns);
			added += ns;
		}
		add(sets, "victim", 0, i < 90 ? 0 : NS_PER_S / 2);
		tick(sets);
		/* No set has lost its place, or its counts would be missing. */
		if (i >= HOLD_INTERVALS && i < 90)
			assert_int_equal(search_for(sets, "").sum, added);
	}
	assert_int_equal(value_of(sets, "victim0"), 5 * NS_PER_S);
	label_sets_free(sets);
}

TEST(a_counter_never_falls_though_its_set_comes_and_goes)
{
	uint64_t seen[30] = { 0 }, seed = 2, returns = 0;
	bool listed[30] = { 0 };
	struct label_sets *sets = new_sets(5);

	for (uint64_t i = 0; i < 800; i++) {
		for (uint64_t n = 0; n < ARRAY_SIZE(seen); n++)
			add(sets, "set", n, n == i / 10 % 30 ? next_random(&seed) % NS_PER_S : 1);
		tick(sets);
		for (uint64_t n = 0; n < ARRAY_SIZE(seen); n++) {
			char labels[16];
			uint64_t value;

			snprintf(labels, sizeof(labels), "set%d", (int)n);
			value = value_of(sets, labels);
			returns += value != NOT_LISTED && !listed[n] && seen[n];
			listed[n] = value != NOT_LISTED;
			assert_true(value >= seen[n]);
			seen[n] = listed[n] ? value : seen[n];
		}
	}
	assert_true(returns > 10);
	label_sets_free(sets);
}

TEST(what_finds_no_place_is_in_other_and_a_silent_set_expires)
{
	struct label_sets *sets = new_sets(3);
	uint64_t jobs = 2 * MAX_CANDIDATES;

	for (uint64_t job = 0; job < jobs; job++)
		add(sets, "job", job, job < 3 ? 10 : 1);
	for (int i = 0; i <= HOLD_INTERVALS; i++)
		tick(sets);
	assert_int_equal(value_of(sets, "job2"), 10);
	assert_int_equal(value_of(sets, "other"), jobs - 3);

	/* The flood has left room for candidates. */
	for (int i = 0; i < 3; i++) {
		add(sets, "service", 0, 1);
		tick(sets);
	}
	assert_int_equal(value_of(sets, "service0"), 3);
	now_ns += EXPIRE_NS;
	tick(sets);
	assert_int_equal(label_sets_listed(sets), 0);
	assert_int_equal(value_of(sets, "other"), jobs - 3);
	label_sets_free(sets);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(services_among_short_jobs_lose_nothing_whenever_they_start),
		cmocka_unit_test(heavy_jobs_do_not_displace_an_older_service_that_is_seldom_woken),
		cmocka_unit_test(
			a_victim_gets_a_place_among_more_services_than_fit_and_the_rest_stay_put),
		cmocka_unit_test(
			a_lasting_flood_takes_no_place_from_an_older_set_and_gives_one_to_a_service),
		cmocka_unit_test(a_counter_never_falls_though_its_set_comes_and_goes),
		cmocka_unit_test(what_finds_no_place_is_in_other_and_a_silent_set_expires),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
