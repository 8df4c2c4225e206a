/* The JSON scanner, and the typed lines on top of it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "lines/reader.h"
#include "unit/unit.h"

static struct field of(const char *text)
{
	return (struct field){ text, strlen(text) };
}

TEST(a_field_is_not_found_inside_another)
{
	struct field object = of("{\"a\":\"\\\",\\\"ns\\\":1\\\\\", "
				 "\"b\":{\"ns\":2,\"c\":[\"}\"]},\t\"n\\u0073\" : 3\t}");
	char copy[32];

	assert_int_equal(field_number(field_member(object, "ns")), 3);
	assert_string_equal(field_text(field_member(object, "a"), copy, sizeof(copy)),
			    "\",\"ns\":1\\");
	assert_null(field_member(object, "c").at);
}

TEST(a_whole_number_may_be_written_as_jq_does)
{
	static const char *const not_whole[] = {
		"-4", "1.5", "\"4\"", "null", "NaN", "1e20", "18446744073709551617", "",
	};
	uint64_t number;

	assert_int_equal(field_number(of("1e+17")), 100000000000000000);
	assert_int_equal(field_number(of("5.0")), 5);
	assert_int_equal(field_number(of("9007199254740993")), 9007199254740993);
	assert_int_equal(field_number(of("18446744073709551615")), UINT64_MAX);
	assert_true(field_real(of("-2.5E-1")) == -0.25);
	assert_true(isnan(field_real(of("null"))));
	for (size_t i = 0; i < ARRAY_SIZE(not_whole); i++)
		assert_false(field_is_whole(of(not_whole[i]), &number));
}

TEST(escapes_are_undone_and_a_cut_keeps_whole_ones)
{
	struct field name = of("\"\\u00e9\\u20ac\\ud83d\\ude00\\ud83d\\/\\t\\u0000\\\\x1b\"");
	char text[64];

	assert_string_equal(field_text(name, text, sizeof(text)),
			    "\u00e9\u20ac\U0001f600\ufffd/\t\\x00\\x1b");
	assert_string_equal(field_bytes(name, text, sizeof(text)),
			    "\u00e9\u20ac\U0001f600\ufffd/\t\\x00\x1b");
	assert_string_equal(field_text(name, text, 5), "\u00e9");
	assert_string_equal(field_text(of("17"), text, sizeof(text)), "");
}

TEST(any_name_that_is_written_is_read_back)
{
	static const char awkward[] = "\\\\\\x5c0u\"/\n\xc3\xa9\xff";
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		char name[12] = "", text[256] = "", back[sizeof(name)];
		FILE *out = fmemopen(text, sizeof(text), "w");
		struct json json = json_begin_line(out, "wait", 1);
		struct error err;

		for (size_t i = 0; i < sizeof(name) - 1; i++)
			name[i] = (char)(round % 2 ? next_random(&seed)
						   : (uint8_t)awkward[next_random(&seed) %
								      strlen(awkward)]);
		json_string(&json, "comm", name);
		json_end_line(&json);
		fclose(out);
		assert_int_equal(field_check(of(text), &err), 0);
		assert_string_equal(field_bytes(field_member(of(text), "comm"), back, sizeof(back)),
				    name);
	}
}

TEST(text_is_whole_cut_or_invalid)
{
	static const char whole[] =
		"{\"a\":[1,-2.5e+3,true,null,NaN,-Infinity,{},[ ],], \"b\":\"\\u00e9}\"}";
	static const char *const invalid[] = {
		"{\"a\":1,,}",
		"{\"a\" 1}",
		"{a:1}",
		"{\"a\":[1 2]}",
		"{\"a\":tru}",
		"{\"a\":1.}",
		"{\"a\":1e}",
		"{\"a\":-}",
		"{\"a\":[1}]",
		"{\"a\":\"\\q\"}",
		"{\"a\":\"\x1b\"}",
		"{\"a\":\"\\u12\"}",
		"{\"a\":1}{}",
		"[]",
		"",
	};
	char deep[20000] = "{\"a\":";
	struct error err;

	assert_int_equal(field_check(of(whole), &err), 0);
	for (size_t length = 1; length < strlen(whole); length++)
		assert_int_equal(field_check((struct field){ whole, length }, &err), -ENODATA);
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		assert_int_equal(field_check(of(invalid[i]), &err), -EINVAL);
	memset(deep + 5, '[', 9000);
	memset(deep + 9005, ']', 9000);
	deep[18005] = '}';
	assert_int_equal(field_check(of(deep), &err), -EINVAL);
}

TEST(why_is_read_in_both_versions_and_a_later_one_is_refused)
{
	for (unsigned int version = 1; version <= 3; version++) {
		struct json_line line;
		struct error err;
		char text[128];

		snprintf(text, sizeof(text),
			 "{\"new\":{\"count\":1},\"count\":7,\"type\":\"why\",\"version\":%u}",
			 version);
		assert_int_equal(line_parse(of(text), &line, &err),
				 version < 3 ? 0 : -EPROTONOSUPPORT);
		assert_int_equal(line.type, LINE_WHY);
		assert_int_equal(line.why.count, version < 3 ? 7 : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_field_is_not_found_inside_another),
		cmocka_unit_test(a_whole_number_may_be_written_as_jq_does),
		cmocka_unit_test(escapes_are_undone_and_a_cut_keeps_whole_ones),
		cmocka_unit_test(any_name_that_is_written_is_read_back),
		cmocka_unit_test(text_is_whole_cut_or_invalid),
		cmocka_unit_test(why_is_read_in_both_versions_and_a_later_one_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
