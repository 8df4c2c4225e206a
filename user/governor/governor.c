#include "governor/governor.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "fastpath/recording.h"
#include "fastpath/sampling.h"
#include "governor/period_timer.h"
#include "governor/poller.h"
#include "governor/probe_control.h"
#include "governor/thread_scan.h"

#define RENEW_EVERY_NS (LEASE_NS * UINT64_C(2) / 5)

/* A command changes most as it starts, so the gap between scans grows from short to long. */
#define FIRST_SCAN_NS (2 * NS_PER_MS)
#define SCAN_SOON_NS (25 * NS_PER_MS)
#define SCAN_EVERY_NS (200 * NS_PER_MS)

/* Detached probes cannot ring the doorbell, so a client that begins to report is looked for. */
#define LONGEST_UNTRACED_SLEEP_NS (100 * NS_PER_MS)

/* Polling should end soon after the load does, and the lack of wakeups rings no doorbell. */
#define LONGEST_POLLING_SLEEP_NS (80 * NS_PER_MS)

#define ATTACH_PERIOD_NS (10 * NS_PER_MS)

struct governor {
	struct governor_opts opts;
	struct machine *machine;
	struct thread_scan *scan;
	struct poller *poller; /* or NULL */
	pthread_t thread;
	bool running;
	atomic_bool stopping;
	struct probe_control probes;
	int stop_fd;
	int event_fd;

	/* The thread's own. */
	struct period_timer timer;
	struct sampling sampling;
	struct machine_status published;
	uint64_t renew_ns;
	uint64_t upkeep_ns;
	uint64_t scan_ns;
	uint64_t scan_gap_ns;
	bool pin_is_astray;
	uint64_t progress; /* that clients have reported so far */

	/* Only the thread writes these, so it reads them without the lock. */
	pthread_mutex_t lock;
	struct group_view view;
	uint64_t stepped_ns;

	/* Guarded by the lock. */
	int event;
	struct error event_text;
};

static void post_event(struct governor *governor, int event, const struct error *err)
{
	pthread_mutex_lock(&governor->lock);
	governor->event = event;
	governor->event_text = *err;
	pthread_mutex_unlock(&governor->lock);
	eventfd_write(governor->event_fd, 1);
}

static void scan_threads(struct governor *governor, uint64_t now_ns)
{
	struct publishers *publishers = governor->opts.publishers;
	const struct thread_scan_result *result = thread_scan_result(governor->scan);

	thread_scan_take(governor->scan, clients_dispatcher_hint(publishers->clients),
			 &publishers->decisions, now_ns);
	governor->scan_ns = now_ns;
	governor->scan_gap_ns = MIN(2 * governor->scan_gap_ns, SCAN_EVERY_NS);
	pthread_mutex_lock(&governor->lock);
	governor->view.cpus = result->cpus;
	governor->view.quota_cpus = result->quota_cpus;
	memcpy(governor->view.roles, result->roles, sizeof(result->roles));
	pthread_mutex_unlock(&governor->lock);
}

static bool scan_is_due(const struct governor *governor, const struct roles_sample *sample,
			uint64_t now_ns)
{
	uint64_t since_ns = now_ns - governor->scan_ns;

	/* Running on more CPUs than it was allowed gives away a change of affinity. */
	if (sample->cpus_used > thread_scan_result(governor->scan)->allowed_cpus)
		return since_ns >= FIRST_SCAN_NS;
	return (sample->cpus_used || governor->probes.began_untraced) &&
	       since_ns >= governor->scan_gap_ns;
}

/* Leaves the sample empty unless the probes were on for the whole period. */
static void read_kernel(struct governor *governor, uint64_t now_ns, struct roles_sample *sample,
			struct period *period)
{
	struct progress_counts written;
	bool untraced, counted;

