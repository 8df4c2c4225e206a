/* The names in a perf-PID.map, and which files are believed. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/jit.h"
#include "unit/unit.h"

static void feed(struct perf_map *map, const char *text)
{
	assert_int_equal(perf_map_feed(map, text, strlen(text)), 0);
}

static const char *name_at(struct perf_map *map, uint64_t address)
{
	struct perf_map_symbol symbol;

	return perf_map_find(map, address, &symbol) ? symbol.name : "";
}

TEST(reads_the_lines_of_the_jvm_and_of_node_and_skips_the_rest)
{
	struct perf_map *map = perf_map_new();
	struct perf_map_symbol symbol;

	feed(map, "0x0000000000001000 0x0000000000000040 void Shop.pay(int, long)\r\n"
		  "2000 10 JS:*pay /app/shop.js:3:9\n"
		  "\n-1 10 negative\n3000 0 empty\n3000 10\n3000 10 \nffffffffffffffff 2 wraps\n"
		  "10000000000003000 10 too wide\n4000 10 unfinis");
	assert_true(perf_map_find(map, 0x103f, &symbol));
	assert_string_equal(symbol.name, "void Shop.pay(int, long)");
	assert_int_equal(symbol.offset, 0x3f);
	assert_string_equal(name_at(map, 0x2000), "JS:*pay /app/shop.js:3:9");
	assert_string_equal(name_at(map, 0x1040), "");
	assert_string_equal(name_at(map, 0x3000), "");
	assert_string_equal(name_at(map, UINT64_MAX), "");
	assert_string_equal(name_at(map, 0x4000), "");
	feed(map, "hed\n5000 1 ");
	assert_string_equal(name_at(map, 0x4000), "unfinished");
	for (int i = 0; i < PERF_MAP_LINE_MAX; i++)
		feed(map, "long");
	feed(map, "\n");
	assert_int_equal(strlen(name_at(map, 0x5000)), PERF_MAP_LINE_MAX - strlen("5000 1 "));
	perf_map_free(map);
}

TEST(the_last_line_that_covers_an_address_names_it)
{
	static int owners[20000];
	struct perf_map *map = perf_map_new();
	uint64_t seed = 3;
	char text[64];

	for (int line = 1; line <= 5000; line++) {
		uint64_t size = 1 + next_random(&seed) % (line % 100 ? 8 : 500);
		uint64_t start = next_random(&seed) % (ARRAY_SIZE(owners) - size);
		uint64_t address = next_random(&seed) % ARRAY_SIZE(owners);

		snprintf(text, sizeof(text), "%" PRIx64 " %" PRIx64 " %d\n", start, size, line);
		feed(map, text);
		while (size--)
			owners[start + size] = line;
		assert_int_equal(strtol(name_at(map, address), NULL, 10), owners[address]);
	}
	perf_map_free(map);
}

static struct jit_maps *maps;
static char path[64];

static int setup(void **state)
{
	(void)state;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	maps = jit_maps_new();
	return !maps;
}

static int teardown(void **state)
{
	(void)state;
	jit_maps_free(maps);
	unlink(path);
	return 0;
}

static void write_map(const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static const char *own_name_at(uint64_t address)
{
	struct perf_map_symbol symbol;

	return jit_maps_find(maps, getpid(), UINT64_MAX, address, &symbol) ? symbol.name : "";
}

static void needs_openat2(void)
{
	if (syscall(SYS_openat2, -1, "", NULL, 0) >= 0 || errno != ENOSYS)
		return;
	print_message("qemu-user has no openat2()\n");
	skip();
}

TEST(follows_a_file_that_appears_grows_and_is_written_again)
{
	needs_openat2();
	assert_string_equal(own_name_at(0x1000), "");
	write_map("w", "1000 10 first\n");

	const char *first = own_name_at(0x1000);

	write_map("a", "2000 10 second\n");
	assert_string_equal(own_name_at(0x2000), "second");
	write_map("w", "2000 10 a longer name than both of those before\n");
	assert_string_equal(own_name_at(0x1000), "");
	assert_string_equal(own_name_at(0x2000), "a longer name than both of those before");
	assert_string_equal(first, "first");
	assert_null(jit_maps_refusal(maps));
}

static void assert_refused(const char *why)
{
	assert_string_equal(own_name_at(0x1000), "");
	assert_non_null(jit_maps_refusal(maps));
	assert_non_null(strstr(jit_maps_refusal(maps), why));
	teardown(NULL);
	setup(NULL);
}

TEST(refuses_what_the_process_cannot_have_written_or_is_too_large)
{
	needs_openat2();
	assert_int_equal(symlink("/etc/passwd", path), 0);
	assert_refused("is a link");
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_refused("no regular file");
	write_map("w", "1000 10 stale\n");
	assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[2]){ { 1, 0 }, { 1, 0 } }, 0),
			 0);
	assert_refused("older than the process");
	write_map("w", "1000 10 sparse\n");
	assert_int_equal(truncate(path, ((off_t)JIT_FILE_MIB << 20) + 1), 0);
	assert_refused("too large");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_the_lines_of_the_jvm_and_of_node_and_skips_the_rest),
		cmocka_unit_test(the_last_line_that_covers_an_address_names_it),
		cmocka_unit_test_setup_teardown(
			follows_a_file_that_appears_grows_and_is_written_again, setup, teardown),
		cmocka_unit_test_setup_teardown(
			refuses_what_the_process_cannot_have_written_or_is_too_large, setup,
			teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
