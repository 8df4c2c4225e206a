/* What a client writes in its report page, through the governor's reader and both policies. */
#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fastpath/machine.h"
#include "fastpath/recording.h"
#include "governor/reports.h"

/* Each period takes one write: a byte for the period's length, two for the place, then these. */
enum {
	WRITE_HEAD = 3,
	WRITE_BYTES = 8
};

static void play(const uint8_t *data, size_t size, enum policy policy)
{
	struct fastpath_settings settings = FASTPATH_DEFAULTS;
	struct report_reader *reader;
	int fd = report_reader_new(0, &reader);
	char *page = mmap(NULL, sizeof(struct report_page), PROT_WRITE, MAP_SHARED, fd, 0);
	struct machine *machine;
	uint64_t now_ns = 0;

	settings.policy = policy;
	machine = machine_new(&settings);
	assert(page != MAP_FAILED && machine);
	for (; size >= WRITE_HEAD + WRITE_BYTES;
	     data += WRITE_HEAD + WRITE_BYTES, size -= WRITE_HEAD + WRITE_BYTES) {
		struct period period = { .length_ns = UINT64_C(1) << data[0] % 40, .cpus = 2 };
		size_t place =
			(data[1] << 8 | data[2]) % (sizeof(struct report_page) - WRITE_BYTES);

		memcpy(page + place, data + WRITE_HEAD, WRITE_BYTES);
		now_ns += period.length_ns;
		assert(report_reader_drain(reader, now_ns, settings.bucket_ns, &period).slots <=
		       REPORT_SLOTS);
		period_clamp(&period);
		machine_step(machine, &period);
		for (enum role role = 0; role < ROLES; role++)
			assert(machine_status(machine)->roles[role].spin_ns <=
			       settings.max_spin_ns);
	}
	machine_free(machine);
	munmap(page, sizeof(struct report_page));
	close(fd);
	report_reader_free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	play(data, size, size % POLICIES);
	return 0;
}
