/* Where the fields of a probe that `perf probe` made are found. */
#include "unit/trigger_fixture.h"
#include "unit/unit.h"

static const char *const probe_fields[] = {
	FIXTURE_FIELD("unsigned long __probe_ip", 8, 8, 0),
	FIXTURE_FIELD("s32 deep", 16, 4, 1),
	FIXTURE_FIELD("__data_loc char[] name", 20, 4, 1),
	FIXTURE_FIELD("u32 flag", 24, 4, 0),
	FIXTURE_FIELD("u64 global", 28, 8, 0),
	FIXTURE_FIELD("u64 third", 36, 8, 0),
	NULL,
};

TEST(fetch_arguments_become_registers_and_hops)
{
	const struct field *deep, *name, *flag;
	struct event *event;
	struct error err;

	assert_int_equal(fixture_event("probe", "f", probe_fields, &event, &err), 0);
	assert_false(event_apply_probe(event, "p:probe/f_1 f\n", false));
	assert_true(
		event_apply_probe(event,
				  "p:probe/g g\np:probe/f _text+16 deep=-8(+u0x10($arg2)):s32 "
				  "name=+0($arg2):ustring flag=+4(%sp):b3@5/32 global=@jiffies:u64 "
				  "third=$stack3\n",
				  false));
	assert_int_equal(event->kind, EVENT_TRACEFS_PROBE);
	deep = event_field(event, "deep");
	name = event_field(event, "name");
	flag = event_field(event, "flag");
	assert_int_equal(deep->fetch.hop_count, 2);
	assert_true(deep->fetch.hops[0].offset == 16 && deep->fetch.hops[0].space == HIST_USER);
	assert_true(deep->fetch.hops[1].offset == -8 && deep->fetch.hops[1].space == HIST_EITHER);
	assert_true(deep->type.is_signed && deep->type.size == 4);
	assert_true(name->type.kind == VALUE_STRING && name->fetch.hops[0].space == HIST_USER);
	assert_int_equal(name->offset, deep->offset);
	assert_true(flag->fetch.bits == 3 && flag->fetch.shift == 5);
	assert_int_equal(event_field(event, "third")->fetch.hops[0].offset, 24);
	assert_int_equal(event_field(event, "third")->offset, flag->offset);
	assert_int_equal(event_field(event, "global")->origin, FIELD_UNREADABLE);
	assert_int_equal(event_field(event, "__probe_ip")->origin, FIELD_FETCH);
	event_free(event);
}

static enum field_origin origin_in(const char *definitions, const char *name)
{
	enum field_origin origin;
	struct event *event;
	struct error err;

	assert_int_equal(fixture_event("probe", "f", probe_fields, &event, &err), 0);
	assert_true(event_apply_probe(event, definitions, false));
	origin = event_field(event, name)->origin;
	event_free(event);
	return origin;
}

TEST(an_argument_cannot_be_read_at_the_return)
{
	const char *definition = "r4:probe/f f deep=+0($arg1):s32 third=$retval\n";

	assert_int_equal(origin_in(definition, "deep"), FIELD_UNREADABLE);
	assert_int_equal(origin_in(definition, "third"), FIELD_FETCH);
}

TEST(a_field_that_two_places_read_differently_is_refused)
{
	const char *definitions = "p:probe/f a deep=$arg1:s32 third=$arg3\n"
				  "p:probe/f b deep=$arg2:s32 third=$arg3\n";

	assert_int_equal(origin_in(definitions, "deep"), FIELD_UNREADABLE);
	assert_int_equal(origin_in(definitions, "third"), FIELD_FETCH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fetch_arguments_become_registers_and_hops),
		cmocka_unit_test(an_argument_cannot_be_read_at_the_return),
		cmocka_unit_test(a_field_that_two_places_read_differently_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