	*period = (struct period){ .length_ns = now_ns - governor->stepped_ns };
	written = progress_read(roles_progress(governor->opts.roles), period->requests);
	roles_read(governor->opts.roles, now_ns, sample);
	probe_control_end_period(&governor->probes, &untraced, &counted);
	if (untraced)
		*sample = (struct roles_sample){ 0 };
	period->untraced = untraced;
	period->cpu_ns = sample->run_ns;
	period->neighbours_ns = sample->outsiders_ns;
	period->awake = sample->awake_workers;
	period->outside = sample->woken - MIN(sample->inside_wakeups, sample->woken);
	period->idle_wakeups = sample->idle_wakeups;
	period->counted = counted;
	period->sends = written.sends;
	period->writes = written.writes;
	period->bytes = written.bytes;
}

static void read_clients(struct governor *governor, uint64_t now_ns, struct period *period)
{
	struct clients *clients = governor->opts.publishers->clients;
	uint64_t before = governor->progress;

	clients_drain(clients, now_ns, governor->opts.settings.bucket_ns, period);
	governor->progress = clients_totals(clients).progress;
	period->progress = governor->progress - before;
}

static void observe(struct governor *governor, uint64_t now_ns, struct period *period)
{
	const struct machine_status *status = machine_status(governor->machine);
	struct roles_sample sample;
	uint64_t unseen = 0; /* handoffs that the kernel did not count */

	read_kernel(governor, now_ns, &sample, period);
	read_clients(governor, now_ns, period);
	for (enum role role = 0; role < ROLES; role++) {
		struct period_role *self = &period->roles[role];
		uint64_t spins = gaps_total(self->won) + self->lost;

		for (int i = 0; i < WINDOW_BUCKETS; i++)
			self->latencies[i] += sample.histograms[role][i];
		self->preempted_ns = sample.preempted_ns[role];
		self->used = governor->view.totals.reported ? spins : status->roles[role].spin_ns;
		unseen += gaps_total(self->won) + (period->untraced ? gaps_total(self->parked) : 0);
	}
	thread_scan_read_cpus(governor->scan, period);
	if (scan_is_due(governor, &sample, now_ns))
		scan_threads(governor, now_ns);
	period_clamp(period);
	period_timer_note_work(&governor->timer,
			       sample.woken + unseen + period->sends + period->writes +
				       requests_total(period->requests),
			       now_ns);
}

static void step(struct governor *governor, uint64_t now_ns, const struct period *period)
{
	const struct machine_status *status = machine_status(governor->machine);
	struct group_view *view = &governor->view;

	pthread_mutex_lock(&governor->lock);
	totals_add(&view->totals, period, status);
	machine_step(governor->machine, period);
	view->status = *status;
	for (enum role role = 0; role < ROLES; role++)
		if (status->roles[role].median)
			view->medians[role] = status->roles[role].median;
	if (governor->poller && idle_guard_usage(governor->opts.guard).cpus)
		view->last_polled_cpus = idle_guard_usage(governor->opts.guard).cpus;
	governor->stepped_ns = now_ns;
	pthread_mutex_unlock(&governor->lock);
}

static int publish(struct governor *governor, uint64_t now_ns, struct error *err)
{
	const struct machine_status *status = machine_status(governor->machine);
	struct publishers *publishers = governor->opts.publishers;

	if (now_ns < governor->renew_ns && machine_same_decision(status, &governor->published))
		return 0;
	/* Spins may have begun to fail because the affinity changed. */
	if (status->state == STATE_OFF && governor->published.state != STATE_OFF)
		governor->scan_gap_ns = MIN(governor->scan_gap_ns, SCAN_SOON_NS);
	governor->published = *status;
	governor->renew_ns = now_ns + RENEW_EVERY_NS;
	decision_page_publish(&publishers->decisions, status, now_ns + LEASE_NS);
	/* Nobody wakes a spinner, so who wakes whom is only telling while all park. */
	roles_count_wakeups(governor->opts.roles,
			    !governor->view.totals.reported || !(status->roles[DISPATCHER].spin_ns |
								 status->roles[WORKER].spin_ns));
	return pin_publish(publishers->pin, status, now_ns + LEASE_NS, err);
}

