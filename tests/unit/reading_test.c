/* Readings of a kernel row, against a model of the thread that writes it. */

#include "base/array.h"
#include "stats/reading.h"
#include "unit/unit.h"

struct writer {
	struct row_snapshot row;
	struct row_buckets buckets;
	uint64_t bucket_ns;
};

static void flush(struct writer *writer)
{
	for (uint32_t i = 0; i < writer->row.recent_count; i++)
		row_add_wait(&writer->row.totals, &writer->buckets, writer->row.recent_ns[i],
			     writer->bucket_ns);
	writer->row.recent_count = 0;
}

static void write_wait(struct writer *writer, uint64_t wait_ns)
{
	if (writer->row.recent_count < RECENT_WAITS && wait_ns <= UINT32_MAX) {
		writer->row.recent_ns[writer->row.recent_count++] = wait_ns;
		return;
	}
	flush(writer);
	row_add_wait(&writer->row.totals, &writer->buckets, wait_ns, writer->bucket_ns);
}

static struct row read_row(struct reading *reading, struct writer *writer, uint64_t *lapped)
{
	struct row row = { 0 };

	writer->row.buckets = &writer->buckets;
	assert_int_equal(reading_advance(reading, &writer->row, writer->bucket_ns, &row, lapped),
			 0);
	writer->row.totals.read_count = snapshot_waits(&writer->row);
	return row;
}

static void assert_same_histogram(const struct histogram *a, const struct histogram *b)
{
	assert_int_equal(a->used, b->used);
	for (uint32_t i = 0; i < a->used; i++) {
		assert_int_equal(a->buckets[i].index, b->buckets[i].index);
		assert_int_equal(a->buckets[i].count, b->buckets[i].count);
	}
}

/* Returns the row that a reading should give. The thread leaves the row at times, which flushes. */
static struct row write_interval(struct writer *writer, uint64_t *seed)
{
	struct row row = { 0 };

	for (uint64_t left = next_random(seed) % (2U << next_random(seed) % 7); left; left--) {
		uint64_t wait_ns = next_random(seed) >> (31 + next_random(seed) % 33);

		write_wait(writer, wait_ns);
		if (next_random(seed) % 100 == 0)
			flush(writer);
		row.min_ns = row.count ? MIN(row.min_ns, wait_ns) : wait_ns;
		row.count++;
		row.sum_ns += wait_ns;
		row.max_ns = MAX(row.max_ns, wait_ns);
		assert_int_equal(histogram_add(&row.fine, fine_bucket(wait_ns), 1), 0);
		if (writer->bucket_ns)
			assert_int_equal(histogram_add(&row.linear,
						       linear_bucket(wait_ns, writer->bucket_ns),
						       1),
					 0);
	}
	if (next_random(seed) % 10 == 0)
		flush(writer);
	return row;
}

TEST(each_reading_has_exactly_the_waits_since_the_last)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		struct writer writer = { .bucket_ns = seed % 2 ? 1000 : 0 };
		struct reading reading = { 0 };
		uint64_t state = seed, lapped = 0;

		for (int interval = 0; interval < 3000; interval++) {
			struct row wanted = write_interval(&writer, &state);
			struct row got = read_row(&reading, &writer, &lapped);

			assert_int_equal(got.count, wanted.count);
			assert_int_equal(got.sum_ns, wanted.sum_ns);
			assert_int_equal(got.min_ns, wanted.min_ns);
			assert_int_equal(got.max_ns, wanted.max_ns);
			assert_same_histogram(&got.fine, &wanted.fine);
			assert_same_histogram(&got.linear, &wanted.linear);
			row_release(&got);
			row_release(&wanted);
		}
		assert_int_equal(lapped, 0);
		reading_release(&reading);
	}
}

TEST(a_bucket_may_wrap_and_one_that_laps_is_reported)
{
	struct writer writer = { .row.totals.count = UINT16_MAX };
	struct reading reading = { 0 };
	uint64_t lapped = 0;
	struct row row;

	writer.buckets.fine[fine_bucket(100)] = UINT16_MAX;
	row = read_row(&reading, &writer, &lapped);
	row_release(&row);
	write_wait(&writer, 100);
	write_wait(&writer, 100);
	flush(&writer);
	writer.row.totals.count += 1 << 16;
	row = read_row(&reading, &writer, &lapped);
	assert_int_equal(row.count, 2);
	assert_int_equal(lapped, 1 << 16);
	row_release(&row);
	reading_release(&reading);
}

TEST(a_maximum_that_the_writer_did_not_restart_stays_in_its_own_interval)
{
	struct writer writer = { 0 };
	struct reading reading = { 0 };
	uint64_t lapped = 0;
	struct row row;

	write_wait(&writer, 5000000);
	row = read_row(&reading, &writer, &lapped);
	row_release(&row);
	writer.row.totals.read_count = 0;
	write_wait(&writer, 1000);
	flush(&writer);
	row = read_row(&reading, &writer, &lapped);
	assert_int_equal(row.max_ns, 1000);
	row_release(&row);
	reading_release(&reading);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_reading_has_exactly_the_waits_since_the_last),
		cmocka_unit_test(a_bucket_may_wrap_and_one_that_laps_is_reported),
		cmocka_unit_test(
			a_maximum_that_the_writer_did_not_restart_stays_in_its_own_interval),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
