/* Properties of the ledger and its gates, over seeded mixtures of facts. */
#include "explain/gates.h"
#include "lines/finding.h"
#include "unit/made_up_service.h"

enum {
	ROUNDS = 3000
};

static void start_again(void)
{
	clean_up(NULL);
	start(NULL);
}

static void add_random_threads(uint64_t *seed)
{
	start_again();
	for (uint64_t count = 1 + next_random(seed) % 4; count; count--)
		random_thread(seed);
}

static uint64_t cells_in(const struct ledger *ledger, enum activity account, bool is_lost)
{
	uint64_t ns = 0;

	foreach (cell, &ledger->cells)
		if (cell->account == account &&
		    (kinds[ledger->costs.items[cell->cost].kind].role != OF_OWN_WORK) == is_lost)
			ns += cell->ns;
	return ns;
}

/* Together the costs give back each cause and each holder once. */
static void assert_waiting_is_split(const struct ledger *ledger)
{
	struct blame all = blame_empty();

	foreach (cost, &ledger->costs)
		assert_int_equal(ledger_blame(ledger, cost, &all), 0);
	assert_memory_equal(all.ns, summary.blame.ns, sizeof(all.ns));
	for (size_t i = 0; i < all.holders.count; i++) {
		const struct holder *holder = all.holders.items[i];
		const struct holder *fact = hash_map_find(&summary.blame.holders, &holder->key);

		assert_int_equal(holder->ns, fact->ns);
	}
	blame_clear(&all);
}

TEST(cells_add_up_to_the_lost_time_and_never_overlap)
{
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t taken_ns = 0, costs_ns = 0, lost_ns = 0;
		struct ledger ledger;

		add_random_threads(&seed);
		sum_up();
		assert_int_equal(ledger_build(&ledger, &summary), 0);
		foreach (part, &summary.parts)
			taken_ns += MIN((*part)->interrupted_ns + (*part)->stolen_ns +
						(*part)->reclaim_ns,
					(*part)->ns[ACTIVITY_RUNNING]);
		assert_waiting_is_split(&ledger);
		assert_int_equal(cells_in(&ledger, ACTIVITY_RUNNING, true), taken_ns);
		assert_true(cells_in(&ledger, ACTIVITY_RUNNING, false) <=
			    summary.ns[ACTIVITY_RUNNING] - taken_ns);
		for (int activity = ACTIVITY_DISK; activity <= ACTIVITY_STOPPED; activity++)
			assert_int_equal(cells_in(&ledger, activity, true), summary.ns[activity]);
		/* A made-up thread is idle only in polls. */
		lost_ns = lifetime_ns(summary.ns) - summary.ns[ACTIVITY_POLL] -
			  summary.ns[ACTIVITY_RUNNING] + taken_ns;
		foreach (cost, &ledger.costs)
			costs_ns +=
				cost->kind == FINDING_CPU_BOUND ? 0 : cost->measures[MEASURE_ALL];
		assert_int_equal(costs_ns, lost_ns);
		ledger_release(&ledger);
	}
}

/* Samples and long blocks can exceed the counters, and may begin before the interval. */
static void exaggerate(struct thread_times *times, uint64_t *seed)
{
	add_cause(&times->blame, NEIGHBOUR, next_random(seed) % SPAN_NS);
	add_stall(times, OTHER_NEIGHBOUR, span_ending_at(START_NS + MS, 6 * SPAN_NS));
	foreach (total, &times->chains)
		total->ns *= 3;
	times->open_block.activity = next_random(seed) % 2 ? ACTIVITY_LOCK : ACTIVITY_STOPPED;
	times->open_block.object = OBJECT_MUTEX;
	times->open_block.ns = 6 * SPAN_NS;
	times->open_ns *= 5;
}

TEST(findings_never_cost_more_than_the_threads_lived)
{
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t by_role[REMARK + 1] = { 0 };

		add_random_threads(&seed);
		exaggerate(interval->threads.items[0], &seed);
		judge();
		foreach (finding, &findings) {
			by_role[kinds[finding->kind].role] += finding->ns;
			if (finding->kind == FINDING_PINNED)
				assert_true(finding > findings.items &&
					    finding->ns <= finding[-1].ns);
		}
		assert_true(by_role[OF_SCHEDULER] + by_role[OF_OWN_WORK] <=
			    summary_wanted_ns(&summary));
		assert_true(by_role[OF_SCHEDULER] + by_role[OF_OWN_WORK] + by_role[OF_BLOCKS] <=
			    lifetime_ns(summary.ns));
		assert_int_equal(
			!findings.count,
			!strcmp(findings_verdict(findings.items, &summary), "fine") ||
				!strcmp(findings_verdict(findings.items, &summary), "no-waits"));
	}
}

enum {
	WAYS_TO_LOSE = ARRAY_SIZE(all_causes) + 5
};

