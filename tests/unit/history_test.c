/* The history's store and reader, on a scratch directory. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "history/files.h"
#include "history/reader.h"
#include "history/ration.h"
#include "history/store.h"
#include "unit/unit.h"

#define NOW (UINT64_C(1600000000) * NS_PER_S) /* 2020-09-13T12:26:40Z */

static char directory[64];
static int dir_fd;

struct seen {
	uint64_t lines, first, last, sum, bad_files;
	char problem[128];
};

static int make_directory(void **state)
{
	(void)state;
	strcpy(directory, "/tmp/wakelat-history.XXXXXX");
	dir_fd = mkdtemp(directory) ? open(directory, O_RDONLY | O_DIRECTORY) : -1;
	return dir_fd < 0;
}

static history_files list(void)
{
	history_files files = { 0 };

	assert_int_equal(history_list(dir_fd, LIST_KEPT, &files), 0);
	return files;
}

static int remove_directory(void **state)
{
	history_files files = list();

	(void)state;
	foreach (file, &files)
		unlinkat(dir_fd, file->name, 0);
	free(files.items);
	close(dir_fd);
	return rmdir(directory);
}

static void add_text(struct store *store, const char *text, uint64_t realtime_ns)
{
	assert_int_equal(store_add_lines(store, text, strlen(text), realtime_ns), 0);
}

/* A period of one second that ends `number` seconds after 12:00. */
static void add_period(struct store *store, uint64_t number)
{
	char text[256];

	snprintf(
		text, sizeof(text),
		"{\"type\":\"history\",\"version\":1,\"start_ns\":0,\"end_ns\":1000000000,\"time\":"
		"\"2020-09-13T12:%02" PRIu64 ":%02" PRIu64 ".000Z\",\"number\":%" PRIu64 "}\n",
		number / 60, number % 60, number);
	add_text(store, text, NOW + number * NS_PER_S);
}

static int count_line(const struct past_line *line, void *context)
{
	struct seen *seen = context;

	seen->last = field_number(field_member(line->json.text, "number"));
	seen->first = seen->lines++ ? seen->first : seen->last;
	seen->sum += seen->last;
	return 0;
}

static void count_bad_file(const char *path, const char *problem, void *context)
{
	struct seen *seen = context;

	assert_non_null(strstr(path, LINES_SUFFIX));
	snprintf(seen->problem, sizeof(seen->problem), "%s", problem);
	seen->bad_files++;
}

static struct seen read_span(struct time_span span)
{
	struct seen seen = { 0 };
	struct history_visitor visitor = { count_line, count_bad_file, &seen };
	struct error err;

	assert_int_equal(history_read(directory, span, &visitor, &err), 0);
	return seen;
}

static uint64_t space_used(void)
{
	history_files files = list();
	uint64_t space = 4096;

	foreach (file, &files)
		space += roundup(file->size, 4096);
	free(files.items);
	return space;
}

TEST(a_span_gives_the_lines_that_overlap_it)
{
	const uint64_t twelve = NOW - 1600 * NS_PER_S, half = NS_PER_S / 2;
	struct store *store = store_new(dir_fd, HISTORY_MIN_SIZE);
	struct seen seen;

	for (uint64_t number = 1; number <= 100; number++)
		add_period(store, number);
	store_free(store);
	assert_int_equal(read_span(ALL_TIME).sum, 5050);
	seen = read_span((struct time_span){ twelve + 21 * half, twelve + 41 * half });
	assert_int_equal(seen.first, 11);
	assert_int_equal(seen.last, 21);
	assert_int_equal(seen.bad_files, 0);
}

TEST(the_size_holds_at_every_step_and_traces_do_not_push_the_lines_out)
{
	static char trace[60000];
	const uint64_t size = 4 * HISTORY_MIN_SIZE;
	struct store *store = store_new(dir_fd, size);
	uint64_t seed = 1;
	struct seen seen;

	close(openat(dir_fd, "mine" TRACE_SUFFIX, O_CREAT | O_WRONLY, 0600));
	for (uint64_t number = 1; number <= 2500; number++) {
		add_period(store, number);
		if (number % 10 == 0)
			assert_int_equal(store_add_trace(store, trace,
							 next_random(&seed) % sizeof(trace),
							 NOW + number * NS_PER_S),
					 0);
		assert_true(space_used() <= size);
	}
	assert_int_equal(store_add_trace(store, trace, size / 4 + 1, NOW), -EMSGSIZE);
	store_free(store);
	seen = read_span(ALL_TIME);
	assert_int_equal(seen.last, 2500);
	assert_int_equal(seen.lines, seen.last - seen.first + 1);
	assert_in_range(seen.lines, 200, 2400);
	assert_int_equal(faccessat(dir_fd, "mine" TRACE_SUFFIX, F_OK, 0), 0);
}

