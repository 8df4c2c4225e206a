/* Lines of plain, compressed and joined files. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/array.h"
#include "base/lines.h"
#include "unit/unit.h"

static void append(int fd, const char *text, size_t size, bool compressed)
{
	gzFile file = gzdopen(dup(fd), compressed ? "w1" : "wT");

	assert_int_equal(gzwrite(file, text, size), size);
	assert_int_equal(gzclose(file), Z_OK);
}

static int file_of(const char *text, bool compressed)
{
	int fd = memfd_create("lines", 0);

	append(fd, text, strlen(text), compressed);
	return fd;
}

/* Writes the lines with a '|' for each end, and returns the last result. */
static int read_all(int fd, size_t max_length, char *out)
{
	struct line_reader *reader;
	struct error err;
	struct line line;
	int result;

	lseek(fd, 0, SEEK_SET);
	assert_int_equal(line_reader_new(fd, max_length, &reader, &err), 0);
	for (*out = '\0'; (result = line_reader_next(reader, &line, &err)) > 0;)
		out = stpcpy(stpcpy(out, line.text), line.whole ? "|" : "");
	line_reader_free(reader);
	return result;
}

TEST(every_line_end_is_read_and_a_byte_order_mark_is_dropped)
{
	char text[64];

	for (int compressed = 0; compressed < 2; compressed++) {
		int fd =
			file_of("\xef\xbb\xbfone\r\n\r\ntwo\rthree\n\n\xef\xbb\xbfsix", compressed);

		assert_int_equal(read_all(fd, 16, text), 0);
		assert_string_equal(text, "one||two|three||six");
	}
}

TEST(plain_and_compressed_files_may_be_joined_in_any_order)
{
	static char part[200000], wanted[4 * sizeof(part)], text[sizeof(wanted)];
	uint64_t seed = 5;

	for (int order = 0; order < 16; order++) {
		int fd = memfd_create("lines", 0);
		char *end = wanted;

		for (int i = 0; i < 4; i++) {
			size_t size = 1 + next_random(&seed) % (sizeof(part) - 1);

			for (size_t at = 0; at < size; at++) {
				bool ends =
					at == size - 1 || next_random(&seed) % (9 << order) == 0;

				*end = (char)(ends ? '|' : 'a' + at % 26);
				part[at] = (char)(ends ? '\n' : *end);
				end++;
			}
			append(fd, part, size, order >> i & 1);
		}
		*end = '\0';
		assert_int_equal(read_all(fd, sizeof(part), text), 0);
		assert_true(!strcmp(text, wanted));
	}
}

TEST(a_line_may_span_two_compressed_members)
{
	int fd = file_of("one\ntw", true);
	char text[64];

	append(fd, "o\n", 2, true);
	assert_int_equal(read_all(fd, 16, text), 0);
	assert_string_equal(text, "one|two|");
}

TEST(the_lines_before_a_fault_are_read_and_the_fault_is_named)
{
	int fd = file_of("one\ntwo\nthr", true);
	char text[64];

	assert_int_equal(ftruncate(fd, lseek(fd, 0, SEEK_END) - 8), 0);
	assert_int_equal(read_all(dup(fd), 16, text), -ENODATA);
	assert_string_equal(text, "one|two|");
	append(fd, "wrongsum", 8, false);
	assert_int_equal(read_all(fd, 16, text), -EBADMSG);
	assert_string_equal(text, "one|two|");
	assert_int_equal(read_all(file_of("four\nseven\n", true), 4, text), -E2BIG);
	assert_string_equal(text, "four|");
	assert_int_equal(read_all(file_of("\xff\xfe{", false), 4, text), -EBADMSG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_line_end_is_read_and_a_byte_order_mark_is_dropped),
		cmocka_unit_test(plain_and_compressed_files_may_be_joined_in_any_order),
		cmocka_unit_test(a_line_may_span_two_compressed_members),
		cmocka_unit_test(the_lines_before_a_fault_are_read_and_the_fault_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
