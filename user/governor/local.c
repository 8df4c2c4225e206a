#include "governor/local.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "client/link.h"
#include "fastpath/machine.h"
#include "fastpath/recording.h"
#include "governor/decision_page.h"
#include "governor/reports.h"

struct local_governor {
	struct fastpath_settings settings;
	struct machine *machine;
	struct decision_writer decisions;
	struct report_reader *reader;
	atomic_bool stopping;
	bool running;
	pthread_t thread;
};

static void *run(void *arg)
{
	struct local_governor *governor = arg;
	const struct machine_status *status = machine_status(governor->machine);
	uint64_t last_ns = monotonic_ns();

	while (!governor->stopping) {
		struct timespec deadline = timespec_from_ns(last_ns + status->next_period_ns);
		/* wakelat_progress() is the only count of progress, and is always on. */
		struct period period = { .cpus = governor->settings.cpus, .counted = 1 };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
		period.length_ns = monotonic_ns() - last_ns;
		last_ns += period.length_ns;
		report_reader_drain(governor->reader, last_ns, governor->settings.bucket_ns,
				    &period);
		period_clamp(&period);
		machine_step(governor->machine, &period);
		decision_page_publish(&governor->decisions, status, last_ns + LEASE_NS);
	}
	return NULL;
}

static int start(struct local_governor *governor, struct error *err)
{
	int result = decision_page_open(&governor->decisions, err);
	int report_fd;

	if (result)
		return result;
	governor->machine = machine_new(&governor->settings);
	if (!governor->machine)
		return error_no_memory(err);
	decision_page_publish(&governor->decisions, machine_status(governor->machine),
			      monotonic_ns() + LEASE_NS);
	report_fd = report_reader_new(monotonic_ns(), &governor->reader);
	result = report_fd < 0 ? report_fd : wakelat_link_adopt(governor->decisions.fd, report_fd);
	close_if_open(report_fd);
	if (!result)
		result = -pthread_create(&governor->thread, NULL, run, governor);
	governor->running = !result;
	return result ? error_system(err, result, "start a governor") : 0;
}

int local_governor_start(unsigned int cpus, struct local_governor **out, struct error *err)
{
	struct local_governor *governor = calloc(1, sizeof(*governor));
	int result;

	if (!governor)
		return error_no_memory(err);
	governor->settings = (struct fastpath_settings)FASTPATH_DEFAULTS;
	governor->settings.cpus = cpus;
	governor->settings.seed = (uint32_t)monotonic_ns();
	result = start(governor, err);
	if (result)
		local_governor_stop(governor);
	else
		*out = governor;
	return result;
}

void local_governor_stop(struct local_governor *governor)
{
	if (!governor)
		return;
	governor->stopping = true;
	if (governor->running)
		pthread_join(governor->thread, NULL);
	decision_page_close(&governor->decisions);
	report_reader_free(governor->reader);
	machine_free(governor->machine);
	free(governor);
}