TEST(a_file_that_is_removed_while_it_grows_is_begun_again)
{
	struct store *store = store_new(dir_fd, HISTORY_MIN_SIZE);

	add_period(store, 1);
	assert_int_equal(unlinkat(dir_fd, history_name_at(NOW + NS_PER_S, LINES_SUFFIX).text, 0),
			 0);
	add_period(store, 2);
	store_free(store);
	assert_int_equal(read_span(ALL_TIME).sum, 2);
}

static void read_bytes(const uint8_t *bytes, size_t size, const struct history_visitor *visitor)
{
	int fd = memfd_create("history", 0);
	struct error err;

	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	assert_int_equal(history_read_file(LINES_SUFFIX, fd, ALL_TIME, visitor, &err), 0);
}

TEST(a_batch_that_is_cut_short_costs_no_later_one)
{
	struct store *store = store_new(dir_fd, HISTORY_MIN_SIZE);
	static uint8_t bytes[200000];
	ssize_t size;
	int fd;

	add_period(store, 1);
	store_free(store);
	fd = openat(dir_fd, history_name_at(NOW + NS_PER_S, LINES_SUFFIX).text, O_RDONLY);
	size = read(fd, bytes, sizeof(bytes));
	close(fd);
	for (size_t at = size; at < sizeof(bytes); at++)
		bytes[at] = bytes[at - size];
	/* The cut lies past the reader's first buffer, and ends up at each byte of a batch. */
	for (ssize_t kept = 1; kept < size; kept++) {
		static uint8_t file[sizeof(bytes)];
		struct seen seen = { 0 };
		struct history_visitor visitor = { count_line, count_bad_file, &seen };

		memcpy(mempcpy(file, bytes, 700 * size + kept), bytes, 2 * size);
		read_bytes(file, 702 * size + kept, &visitor);
		assert_int_equal(seen.lines, 702);
		assert_int_equal(seen.bad_files, 1);
	}
}

TEST(a_flipped_bit_costs_at_most_its_batch_and_changes_no_value)
{
	struct store *store = store_new(dir_fd, HISTORY_MIN_SIZE);
	uint64_t noticed = 0;
	uint8_t bytes[1024];
	ssize_t size;
	int fd;

	for (uint64_t number = 1; number <= 4; number *= 2)
		add_period(store, number);
	store_free(store);
	fd = openat(dir_fd, history_name_at(NOW + NS_PER_S, LINES_SUFFIX).text, O_RDONLY);
	size = read(fd, bytes, sizeof(bytes));
	close(fd);
	for (ssize_t at = 0; at < size; at++) {
		struct seen seen = { 0 };
		struct history_visitor visitor = { count_line, count_bad_file, &seen };

		bytes[at] ^= 1 << at % 8;
		read_bytes(bytes, size, &visitor);
		bytes[at] ^= 1 << at % 8;
		assert_int_equal(seen.lines + seen.bad_files, 3);
		assert_in_range(seen.sum, 3, 7);
		assert_int_equal(__builtin_popcountll(seen.sum), seen.lines);
		noticed += seen.bad_files;
	}
	assert_true(noticed > 300);
}

TEST(a_newer_version_is_named_and_an_unknown_type_is_passed_over)
{
	struct store *store = store_new(dir_fd, HISTORY_MIN_SIZE);
	struct seen seen;

	add_text(store, "{\"type\":\"future\",\"version\":7}\r\n\n", NOW);
	add_period(store, 1);
	assert_int_equal(read_span(ALL_TIME).bad_files, 0);
	add_text(store, "{\"type\":\"history\",\"version\":2}\n", NOW);
	store_free(store);
	seen = read_span(ALL_TIME);
	assert_int_equal(seen.lines, 1);
	assert_non_null(strstr(seen.problem, "newer"));
}

TEST(a_moment_is_an_age_a_time_of_day_or_a_date)
{
	static const struct {
		const char *text;
		uint64_t seconds_ago;
	} cases[] = { { "10m", 600 },
		      { "-10m", 600 },
		      { "2 h ago", 7200 },
		      { "now", 0 },
		      { "14:26", 40 },
		      { "9:26:40", 5 * 3600 },
		      { "14:27", 86400 - 20 },
		      { "12:26Z", 40 },
		      { "2020-09-13 14:00", 1600 },
		      { "2020-09-13T12:26:30Z", 10 } };
	static const char *const wrong[] = { "10", "", "25:00", "yesterdy", "12/11/2020" };
	struct error err;
	uint64_t ns;

	setenv("TZ", "XXX-2", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse_moment(cases[i].text, NOW, &ns, &err), 0);
		assert_int_equal(NOW - ns, cases[i].seconds_ago * NS_PER_S);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(parse_moment(wrong[i], NOW, &ns, &err), -EINVAL);
}

