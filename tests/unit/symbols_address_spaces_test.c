/* An address keeps the meaning that it had when it was seen. */
#include "symbols/address_spaces.h"
#include "unit/unit.h"

/* To `spaces` a module is only an identity. */
struct module {
	bool is_kept;
};

static struct module first, second;
static uint32_t living_pid;

static void map(struct address_spaces *spaces, uint32_t pid, uint64_t time_ns, uint64_t start,
		uint64_t end, struct module *module)
{
	const struct mapping mapping = {
		.start = start, .end = end, .module = module, .since_ns = time_ns
	};

	assert_int_equal(address_spaces_map(spaces, pid, &mapping), 0);
}

static struct module *at(const struct address_spaces *spaces, uint32_t pid, uint64_t time_ns,
			 uint64_t address)
{
	const struct mapping *mapping = address_spaces_find(spaces, pid, time_ns, address);

	return mapping ? mapping->module : NULL;
}

TEST(a_later_mapping_hides_an_earlier_one_only_from_then_on)
{
	struct address_spaces *spaces = address_spaces_new();

	map(spaces, 7, 10, 0x1000, 0x4000, &first);
	map(spaces, 7, 20, 0x1000, 0x2000, &second);
	map(spaces, 7, 30, 0x3000, 0x5000, NULL);
	assert_null(at(spaces, 7, 9, 0x1000));
	assert_ptr_equal(at(spaces, 7, 19, 0x1000), &first);
	assert_ptr_equal(at(spaces, 7, 20, 0x1fff), &second);
	assert_ptr_equal(at(spaces, 7, 40, 0x2000), &first);
	assert_ptr_equal(at(spaces, 7, 29, 0x3000), &first);
	assert_null(at(spaces, 7, 30, 0x3000));
	assert_null(at(spaces, 7 + 4096, 20, 0x1000));

	/* What is read from /proc afterwards does not displace what was seen to happen. */
	map(spaces, 7, 0, 0x1000, 0x2000, &first);
	assert_ptr_equal(at(spaces, 7, 40, 0x1000), &second);
	address_spaces_free(spaces);
}

TEST(fork_copies_and_exec_ends)
{
	struct address_spaces *spaces = address_spaces_new();

	map(spaces, 8, 1, 0x8000, 0x9000, &second); /* an earlier owner of the child's pid */
	assert_int_equal(address_spaces_exec(spaces, 7, 5), 0);
	map(spaces, 7, 10, 0x1000, 0x2000, &first);
	assert_int_equal(address_spaces_fork(spaces, 7, 8, 20), 0);
	assert_int_equal(address_spaces_exec(spaces, 8, 30), 0);
	assert_int_equal(address_spaces_fork(spaces, 1, 9, 30), 0);
	assert_ptr_equal(at(spaces, 8, 19, 0x8000), &second);
	assert_null(at(spaces, 8, 25, 0x8000));
	assert_ptr_equal(at(spaces, 8, 25, 0x1000), &first);
	assert_null(at(spaces, 8, 30, 0x1000));
	assert_ptr_equal(at(spaces, 7, 30, 0x1000), &first);
	assert_true(address_spaces_is_complete(spaces, 8));
	assert_false(address_spaces_is_complete(spaces, 9));
	address_spaces_invalidate(spaces);
	assert_false(address_spaces_is_complete(spaces, 8));
	address_spaces_free(spaces);
}

static bool is_alive(uint32_t pid)
{
	return pid == living_pid;
}

static void keep(struct module *module)
{
	module->is_kept = true;
}

static void sweep(struct address_spaces *spaces, uint64_t now_ns, uint64_t forget_before_ns)
{
	first.is_kept = second.is_kept = false;
	address_spaces_sweep(
		spaces, &(struct address_spaces_sweep){ now_ns, forget_before_ns, is_alive, keep });
}

TEST(a_dead_process_is_remembered_for_a_while_and_then_freed)
{
	struct address_spaces *spaces = address_spaces_new();

	living_pid = 7;
	map(spaces, 7, 10, 0x1000, 0x2000, &first);
	map(spaces, 8, 10, 0x1000, 0x2000, &second);
	sweep(spaces, 100, 50);
	assert_ptr_equal(at(spaces, 8, 60, 0x1000), &second);
	assert_true(second.is_kept);
	sweep(spaces, 200, 101);
	assert_null(at(spaces, 8, 60, 0x1000));
	assert_false(second.is_kept);
	assert_true(first.is_kept);
	address_spaces_free(spaces);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_later_mapping_hides_an_earlier_one_only_from_then_on),
		cmocka_unit_test(fork_copies_and_exec_ends),
		cmocka_unit_test(a_dead_process_is_remembered_for_a_while_and_then_freed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