static void repin(struct governor *governor)
{
	struct error err;
	bool astray = pin_repin(governor->opts.publishers->pin, &err);

	if (astray && !governor->pin_is_astray) {
		error_prefix(&err, "decisions reach only clients and those who hold the old map: ");
		post_event(governor, 1, &err);
	}
	governor->pin_is_astray = astray;
}

static void ask_about_probes(struct governor *governor, const struct period *period,
			     uint64_t now_ns)
{
	const struct machine_status *status = machine_status(governor->machine);
	const struct probe_wishes wishes = {
		.untraced =
			!governor->opts.exact && sampling_step(&governor->sampling, period, status),
		.counted = machine_counts(status),
		.by_client = governor->progress,
	};

	/* The probes come back for a new rate of waits, which a second CPU would explain. */
	if (governor->probes.wants_untraced && !wishes.untraced &&
	    thread_scan_result(governor->scan)->allowed_cpus == 1 &&
	    now_ns - governor->scan_ns >= SCAN_SOON_NS)
		scan_threads(governor, now_ns);
	if (probe_control_ask(&governor->probes, wishes))
		eventfd_write(governor->event_fd, 1);
}

static int run_period(struct governor *governor, struct error *err)
{
	struct recorder *recorder = governor->opts.recorder;
	uint64_t now_ns = monotonic_ns();
	/* A long period that ends just too early must not put it off for another. */
	bool upkeep = now_ns + machine_status(governor->machine)->next_period_ns / 2 >=
		      governor->upkeep_ns;
	struct period period;
	int result;

	observe(governor, now_ns, &period);
	step(governor, now_ns, &period);
	if (upkeep) {
		repin(governor);
		governor->upkeep_ns = now_ns + RENEW_EVERY_NS;
		governor->renew_ns = now_ns;
	}
	result = publish(governor, now_ns, err);
	if (!result && governor->poller)
		result = poller_step(governor->poller, &period,
				     machine_status(governor->machine)->idle_poll.is_on,
				     thread_scan_result(governor->scan), now_ns, err);
	ask_about_probes(governor, &period, now_ns);
	if (!result && recorder)
		result = recorder_add(recorder, &period, machine_status(governor->machine), err);
	if (!result && recorder && upkeep)
		result = recorder_flush(recorder, err);
	return result;
}

static uint64_t latest_wakeup_ns(const struct governor *governor)
{
	if (machine_status(governor->machine)->idle_poll.is_on)
		return MIN(governor->upkeep_ns, governor->stepped_ns + LONGEST_POLLING_SLEEP_NS);
	if (!governor->probes.began_untraced)
		return governor->upkeep_ns;
	return MIN(governor->upkeep_ns, governor->stepped_ns + LONGEST_UNTRACED_SLEEP_NS);
}

/* A period that began without the probes is no sample, so it should not keep them on for long. */
static uint64_t next_period_ns(const struct governor *governor)
{
	uint64_t ns = machine_status(governor->machine)->next_period_ns;

	if (governor->probes.began_untraced && !governor->probes.wants_untraced)
		return MIN(ns, MAX(governor->opts.settings.period_ns, ATTACH_PERIOD_NS));
	return ns;
}

static void *run(void *arg)
{
	struct governor *governor = arg;
	struct error err;
	int result = 0;

	pthread_setname_np(pthread_self(), "wakelat-govern");
	period_timer_hurry_thread();
	while (!result && !governor->stopping) {
		period_timer_sleep(&governor->timer, next_period_ns(governor),
				   latest_wakeup_ns(governor));
		result = run_period(governor, &err);
	}
	decision_page_publish(&governor->opts.publishers->decisions, &(struct machine_status){ 0 },
			      0);
	if (result)
		post_event(governor, result, &err);
	return NULL;
}