TEST(until_with_only_a_time_follows_since_and_an_unclear_time_is_refused)
{
	static const struct {
		const char *since, *until;
		uint64_t minutes; /* of the span */
		const char *message;
	} cases[] = {
		{ "2020-09-01 01:00", "04:00", 180, NULL },
		{ "2020-09-01 23:00", "1:00", 120, NULL },
		{ "2020-09-01", "04:00Z", 360, NULL },
		{ "14:00", "15:00", 60, NULL },
		{ "14:00", "13:00", 0, "is not after --since" },
		{ "2020-09-12T12:26:40Z", "now", 1440, NULL },
		{ "2019-10-27 01:00", "04:00", 240, NULL },
		{ "2020-03-29 01:00", "04:00", 120, NULL },
		{ "2019-10-27 02:30 +02:00", "02:30+01:00", 60, NULL },
		{ "2019-10-26 02:30", "2019-10-28 02:30", 49 * 60, NULL },
		{ "2019-10-27 02:30", "now", 0, "comes twice on 2019-10-27" },
		{ "2019-10-27 01:00", "02:00", 0, "add +02:00 or +01:00" },
		{ "2020-03-29 02:30", "now", 0, "is left out" },
	};
	const uint64_t day_before_change_ns = UINT64_C(1572084000) * NS_PER_S;
	struct time_span span;
	struct error err;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int result = parse_span(cases[i].since, cases[i].until, NOW, &span, &err);

		assert_int_equal(result, cases[i].message ? -EINVAL : 0);
		if (cases[i].message)
			assert_non_null(strstr(err.text, cases[i].message));
		else
			assert_int_equal(span_length(span), cases[i].minutes * 60 * NS_PER_S);
	}
	assert_int_equal(parse_span("02:30", NULL, day_before_change_ns, &span, &err), 0);
	assert_int_equal(
		parse_span("02:30", NULL, day_before_change_ns + 86400 * NS_PER_S, &span, &err),
		-EINVAL);
}

TEST(recorded_spans_are_cut_joined_and_counted_once)
{
	const uint64_t s = NS_PER_S;
	struct time_span items[] = { { 50 * s, 70 * s },
				     { 0, 20 * s },
				     { 20 * s + 999, 30 * s },
				     { 22 * s, 25 * s },
				     { 80 * s, 90 * s } };
	history_spans spans = { items, ARRAY_SIZE(items), ARRAY_SIZE(items) };

	assert_int_equal(spans_merge(&spans, (struct time_span){ 10 * s, 60 * s }), 30 * s);
	assert_int_equal(spans.count, 2);
	assert_int_equal(items[1].start_ns, 50 * s);
}

#define WITH_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, make_directory, remove_directory)

TEST(a_day_s_flood_of_lines_fills_a_part_of_the_size_and_costs_services_nothing)
{
	const uint64_t size = UINT64_C(256) << 20, line = 2000, period_ns = 10 * NS_PER_S;
	struct rations rations = rations_for(size);
	struct ration *flooded = &rations.items[LINES_OF_FINDINGS][false];
	struct ration *services = &rations.items[LINES_OF_FINDINGS][true];
	uint64_t written = 0;

	for (uint64_t now_ns = 0; now_ns < 86400 * NS_PER_S; now_ns += period_ns) {
		for (; ration_allows(flooded, now_ns); written += line)
			ration_charge(flooded, line, now_ns);
		for (int i = 0; i < 40; i++) {
			assert_true(ration_allows(services, now_ns));
			ration_charge(services, line, now_ns);
		}
	}
	assert_in_range(written, size, size + size / 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_DIRECTORY(a_span_gives_the_lines_that_overlap_it),
		WITH_DIRECTORY(the_size_holds_at_every_step_and_traces_do_not_push_the_lines_out),
		WITH_DIRECTORY(a_file_that_is_removed_while_it_grows_is_begun_again),
		WITH_DIRECTORY(a_batch_that_is_cut_short_costs_no_later_one),
		WITH_DIRECTORY(a_flipped_bit_costs_at_most_its_batch_and_changes_no_value),
		WITH_DIRECTORY(a_newer_version_is_named_and_an_unknown_type_is_passed_over),
		cmocka_unit_test(a_moment_is_an_age_a_time_of_day_or_a_date),
		cmocka_unit_test(
			until_with_only_a_time_follows_since_and_an_unclear_time_is_refused),
		cmocka_unit_test(
			a_day_s_flood_of_lines_fills_a_part_of_the_size_and_costs_services_nothing),
		cmocka_unit_test(recorded_spans_are_cut_joined_and_counted_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