/* Every wait and block is of 2 ms, so that none is a finding by itself. */
static void lose(struct thread_times *times, size_t way, uint64_t ns)
{
	uint64_t count = howmany(ns, 2 * MS);

	if (way < ARRAY_SIZE(all_causes)) {
		waits(times, all_causes[way], count, 2 * MS);
		return;
	}
	way -= ARRAY_SIZE(all_causes);
	if (way < 3)
		spend(times, ACTIVITY_DISK + way, ns);
	else
		blocked_by(times, (struct link){ .who = identity("holder", way, way) }, count,
			   2 * MS);
	times->ns[PART_SLOW_DISK] = times->ns[ACTIVITY_DISK];
}

/* A quarter of the interval is a finding for any one way of losing it. So must any mixture be. */
TEST(no_mixture_of_losses_above_the_gate_is_an_all_clear)
{
	uint64_t seed = 3;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t parts = 1 + next_random(&seed) % 12, lost_ns = SPAN_NS / 4;
		struct thread_times *times;

		start_again();
		times = thread(next_random(&seed) % (7000 * MS));
		for (uint64_t part = 0; part < parts; part++)
			lose(times, next_random(&seed) % WAYS_TO_LOSE, lost_ns / parts);
		judge();
		assert_true(findings.count > 0);
		assert_int_not_equal(findings.items[0].kind, FINDING_CPU_BOUND);
	}
}

TEST(what_is_chosen_explains_most_of_the_loss)
{
	uint64_t seed = 4;

	for (int round = 0; round < ROUNDS; round++) {
		double total = 0, explained = 0;
		struct ledger ledger;
		bool chosen[64];

		add_random_threads(&seed);
		sum_up();
		assert_int_equal(ledger_build(&ledger, &summary), 0);
		assert_true(ledger.costs.count <= ARRAY_SIZE(chosen));
		assert_int_equal(choose_costs(&ledger, chosen), 0);
		for (size_t i = 0; i < ledger.costs.count; i++) {
			double load = i == FINDING_CPU_BOUND
					      ? 0
					      : cost_load(&ledger.costs.items[i], &summary);

			total += load;
			explained += chosen[i] ? load : 0;
		}
		assert_true(total < 1 ? explained == 0 : explained > total / 2);
		ledger_release(&ledger);
	}
}

/* Without its stored text, so that the sentence can only come from the fields. */
static char *sentence_read_back(const struct finding *finding)
{
	char *line = NULL, *text;
	size_t size;
	FILE *out = open_memstream(&line, &size);
	struct json json = json_begin_line(out, "finding", 1);

	assert_int_equal(finding_json(&json, finding), 0);
	json_end_line(&json);
	fclose(out);
	strstr(line, "\"text\"")[1] = 'n';
	text = finding_line_text((struct field){ line, size - 1 }, 2, IN_UTC);
	free(line);
	return text;
}

TEST(a_stored_finding_gives_the_same_sentence)
{
	unsigned int seen = 0;
	uint64_t seed = 5;

	for (int round = 0; round < ROUNDS; round++) {
		add_random_threads(&seed);
		random_service(&summary.service, &seed);
		interval->caveats = next_random(&seed) % 4;
		strcpy(((struct thread_times *)interval->threads.items[0])->who.comm,
		       "a\"\\\n\xff\xc3\xa9");
		judge();
		foreach (finding, &findings) {
			char *live = finding_text(finding, IN_UTC),
			     *read = sentence_read_back(finding);

			assert_string_equal(read, live);
			seen |= 1U << finding->kind;
			free(live);
			free(read);
		}
	}
	assert_int_equal(seen | 1U << FINDING_NO_MATCH, (1U << FINDING_KINDS) - 1);
}

static void assert_reads_as(const char *stored, unsigned int version, const char *expected)
{
	char *text = finding_line_text((struct field){ stored, strlen(stored) }, version, IN_UTC);

	assert_string_equal(text, expected);
	free(text);
}

TEST(a_released_stall_gets_its_time_in_the_reader_s_zone)
{
	assert_reads_as(
		"{\"kind\":\"stall\",\"time\":\"2026-12-31T09:57:08.148Z\",\"text\":"
		"\"It waited 1s for a CPU, until 18:57:08.148. Who had the CPU was not seen.\"}",
		1, "It waited 1s for a CPU, until 09:57:08.148 UTC. Who had the CPU was not seen.");
}

TEST(a_later_wakelat_s_words_keep_its_sentence)
{
	assert_reads_as("{\"kind\":\"gremlins\",\"text\":\"Gremlins.\"}", 2, "Gremlins.");
	assert_reads_as("{\"kind\":\"starved\",\"cause\":\"gremlins\",\"text\":\"Starved.\"}", 2,
			"Starved.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(cells_add_up_to_the_lost_time_and_never_overlap),
		CASE(findings_never_cost_more_than_the_threads_lived),
		CASE(no_mixture_of_losses_above_the_gate_is_an_all_clear),
		CASE(what_is_chosen_explains_most_of_the_loss),
		CASE(a_stored_finding_gives_the_same_sentence),
		CASE(a_released_stall_gets_its_time_in_the_reader_s_zone),
		CASE(a_later_wakelat_s_words_keep_its_sentence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
