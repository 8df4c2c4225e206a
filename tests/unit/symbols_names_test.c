/* The pure parts of naming: near misses, C++ names, kallsyms and maps. */
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/array.h"
#include "symbols/frames.h"
#include "symbols/demangle.h"
#include "symbols/kernel.h"
#include "symbols/maps.h"
#include "base/nearest.h"
#include "unit/unit.h"

static const char *suggest(const char *wrong, char phrase[NEAREST_PHRASE_SIZE])
{
	static const char *const names[] = {
		"malloc_trim", "valloc", "calloc", "malloc", "free",
		"malloc",      "times",	 "time",   "a",	     "ti\033e"
	};
	struct nearest nearest;

	nearest_init(&nearest, wrong);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		nearest_offer(&nearest, names[i]);
	return nearest_phrase(&nearest, phrase);
}

TEST(suggests_the_nearest_first)
{
	char phrase[NEAREST_PHRASE_SIZE];

	assert_string_equal(suggest("mallco", phrase), "; did you mean malloc, calloc or valloc?");
	assert_string_equal(suggest("FREE", phrase), "; did you mean free?");
	assert_string_equal(suggest("trim", phrase), "; did you mean malloc_trim?");
	assert_string_equal(suggest("tixe", phrase), "; did you mean ti?e or time?");
	assert_string_equal(suggest("pthread_create", phrase), "");
	assert_string_equal(suggest("b", phrase), "");
	assert_string_equal(suggest("", phrase), "");
}

TEST(distance_is_symmetric_and_bounded_by_the_edits_made)
{
	uint64_t seed = 1;

	assert_int_equal(nearest_distance("kitten", "sitting"), 3);
	assert_int_equal(nearest_distance("ab", "ba"), 1);
	assert_int_equal(nearest_distance("", "abc"), 3);
	for (int round = 0; round < 500; round++) {
		char a[] = "sched_process_exit";
		char b[] = "sched_process_exit";
		unsigned int edits = next_random(&seed) % 5;

		for (unsigned int i = 0; i < edits; i++)
			b[next_random(&seed) % strlen(b)] = 'z';
		assert_in_range(nearest_distance(a, b), edits > 0, edits);
		assert_int_equal(nearest_distance(a, b), nearest_distance(b, a));
	}
}

TEST(matches_functions_as_people_name_them)
{
	static const struct {
		const char *symbol;
		const char *wanted;
		bool matches;
	} cases[] = {
		{ "time", "time", true },
		{ "times", "time", false },
		{ "parse.constprop.0", "parse", true },
		{ "parse.isra.0.cold", "parse", false },
		{ "parse.part.0", "parse", false },
		{ "parse.part.0", "parse.part.0", true },
		{ "_ZN4shop4Cart3addEi", "shop::Cart::add", true },
		{ "_ZN4shop4Cart3addEi", "shop::Cart::add(int)", true },
		{ "_ZN4shop4Cart3addEi", "shop::Cart::add(double)", false },
		{ "_ZN4shop4Cart3addEi", "shop::Cart", false },
		{ "_ZN4shop4Cart3addEi.cold", "shop::Cart::add", false },
		{ "_ZN4shop4Cart3addEi.isra.0", "shop::Cart::add(int)", true },
		{ "_Z5twiceIiET_S0_", "twice", true },
		{ "_ZN3BoxIiE3getEv", "Box", false },
		{ "_Z4nameB5cxx11v", "name", true },
		{ "_Znwm", "operator new", true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (demangle_matches(cases[i].symbol, cases[i].wanted) != cases[i].matches)
			fail_msg("%s against %s", cases[i].symbol, cases[i].wanted);
	}
}

TEST(a_name_that_unfolds_without_end_stays_mangled)
{
	char name[600] = "_Z1f1AIiiE";
	char buffer[DEMANGLED_SIZE];

	/* Each parameter is a pair of the one before it. */
	for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++) {
		sprintf(name + strlen(name), "S_IS%c_S%c_E", *id, *id);
		if (*id == '0')
			assert_string_equal(demangle(name, DEMANGLE_SIGNATURE, buffer),
					    "f(A<int, int>, A<A<int, int>, A<int, int> >)");
	}
	assert_ptr_equal(demangle(name, DEMANGLE_SIGNATURE, buffer), name);
}

TEST(frames_read_as_module_function_offset)
{
	char text[FRAME_TEXT_SIZE];
	struct named_frame frame = { .module = "shop", .function = "_Z3payi", .offset = 0x1c };

	assert_string_equal(frame_text(&frame, text), "shop`pay(int)+0x1c");
	frame.function = NULL;
	assert_string_equal(frame_text(&frame, text), "shop`0x1c");
	frame.module = NULL;
	assert_string_equal(frame_text(&frame, text), "[unknown]`0x1c");
}

