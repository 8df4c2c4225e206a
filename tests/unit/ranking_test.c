/* The order of a machine's workloads, and what each is told of the others. */
#include "explain/reports.h"
#include "unit/made_up_service.h"

static struct reports *reports;

static struct thread_times *program(const char *name, uint32_t pid, uint64_t running_ns)
{
	struct thread_times *times = thread(running_ns);

	times->who = identity(name, pid, 0);
	return times;
}

static void waits_behind(struct thread_times *times, const struct thread_times *other, uint64_t ns)
{
	spend(times, ACTIVITY_WAITING, ns);
	assert_int_equal(blame_add_holder(&times->blame, holder_key_of(&other->who, false), ns), 0);
}

static void serves(const struct thread_times *times, struct slice slice)
{
	add_requests(&interval_service(interval, &times->who, 0)->requests, 20, &slice, 1);
}

/* `expected` has the subjects in order, each followed by a space. */
static void assert_ranking(const char *expected)
{
	const struct reports_opts opts = { &made_up_names,
					   .keys = { .fields = { KEY_WORKLOAD }, .count = 1 } };
	char found[256] = "";

	reports_free(reports);
	assert_int_equal(reports_new(interval, &opts, &reports), 0);
	for (size_t i = 0; i < reports->count; i++)
		snprintf(found + strlen(found), sizeof(found) - strlen(found), "%s ",
			 reports->items[i]->subject);
	assert_string_equal(found, expected);
}

static void assert_told(size_t rank, const char *words)
{
	char *text = finding_text(reports->items[rank]->findings.items, IN_UTC);

	if (!strstr(text, words))
		fail_msg("'%s' is not in '%s'", words, text);
	free(text);
}

static int forget_reports(void **state)
{
	reports_free(reports);
	reports = NULL;
	return clean_up(state);
}

#undef CASE
#define CASE(name) cmocka_unit_test_setup_teardown(name, start, forget_reports)

static struct slice call_to(const struct thread_times *backend, uint64_t ns)
{
	return (struct slice){ .key.part = IN_BACKEND,
			       .ns = ns,
			       .longest = { 0, ns },
			       .chain = { 1, { { backend->who, .ns = ns } }, ns } };
}

TEST(a_cause_comes_before_the_workloads_that_wait_for_it)
{
	struct thread_times *web = program("web", 1, 0), *api = program("api", 2, 0),
			    *db = program("db", 3, 0), *other = program("other", 4, 0);

	serves(web, call_to(api, 300 * MS));
	serves(api, call_to(db, 200 * MS));
	serves(db, (struct slice){ .key.part = IN_DISK, .ns = 50 * MS });
	serves(other, (struct slice){ .key.part = IN_DISK, .ns = 100 * MS });
	assert_ranking("db api web other ");
}

TEST(a_backend_without_a_finding_is_not_put_first)
{
	struct thread_times *web = program("web", 1, 0), *db = program("db", 2, 0);

	serves(web, call_to(db, 300 * MS));
	assert_ranking("web db ");
}

TEST(a_hog_is_not_told_to_limit_its_victim)
{
	struct thread_times *hog = program("hog", 1, 6000 * MS),
			    *app = program("app", 2, 3000 * MS);

	waits_behind(hog, app, 3000 * MS);
	waits_behind(app, hog, 6000 * MS);
	assert_ranking("app hog ");
	assert_told(0, "Limit or move hog");
	assert_told(1, "It holds app up in turn");
}

TEST(a_service_is_the_victim_even_if_it_runs_more)
{
	struct thread_times *hog = program("hog", 1, 3000 * MS),
			    *app = program("app", 2, 6000 * MS);

	waits_behind(hog, app, 6000 * MS);
	waits_behind(app, hog, 3000 * MS);
	serves(app, (struct slice){ .key.part = IN_WORK, .ns = MS });
	assert_ranking("hog app ");
	assert_told(0, "It holds app up in turn");
	assert_told(1, "Limit or move hog");
}

TEST(a_program_in_an_idle_cgroup_is_not_told_to_raise_its_weight)
{
	struct thread_times *hog = program("hog", 1, 0), *app = program("app", 2, 100 * MS);

	waits_behind(app, hog, 6000 * MS);
	assert_ranking("app hog ");
	assert_told(0, "raise this program's CPU weight");
	app->is_in_idle_group = true;
	assert_ranking("app hog ");
	assert_told(0, "by cpu.idle or SCHED_IDLE, so no weight helps");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_cause_comes_before_the_workloads_that_wait_for_it),
		CASE(a_backend_without_a_finding_is_not_put_first),
		CASE(a_hog_is_not_told_to_limit_its_victim),
		CASE(a_service_is_the_victim_even_if_it_runs_more),
		CASE(a_program_in_an_idle_cgroup_is_not_told_to_raise_its_weight),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