static int prepare(struct governor *governor, struct error *err)
{
	struct governor_opts *opts = &governor->opts;

	governor->stop_fd = eventfd(0, EFD_CLOEXEC);
	governor->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (governor->stop_fd < 0 || governor->event_fd < 0)
		return error_system(err, -errno, "start the governor");
	probe_control_init(&governor->probes, opts->roles);
	governor->scan = thread_scan_new(opts->roles, opts->rules, opts->first_pid);
	if (!governor->scan)
		return error_no_memory(err);
	governor->view.cpus = opts->settings.cpus = thread_scan_result(governor->scan)->cpus;
	governor->view.settings = opts->settings;
	memcpy(governor->view.name, opts->publishers->name, sizeof(governor->view.name));
	governor->machine = machine_new(&opts->settings);
	if (opts->guard)
		governor->poller = poller_new(opts->guard, opts->roles);
	if (!governor->machine || (opts->guard && !governor->poller))
		return error_no_memory(err);
	governor->scan_ns = governor->stepped_ns = monotonic_ns();
	governor->scan_gap_ns = FIRST_SCAN_NS;
	governor->timer = period_timer_start(opts->roles, governor->stop_fd, governor->stepped_ns);
	return opts->recorder ? recorder_begin(opts->recorder, &opts->settings, err) : 0;
}

int governor_start(const struct governor_opts *opts, struct governor **out, struct error *err)
{
	struct governor *governor = calloc(1, sizeof(*governor));
	int result;

	if (!governor)
		return error_no_memory(err);
	governor->opts = *opts;
	pthread_mutex_init(&governor->lock, NULL);
	result = prepare(governor, err);
	if (!result)
		result = listener_start(opts->publishers->listener, err);
	if (!result && (result = -pthread_create(&governor->thread, NULL, run, governor)))
		result = error_system(err, result, "start a thread");
	governor->running = !result;
	if (result)
		governor_free(governor);
	else
		*out = governor;
	return result;
}

void governor_stop(struct governor *governor)
{
	if (!governor->running)
		return;
	governor->stopping = true;
	eventfd_write(governor->stop_fd, 1);
	pthread_join(governor->thread, NULL);
	idle_guard_stop(governor->opts.guard);
	governor->running = false;
}

void governor_free(struct governor *governor)
{
	if (!governor)
		return;
	governor_stop(governor);
	free(governor->poller);
	machine_free(governor->machine);
	thread_scan_free(governor->scan);
	close_if_open(governor->event_fd);
	close_if_open(governor->stop_fd);
	free(governor);
}

void governor_view(struct governor *governor, struct group_view *view)
{
	uint64_t open_ns;

	pthread_mutex_lock(&governor->lock);
	*view = governor->view;
	/* The period under way will end in this state too. */
	open_ns = governor->running ? monotonic_ns() - governor->stepped_ns : 0;
	pthread_mutex_unlock(&governor->lock);
	view->totals.state_ns[view->status.state] += open_ns;
	view->totals.polling_ns += view->status.idle_poll.is_on ? open_ns : 0;
	if (governor->poller)
		view->polling = idle_guard_usage(governor->opts.guard);
	view->clients = clients_totals(governor->opts.publishers->clients);
}

int governor_event_fd(const struct governor *governor)
{
	return governor->event_fd;
}

int governor_poll(struct governor *governor, struct error *err)
{
	eventfd_t count;
	int event;

	eventfd_read(governor->event_fd, &count);
	event = governor->running ? probe_control_apply(&governor->probes, err) : 0;
	if (event)
		return event;
	pthread_mutex_lock(&governor->lock);
	event = governor->event;
	if (event)
		*err = governor->event_text;
	governor->event = 0;
	pthread_mutex_unlock(&governor->lock);
	return event;
}
