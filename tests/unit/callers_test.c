/* The pure parts of `callers`: its argument, where a probe goes, and the sharing out of samples. */
#include <string.h>

#include "probe/uprobe.h"
#include "probe/uprobe_entry.h"
#include "cmd/callers/tally.h"
#include "probe/function_name.h"
#include "unit/unit.h"

TEST(splits_library_from_function)
{
	static const char *const cases[][3] = {
		{ "malloc", "", "malloc" },
		{ "libc:malloc", "libc", "malloc" },
		{ "shop::Cart::add", "", "shop::Cart::add" },
		{ "./a:b.so:shop::add(std::string)", "./a:b.so", "shop::add(std::string)" },
		{ "app:name[abi:cxx11]()", "app", "name[abi:cxx11]()" },
	};
	static const char *const wrong[] = {
		"", ":", "libc:", ":malloc", "kprobe:vfs_read", "uprobe:libc:malloc"
	};
	struct function_name target;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(function_name_parse(cases[i][0], &target, &err), 0);
		assert_string_equal(target.library, cases[i][1]);
		assert_string_equal(target.function, cases[i][2]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(function_name_parse(wrong[i], &target, &err), -EINVAL);
}

#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

TEST(a_probe_never_lands_on_a_vector_instruction)
{
	static const struct {
		const uint8_t *code;
		size_t size;
		size_t skip;
		bool is_emulated;
	} cases[] = {
		{ CODE("\x41\x54\x55"), 0, true },		    /* push %r12 */
		{ CODE("\x48\x89\xf8\xc3"), 0, false },		    /* mov %rdi,%rax */
		{ CODE("\xf3\x0f\x1e\xfa\x55"), 4, true },	    /* endbr64; push %rbp */
		{ CODE("\xf3\x0f\x1e\xfa\x48\xff\xcf"), 0, false }, /* endbr64; dec %rdi */
		{ CODE("\x62\xe2\x7d\x28\x7a\xc6\xc3"), 6, false }, /* vpbroadcastb %esi,%ymm16 */
		{ CODE("\xc5\xf9\x6e\xc6\xc5\xf8\x77\x53"), 7, true }, /* vmovd; vzeroupper; push */
		{ CODE("\xc5\xfe\x6f\x4c\x16\xe0\xc3"), 6,
		  false }, /* vmovdqu -32(%rsi,%rdx),%ymm1 */
		{ CODE("\xc5\xfb\x10\x05\1\0\0\0\xc3"), 8, false }, /* vmovsd 1(%rip),%xmm0 */
		{ CODE("\xc4\xe3\x79\x0b\xc0\x09\xc3"), 6,
		  false }, /* vroundsd $9,%xmm0,%xmm0,%xmm0 */
	};
	struct entry entry;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(entry_choose(cases[i].code, cases[i].size, &entry));
		assert_int_equal(entry.skip, cases[i].skip);
		assert_int_equal(entry.is_emulated, cases[i].is_emulated);
	}
	/* vpxor, then a loop: a probe there would count its turns. */
	assert_false(entry_choose(CODE("\xc5\xf9\xef\xc0\x48\xff\xcf\x75\xfb\xc3"), &entry));
	assert_false(
		entry_choose(CODE("\xc5\xf9\xef\xc0\x48\xff\xcf\x0f\x85\xf7\xff\xff\xff"), &entry));
	assert_false(entry_choose(CODE("\x62\xe2"), &entry));
}

TEST(knows_the_kernels_whose_return_probes_trip_seccomp)
{
	assert_false(uprobe_return_is_risky("6.1.0-40-amd64"));
	assert_false(uprobe_return_is_risky("6.8.0-51-generic"));
	assert_true(uprobe_return_is_risky("6.11.0-9-generic"));
	assert_true(uprobe_return_is_risky("6.12.9"));
	assert_false(uprobe_return_is_risky("6.12.43+deb12-cloud-amd64"));
	assert_true(uprobe_return_is_risky("6.13.2"));
	assert_false(uprobe_return_is_risky("6.13.3"));
	assert_false(uprobe_return_is_risky("7.0.0"));
}