static struct kernel_symbols *read_kallsyms(char *text)
{
	FILE *stream = fmemopen(text, strlen(text), "r");
	struct kernel_symbols *symbols;

	assert_int_equal(kernel_symbols_read(stream, &symbols), 0);
	fclose(stream);
	return symbols;
}

TEST(names_kernel_addresses)
{
	char text[] = "0000000000001000 A cpu_debug_store\n"
		      "ffffffff81000000 T _stext\n"
		      "ffffffff81000000 T _text\n"
		      "ffffffff81000100 t __pfx_vfs_read\n"
		      "ffffffff81000110 T vfs_read\n"
		      "nonsense\n"
		      "ffffffff81000400 D jiffies\n"
		      "ffffffffc0001080 t ext4_sync\t[ext4]\n"
		      "ffffffffc0001000 t ext4_open\t[ext4]\n";
	struct kernel_symbols *symbols = read_kallsyms(text);
	struct kernel_symbol symbol;
	struct nearest nearest;

	assert_false(kernel_symbols_hidden(symbols));
	assert_true(kernel_symbols_find(symbols, 0xffffffff810003ff, &symbol));
	assert_string_equal(symbol.name, "vfs_read");
	assert_null(symbol.module);
	assert_int_equal(symbol.offset, 0x2ef);
	assert_int_equal(symbol.size, 0x2f0);
	assert_true(kernel_symbols_find(symbols, 0xffffffff81000000, &symbol));
	assert_string_equal(symbol.name, "_stext");
	assert_true(kernel_symbols_find(symbols, 0xffffffffc0001004, &symbol));
	assert_string_equal(symbol.name, "ext4_open");
	assert_string_equal(symbol.module, "ext4");
	assert_int_equal(symbol.size, 0x80);
	assert_false(kernel_symbols_find(symbols, 0x1000, &symbol));
	assert_false(kernel_symbols_find(symbols, 0xffffffffa0000000, &symbol));
	assert_false(kernel_symbols_find(symbols, UINT64_MAX, &symbol));

	assert_int_equal(kernel_symbols_count_functions(symbols, "vfs_read", NULL), 1);
	assert_int_equal(kernel_symbols_count_functions(symbols, "jiffies", NULL), 0);
	assert_int_equal(kernel_symbols_count_functions(symbols, "vfs_rea", &nearest), 0);
	assert_int_equal(nearest.count, 1);
	assert_string_equal(nearest.names[0].text, "vfs_read");
	kernel_symbols_free(symbols);
}

TEST(hidden_addresses_name_nothing)
{
	char text[] = "0000000000000000 T _stext\n0000000000000000 T vfs_read\n";
	struct kernel_symbols *symbols = read_kallsyms(text);
	struct kernel_symbol symbol;

	assert_true(kernel_symbols_hidden(symbols));
	assert_false(kernel_symbols_find(symbols, 8, &symbol));
	assert_int_equal(kernel_symbols_count_functions(symbols, "vfs_read", NULL), 1);
	kernel_symbols_free(symbols);
}

TEST(reads_executable_regions)
{
	char library[] = "7f00-8f00 r-xp 00026000 103:02 1573      /opt/my lib.so (deleted)\n";
	char anonymous[] = "7f00-8f00 rwxp 00000000 00:00 0\n";
	char data[] = "7f00-8f00 rw-p 00026000 fe:00 1573 /lib/libc.so.6\n";
	char cut[] = "7f00-8f00 r-xp 00026000 fe";
	struct code_region region;

	assert_true(maps_parse_line(library, &region));
	assert_int_equal(region.start, 0x7f00);
	assert_int_equal(region.end, 0x8f00);
	assert_int_equal(region.offset, 0x26000);
	assert_int_equal(region.device, makedev(0x103, 2));
	assert_int_equal(region.inode, 1573);
	assert_string_equal(region.path, "/opt/my lib.so");
	assert_true(maps_parse_line(anonymous, &region));
	assert_string_equal(region.path, "");
	assert_false(maps_parse_line(data, &region));
	assert_false(maps_parse_line(cut, &region));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(suggests_the_nearest_first),
		cmocka_unit_test(distance_is_symmetric_and_bounded_by_the_edits_made),
		cmocka_unit_test(matches_functions_as_people_name_them),
		cmocka_unit_test(a_name_that_unfolds_without_end_stays_mangled),
		cmocka_unit_test(frames_read_as_module_function_offset),
		cmocka_unit_test(names_kernel_addresses),
		cmocka_unit_test(hidden_addresses_name_nothing),
		cmocka_unit_test(reads_executable_regions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
