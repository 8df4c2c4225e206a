#include "governor/reports.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/array.h"
#include "governor/page.h"

/* No counter can grow faster than this, as each step is an atomic addition and more. */
#define NS_PER_WAIT_AT_LEAST 4
#define WAITS_OF_SLACK 4096

/* More in one reading is no count of work, but a negative number or a stray write. */
#define PROGRESS_LIMIT (UINT64_C(1) << 44)

/* struct spin_counts, at rest. */
struct counts {
	uint32_t quick;
	uint32_t lost;
	uint64_t spun_ns;
	uint32_t won[GAP_BUCKETS];
	uint32_t parked[GAP_BUCKETS];
	uint32_t handoffs[GAP_BUCKETS];
};

_Static_assert(sizeof(struct counts) == sizeof(struct spin_counts), "one is a copy of the other");

struct report_reader {
	struct report_page *page;
	uint64_t read_ns;
	uint64_t last_progress;
	struct counts last[REPORT_SLOTS][ROLES];
};

int report_reader_new(uint64_t now_ns, struct report_reader **out)
{
	struct report_reader *reader = calloc(1, sizeof(*reader));
	int fd = reader ? page_create(REPORT_MAGIC, sizeof(*reader->page), true,
				      (void **)&reader->page)
			: -ENOMEM;

	if (fd < 0) {
		free(reader);
		return fd;
	}
	reader->read_ns = now_ns;
	reader->page->has_reader = 1;
	*out = reader;
	return fd;
}

void report_reader_free(struct report_reader *reader)
{
	if (!reader)
		return;
	/* Forked children may still share the page. This sends them to ask for their own. */
	reader->page->has_reader = 0;
	munmap(reader->page, sizeof(*reader->page));
	free(reader);
}

static uint32_t advance(const _Atomic uint32_t *live, uint32_t *last, uint64_t *total)
{
	uint32_t change = atomic_load_explicit(live, memory_order_relaxed) - *last;

	*last += change;
	*total += change;
	return change;
}

/* Returns the sum of the changes to the counts of waits. */
static uint64_t take_changes(const struct spin_counts *live, struct counts *last,
			     struct counts *change)
{
	uint64_t total = 0;

	change->quick = advance(&live->quick, &last->quick, &total);
	change->lost = advance(&live->lost, &last->lost, &total);
	for (int i = 0; i < GAP_BUCKETS; i++) {
		change->won[i] = advance(&live->won[i], &last->won[i], &total);
		change->parked[i] = advance(&live->parked[i], &last->parked[i], &total);
		change->handoffs[i] = advance(&live->handoffs[i], &last->handoffs[i], &total);
	}
	change->spun_ns =
		atomic_load_explicit(&live->spun_ns, memory_order_relaxed) - last->spun_ns;
	last->spun_ns += change->spun_ns;
	return total;
}

/* A wait that parked is left out of the latencies: the kernel has counted its wakeup. */
static void add(struct period_role *role, const struct counts *change, uint64_t total,
		uint32_t bucket_ns)
{
	role->won[0] += change->quick;
	role->latencies[0] += change->quick;
	role->lost += change->lost;
	role->spun_ns += MIN(change->spun_ns, (total + 1) * SPIN_LIMIT_NS);
	for (unsigned int i = 0; i < GAP_BUCKETS; i++) {
		role->won[i] += change->won[i];
		role->parked[i] += change->parked[i];
		if (change->handoffs[i])
			role->latencies[MIN(gap_middle_ns(i) / bucket_ns, WINDOW_BUCKETS - 1)] +=
				change->handoffs[i];
	}
}

static void take_progress(struct report_reader *reader, struct report_reading *reading)
{
	uint64_t total = 0;

	for (int i = 0; i < PROGRESS_SLOTS; i++)
		total += atomic_load_explicit(&reader->page->progress[i].count,
					      memory_order_relaxed);
	if (total - reader->last_progress <= PROGRESS_LIMIT)
		reading->progress = total - reader->last_progress;
	else
		reading->rejected++;
	reader->last_progress = total;
}

struct report_reading report_reader_drain(struct report_reader *reader, uint64_t now_ns,
					  uint32_t bucket_ns, struct period *period)
{
	uint64_t elapsed_ns = now_ns > reader->read_ns ? now_ns - reader->read_ns : 0;
	uint64_t possible = elapsed_ns / NS_PER_WAIT_AT_LEAST + WAITS_OF_SLACK;
	uint32_t taken = reader->page->header.sequence;
	struct report_reading reading = {
		.slots = MIN(taken, REPORT_SLOTS),
		.dispatcher_tid = reader->page->dispatcher_tid,
	};

	reader->read_ns = now_ns;
	take_progress(reader, &reading);
	for (unsigned int slot = 0; slot < reading.slots; slot++) {
		for (enum role role = 0; role < ROLES; role++) {
			struct counts change;
			uint64_t total = take_changes(&reader->page->slots[slot][role],
						      &reader->last[slot][role], &change);

			if (total > possible)
				reading.rejected++;
			else if (total || change.spun_ns)
				add(&period->roles[role], &change, total, bucket_ns);
		}
	}
	return reading;
}