static struct backtrace backtrace(const char *frame)
{
	return (struct backtrace){ frame, strlen(frame) + 1 };
}

static void assert_row(const struct tally *tally, size_t i, const char *frame, uint64_t calls)
{
	assert_true(i < tally->rows.count);
	assert_string_equal(tally->rows.items[i].backtrace.frames, frame);
	assert_int_equal(tally->rows.items[i].calls, calls);
}

/* What ran while every stack was taken must not be scaled up with what ran later. */
TEST(untaken_calls_go_to_the_stacks_that_stood_for_them)
{
	struct tally_site sites[3] = { 0 };
	struct tally tally = { 0 };

	for (int i = 0; i < 50; i++)
		assert_int_equal(tally_add_stack(&tally, &sites[0], backtrace("start-up"), 1), 0);
	for (int i = 0; i < 4; i++)
		assert_int_equal(
			tally_add_stack(&tally, &sites[0], backtrace(i ? "store" : "fetch"), 256),
			0);
	assert_int_equal(tally_close_site(&tally, &sites[0], 996, backtrace("unused")), 0);
	assert_int_equal(tally_close_site(&tally, &sites[1], 7, backtrace("fetch")), 0);
	assert_int_equal(tally_close_site(&tally, &sites[2], 0, backtrace("silent")), 0);
	tally_sort(&tally);
	assert_int_equal(tally.rows.count, 3);
	assert_row(&tally, 0, "store", 750);
	assert_row(&tally, 1, "fetch", 257);
	assert_row(&tally, 2, "start-up", 50);
	tally_release(&tally);
}

TEST(shares_add_up_exactly)
{
	uint64_t seed = 5;

	for (int round = 0; round < 300; round++) {
		uint64_t untaken = next_random(&seed) >> (8 + round % 56);
		uint64_t taken = next_random(&seed) % 40;
		struct tally_site site = { 0 };
		struct tally tally = { 0 };
		uint64_t sum = 0;

		for (uint64_t i = 0; i < taken; i++) {
			char name[] = { (char)('a' + next_random(&seed) % 7), 0 };
			uint64_t weight = UINT64_C(1) << next_random(&seed) % (1 + round % 24);

			assert_int_equal(tally_add_stack(&tally, &site, backtrace(name), weight),
					 0);
		}
		assert_int_equal(tally_close_site(&tally, &site, untaken, backtrace("cut")), 0);
		tally_sort(&tally);
		foreach (row, &tally.rows)
			sum += row->calls;
		assert_int_equal(sum, taken + untaken);
		tally_release(&tally);
	}
}

TEST(the_number_of_stacks_is_bounded)
{
	struct tally_site site = { 0 };
	struct tally tally = { 0 };

	for (uint32_t i = 0; i <= TALLY_MOST_STACKS; i++) {
		struct backtrace numbered = { (const char *)&i, sizeof(i) };

		assert_int_equal(tally_add_stack(&tally, &site, numbered, 1),
				 i < TALLY_MOST_STACKS ? 0 : -ENOSPC);
	}
	assert_int_equal(tally_close_site(&tally, &site, 1, backtrace("cut")), 0);
	assert_int_equal(tally.rows.count, TALLY_MOST_STACKS);
	tally_release(&tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(splits_library_from_function),
		cmocka_unit_test(a_probe_never_lands_on_a_vector_instruction),
		cmocka_unit_test(knows_the_kernels_whose_return_probes_trip_seccomp),
		cmocka_unit_test(untaken_calls_go_to_the_stacks_that_stood_for_them),
		cmocka_unit_test(shares_add_up_exactly),
		cmocka_unit_test(the_number_of_stacks_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
