/* The caches of names, fed with cgroups that no machine has. */
#include <stdio.h>

#include "select_abi.h"
#include "sys/cgroup.h"
#include "sys/workloads.h"
#include "unit/unit.h"

#define FIRST_ID (UINT64_C(1) << 50)

TEST(churn_is_bounded_and_spares_the_cgroups_in_use)
{
	struct workloads *workloads = workloads_new("/nonexistent");
	struct cgroup_names *names = workloads_cgroups(workloads);
	const uint64_t end = FIRST_ID + 100000;
	unsigned int cached = 0;

	for (uint64_t id = FIRST_ID; id < end; id++) {
		char path[64];

		snprintf(path, sizeof(path), "/job-%u.service", (unsigned int)(id - FIRST_ID));
		cgroup_names_add(names, id, CGROUP_ROOT_ID, path, 0);
		assert_string_equal(workloads_find(workloads, id, "sh").name, path + 1);
		assert_string_equal(workloads_find(workloads, FIRST_ID, "sh").unit,
				    "job-0.service");
		workloads_trim(workloads);
	}
	for (uint64_t id = FIRST_ID; id < end; id++) {
		cached += cgroup_is_cached(names, id);
		assert_true(id < end - 4000 || cgroup_is_cached(names, id));
	}
	assert_in_range(cached, 4000, 30000);
	workloads_free(workloads);
}

TEST(ancestry_goes_by_ids_and_an_unknown_cgroup_by_its_number)
{
	struct workloads *workloads = workloads_new("/nonexistent");
	struct cgroup_names *names = workloads_cgroups(workloads);
	const uint64_t old = FIRST_ID, anew = FIRST_ID + 1, child = FIRST_ID + 2;

	cgroup_names_add(names, old, CGROUP_ROOT_ID, "/a", 0);
	cgroup_names_add(names, anew, CGROUP_ROOT_ID, "/a", 0);
	cgroup_names_add(names, child, anew, "/a/b", 0);
	assert_int_equal(cgroup_parent(names, child), anew);
	assert_int_equal(cgroup_parent(names, anew), CGROUP_ROOT_ID);
	assert_string_equal(cgroup_name(names, FIRST_ID + 3), "(cgroup 1125899906842627)");
	assert_string_equal(workloads_find(workloads, FIRST_ID + 3, "sh").name, "sh");
	workloads_free(workloads);
}

TEST(the_set_of_subtrees_holds_hundreds_and_finds_ids_behind_a_removed_one)
{
	for (uint64_t step = 1; step < 200; step++) {
		struct subtrees set = { .least_level = NO_LEVEL };
		unsigned int added = 0;

		for (uint64_t i = 1; i <= 500; i++)
			added += subtrees_add(&set, 5000 + i * step, 3);
		assert_int_equal(added, 500);
		for (size_t i = 0; i < SUBTREE_SLOTS; i += 2)
			if (set.slots[i])
				set.slots[i] = SUBTREE_REMOVED;
		for (size_t i = 1; i < SUBTREE_SLOTS; i += 2)
			assert_true(!set.slots[i] || subtrees_have(&set, set.slots[i]));
		assert_false(subtrees_have(&set, 5000));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(churn_is_bounded_and_spares_the_cgroups_in_use),
		cmocka_unit_test(ancestry_goes_by_ids_and_an_unknown_cgroup_by_its_number),
		cmocka_unit_test(
			the_set_of_subtrees_holds_hundreds_and_finds_ids_behind_a_removed_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
