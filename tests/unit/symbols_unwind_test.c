/* Unwinding where there are no rules. The system tests cover the rules of real programs. */
#include <string.h>

#include "symbols/unwind.h"
#include "unit/unit.h"

#define BASE 0x7000
#define WORDS 1024
#if defined(__x86_64__)
#define FRAME_POINTER 4
#else
#define FRAME_POINTER 29
#endif

static Dwarf_Frame *no_rules(uint64_t address __attribute__((unused)),
			     void *context __attribute__((unused)))
{
	return NULL;
}

static void walk(const uint64_t *stack, struct unwound *out)
{
	struct stack_head head = { .user_base = BASE, .user_size = WORDS * sizeof(*stack) };

	head.registers[STACK_PC] = 0x100;
	head.registers[STACK_SP] = BASE;
	head.registers[FRAME_POINTER] = BASE;
	unwind(&(struct unwind_input){ .head = &head,
				       .copy = (const uint8_t *)stack,
				       .rules_at = no_rules },
	       out);
}

TEST(follows_frame_pointers_to_the_end_of_the_copy)
{
	uint64_t stack[WORDS] = { BASE + 32, 0x200, 0, 0, BASE + 8 * WORDS - 8, 0x300 };
	struct unwound unwound;

	walk(stack, &unwound);
	assert_int_equal(unwound.depth, 3);
	assert_false(unwound.frames[0].is_return);
	assert_int_equal(unwound.frames[1].address, 0x200);
	assert_int_equal(unwound.frames[2].address, 0x300);
	assert_true(unwound.frames[2].is_return);
	assert_false(unwound.is_whole);
}

TEST(a_loop_or_a_long_chain_is_cut)
{
	uint64_t stack[WORDS] = { BASE + 16, 0x200, BASE, 0x300 };
	struct unwound unwound;

	walk(stack, &unwound);
	assert_int_equal(unwound.depth, 3);
	for (int i = 0; i < WORDS; i++)
		stack[i] = i % 2 ? 0x200 : BASE + 8 * (i + 2);
	walk(stack, &unwound);
	assert_int_equal(unwound.depth, UNWIND_DEPTH);
	assert_false(unwound.is_whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(follows_frame_pointers_to_the_end_of_the_copy),
		cmocka_unit_test(a_loop_or_a_long_chain_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
