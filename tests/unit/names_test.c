/* Hostile names in text and JSON, and the globs that select them. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/glob.h"
#include "base/json.h"
#include "lines/fields.h"
#include "unit/unit.h"

TEST(only_printable_utf8_is_left_as_it_is)
{
	static const struct {
		const char *name, *text;
	} cases[] = {
		{ "plain \"name\"", "plain \"name\"" },
		{ "\xc3\xa9\xe2\x82\xac\xf0\x9f\x99\x82", "\xc3\xa9\xe2\x82\xac\xf0\x9f\x99\x82" },
		{ "\\\n\x1b\x7f", "\\x5c\\x0a\\x1b\\x7f" },
		{ "cut\xe2\x82", "cut\\xe2\\x82" },
		{ "\xc2\x9b", "\\xc2\\x9b" },	       /* a terminal's CSI */
		{ "\xe2\x80\xae", "\\xe2\\x80\\xae" }, /* NOLINT(misc-misleading-bidirectional) */
		{ "\xc0\xaf", "\\xc0\\xaf" },	       /* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past U+10FFFF */
	};
	char text[128];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(text_escape(text, sizeof(text), cases[i].name, WHOLE_STRING),
				    cases[i].text);
	assert_string_equal(text_escape(text, 5, "ab\n", WHOLE_STRING), "ab");
	assert_string_equal(text_escape(text, sizeof(text), "a\xc3\xa9", 2), "a\\xc3");
}

static void random_text(char *text, size_t length, const char *alphabet, uint64_t *seed)
{
	for (size_t i = 0; i < length; i++)
		text[i] = alphabet[next_random(seed) % strlen(alphabet)];
	text[length] = '\0';
}

TEST(names_are_measured_padded_and_cut_by_terminal_columns)
{
	static const struct {
		const char *name;
		int columns;
		const char *in_six;
	} cases[] = {
		{ "", 0, "      " },
		{ "worker", 6, "worker" },
		{ "workers", 7, "worke+" },
		{ "\u6570\u636e\u5e93", 6, "\u6570\u636e\u5e93" },
		{ "\u6570\u636e\u5e93x", 7, "\u6570\u636e+ " },
		{ "\U0001f642ok", 4, "\U0001f642ok  " },
		{ "cafe\u0301", 4, "cafe\u0301  " },
		{ "abcde\u0301fg", 7, "abcde\u0301+" },
		{ "ab\ncd", 8, "ab+   " },
	};
	char text[FITTED_SIZE(6)];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(text_columns(cases[i].name, WHOLE_STRING), cases[i].columns);
		assert_string_equal(text_fit(text, sizeof(text), cases[i].name, WHOLE_STRING, 6),
				    cases[i].in_six);
	}
}

TEST(any_bytes_fit_their_columns_exactly)
{
	uint64_t seed = 4;

	for (int i = 0; i < 5000; i++) {
		int columns = i % 7, backslashes = 0;
		char name[64], text[FITTED_SIZE(6)];

		random_text(name, i % sizeof(name), i % 2 ? "\xcc\x81" : "a\n\x81\xcc\xe6", &seed);
		text_fit(text, FITTED_SIZE(columns), name, WHOLE_STRING, columns);
		/* Measuring escapes each backslash once more. */
		for (const char *at = text; *at; at++)
			backslashes += *at == '\\';
		assert_int_equal(text_columns(text, WHOLE_STRING) - 3 * backslashes, columns);
	}
}

TEST(json_holds_the_escaped_name_and_it_selects_the_same_thread)
{
	uint64_t seed = 2;

	for (int i = 0; i < 5000; i++) {
		char name[COMM_SIZE] = "", text[ESCAPED_SIZE(COMM_SIZE)], *line;
		char stored[sizeof(text)];
		struct name_glob glob;
		struct error err;
		size_t size;
		FILE *out = open_memstream(&line, &size);
		struct json json = json_begin_line(out, "test", 1);

		random_text(name, 1 + i % 15, "ax0\"\\\n\x1b\x80\xa9\xc3\xe2\xf0\xff", &seed);
		json_name(&json, "name", name, sizeof(name));
		json_end_line(&json);
		fclose(out);
		assert_int_equal(field_check((struct field){ line, size }, &err), 0);
		field_text(field_member((struct field){ line, size }, "name"), stored,
			   sizeof(stored));
		text_escape(text, sizeof(text), name, sizeof(name));
		assert_string_equal(stored, text);
		assert_int_equal(name_glob_compile(text, &glob, &err), 0);
		assert_true(name_glob_matches(&glob, name));
		free(line);
	}
}

TEST(globs_agree_with_fnmatch)
{
	static const char *const pieces[] = { "a",    "b",    "c",     "*",    "*",  "?",
					      "[ab]", "[!a]", "[a-b]", "[]a]", "\\*" };
	uint64_t seed = 3, matches = 0, spared = 0;

	for (int i = 0; i < 20000; i++) {
		char pattern[64] = "", name[COMM_SIZE] = "", *end = pattern;
		struct name_glob glob;
		struct error err;

		for (uint64_t left = next_random(&seed) % 6; left; left--)
			end = stpcpy(end, pieces[next_random(&seed) % ARRAY_SIZE(pieces)]);
		random_text(name, next_random(&seed) % (i % 2 ? 5 : COMM_SIZE), "aabc*]", &seed);
		assert_int_equal(name_glob_compile(pattern, &glob, &err), 0);
		assert_int_equal(name_glob_matches(&glob, name), !fnmatch(pattern, name, 0));
		matches += name_glob_matches(&glob, name);
		if (!name_glob_may_start(&glob, name[0])) {
			assert_int_equal(fnmatch(pattern, name, 0), FNM_NOMATCH);
			spared++;
		}
	}
	assert_true(matches > 1000);
	assert_true(spared > 1000);
}

TEST(globs_that_cannot_match_are_refused)
{
	struct name_glob glob;
	struct error err;

	assert_int_equal(name_glob_compile("*123456789012345*", &glob, &err), 0);
	assert_true(name_glob_matches(&glob, "123456789012345"));
	assert_int_equal(name_glob_compile("1234567890123456", &glob, &err), -EINVAL);
	assert_int_equal(name_glob_compile("[abc", &glob, &err), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_printable_utf8_is_left_as_it_is),
		cmocka_unit_test(names_are_measured_padded_and_cut_by_terminal_columns),
		cmocka_unit_test(any_bytes_fit_their_columns_exactly),
		cmocka_unit_test(json_holds_the_escaped_name_and_it_selects_the_same_thread),
		cmocka_unit_test(globs_agree_with_fnmatch),
		cmocka_unit_test(globs_that_cannot_match_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
