#include "govern/governor.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "fastpath/recording.h"
#include "fastpath/sampling.h"
#include "govern/census.h"
#include "govern/pace.h"

#define RENEW_EVERY_NS (LEASE_NS * UINT64_C(2) / 5)

/* A command changes most as it starts, so the gap between censuses grows from short to long. */
#define FIRST_CENSUS_NS (2 * NS_PER_MS)
#define CENSUS_SOON_NS (25 * NS_PER_MS)
#define CENSUS_EVERY_NS (200 * NS_PER_MS)

struct governor {
	struct governor_opts opts;
	struct machine *machine;
	struct census *census;
	pthread_t thread;
	bool running;
	atomic_bool stopping;
	atomic_bool wants_rest;	 /* of the probes */
	atomic_bool probes_rest; /* some or all are off */
	int stop_fd;
	int notice_fd;

	/* The thread's own. */
	struct pace pace;
	struct sampling sampling;
	struct machine_status published;
	uint64_t renew_ns;
	uint64_t upkeep_ns;
	uint64_t census_ns;
	uint64_t census_gap_ns;
	bool pin_is_astray;
	bool began_untraced; /* the period under way */

	/* Only the thread writes these, so it reads them without the lock. */
	pthread_mutex_t lock;
	struct group_view view;
	uint64_t stepped_ns;

	/* Guarded by the lock. */
	int notice;
	struct error notice_text;
};

static void post_notice(struct governor *governor, int notice, const struct error *err)
{
	pthread_mutex_lock(&governor->lock);
	governor->notice = notice;
	governor->notice_text = *err;
	pthread_mutex_unlock(&governor->lock);
	eventfd_write(governor->notice_fd, 1);
}

static void take_census(struct governor *governor, uint64_t now_ns)
{
	struct outlets *outlets = governor->opts.outlets;
	const struct census_result *result = census_result(governor->census);

	census_take(governor->census, clients_dispatcher_hint(outlets->clients), &outlets->board,
		    now_ns);
	governor->census_ns = now_ns;
	governor->census_gap_ns = MIN(2 * governor->census_gap_ns, CENSUS_EVERY_NS);
	pthread_mutex_lock(&governor->lock);
	governor->view.cpus = result->cpus;
	memcpy(governor->view.roles, result->roles, sizeof(result->roles));
	pthread_mutex_unlock(&governor->lock);
}

static bool census_is_due(const struct governor *governor, const struct roles_sample *sample,
			  uint64_t now_ns)
{
	uint64_t since_ns = now_ns - governor->census_ns;

	/* Running on more CPUs than it was allowed gives away a change of affinity. */
	if (sample->cpus_used > census_result(governor->census)->allowed_cpus)
		return since_ns >= FIRST_CENSUS_NS;
	return (sample->cpus_used || governor->began_untraced) &&
	       since_ns >= governor->census_gap_ns;
}

/* Returns false, and an empty sample, unless the probes were on for the whole period. */
static bool read_kernel(struct governor *governor, uint64_t now_ns, struct roles_sample *sample)
{
	bool whole = !governor->began_untraced;

	roles_read(governor->opts.roles, now_ns, sample);
	governor->began_untraced = governor->probes_rest;
	if (whole && !governor->began_untraced)
		return true;
	*sample = (struct roles_sample){ 0 };
	return false;
}

static void observe(struct governor *governor, uint64_t now_ns, struct period *period)
{
	const struct machine_status *status = machine_status(governor->machine);
	struct roles_sample sample;
	bool untraced = !read_kernel(governor, now_ns, &sample);
	uint64_t unseen = 0; /* handoffs that the kernel did not count */

	*period = (struct period){
		.length_ns = now_ns - governor->stepped_ns,
		.untraced = untraced,
		.cpu_ns = sample.run_ns,
		.neighbours_ns = sample.outsiders_ns,
		.awake = sample.awake_workers,
	};
	clients_drain(governor->opts.outlets->clients, now_ns, governor->opts.settings.bucket_ns,
		      period);
	for (enum side side = 0; side < SIDES; side++) {
		struct period_side *self = &period->sides[side];
		uint64_t spins = gaps_total(self->won) + self->lost;

		for (int i = 0; i < WINDOW_BUCKETS; i++)
			self->latencies[i] += sample.histograms[side][i];
		self->preempted_ns = sample.preempted_ns[side];
		self->used = governor->view.ledger.reported ? spins : status->sides[side].spin_ns;
		unseen += gaps_total(self->won) + (period->untraced ? gaps_total(self->parked) : 0);
	}
	if (census_is_due(governor, &sample, now_ns))
		take_census(governor, now_ns);
	period->cpus = census_result(governor->census)->cpus;
	period_clamp(period);
	pace_note_work(&governor->pace, sample.woken + unseen, now_ns);
}

static void step(struct governor *governor, uint64_t now_ns, const struct period *period)
{
	const struct machine_status *status = machine_status(governor->machine);
	struct group_view *view = &governor->view;

	pthread_mutex_lock(&governor->lock);
	ledger_add(&view->ledger, period, status);
	machine_step(governor->machine, period);
	view->status = *status;
	for (enum side side = 0; side < SIDES; side++)
		if (status->sides[side].median)
			view->medians[side] = status->sides[side].median;
	governor->stepped_ns = now_ns;
	pthread_mutex_unlock(&governor->lock);
}

static int publish(struct governor *governor, uint64_t now_ns, struct error *err)
{
	const struct machine_status *status = machine_status(governor->machine);
	struct outlets *outlets = governor->opts.outlets;

	if (now_ns < governor->renew_ns && machine_same_decision(status, &governor->published))
		return 0;
	/* Spins may have begun to fail because the affinity changed. */
	if (status->state == STATE_OFF && governor->published.state != STATE_OFF)
		governor->census_gap_ns = MIN(governor->census_gap_ns, CENSUS_SOON_NS);
	governor->published = *status;
	governor->renew_ns = now_ns + RENEW_EVERY_NS;
	board_publish(&outlets->board, status, now_ns + LEASE_NS);
	/* Nobody wakes a spinner, so who wakes whom is only telling while all park. */
	roles_count_wakeups(governor->opts.roles,
			    !governor->view.ledger.reported || !(status->sides[DISPATCHER].spin_ns |
								 status->sides[WORKER].spin_ns));
	return pin_publish(outlets->pin, status, now_ns + LEASE_NS, err);
}

static void mend_pin(struct governor *governor)
{
	struct error err;
	bool astray = pin_mend(governor->opts.outlets->pin, &err);

	if (astray && !governor->pin_is_astray) {
		error_prefix(&err, "decisions reach only clients and those who hold the old map: ");
		post_notice(governor, 1, &err);
	}
	governor->pin_is_astray = astray;
}

static void ask_about_probes(struct governor *governor, const struct period *period)
{
	bool rest = sampling_step(&governor->sampling, period);

	if (rest == governor->wants_rest)
		return;
	governor->wants_rest = rest;
	eventfd_write(governor->notice_fd, 1);
}

static int run_period(struct governor *governor, struct error *err)
{
	struct recorder *recorder = governor->opts.recorder;
	uint64_t now_ns = monotonic_ns();
	bool upkeep = now_ns >= governor->upkeep_ns;
	struct period period;
	int result;

	observe(governor, now_ns, &period);
	step(governor, now_ns, &period);
	if (upkeep) {
		mend_pin(governor);
		governor->upkeep_ns = now_ns + RENEW_EVERY_NS;
		governor->renew_ns = now_ns;
	}
	result = publish(governor, now_ns, err);
	if (!governor->opts.exact)
		ask_about_probes(governor, &period);
	if (!result && recorder)
		result = recorder_add(recorder, &period, machine_status(governor->machine), err);
	if (!result && recorder && upkeep)
		result = recorder_flush(recorder, err);
	return result;
}

static void *run(void *arg)
{
	struct governor *governor = arg;
	struct error err;
	int result = 0;

	pthread_setname_np(pthread_self(), "wakelat-govern");
	pace_hurry_thread();
	while (!result && !governor->stopping) {
		pace_sleep(&governor->pace, machine_status(governor->machine)->next_period_ns,
			   governor->upkeep_ns);
		result = run_period(governor, &err);
	}
	board_publish(&governor->opts.outlets->board, &(struct machine_status){ 0 }, 0);
	if (result)
		post_notice(governor, result, &err);
	return NULL;
}

static int prepare(struct governor *governor, struct error *err)
{
	struct governor_opts *opts = &governor->opts;

	governor->stop_fd = eventfd(0, EFD_CLOEXEC);
	governor->notice_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (governor->stop_fd < 0 || governor->notice_fd < 0)
		return error_system(err, -errno, "start the governor");
	governor->census = census_new(opts->roles, opts->rules, opts->first_pid);
	if (!governor->census)
		return error_no_memory(err);
	governor->view.cpus = opts->settings.cpus = census_result(governor->census)->cpus;
	governor->view.settings = opts->settings;
	memcpy(governor->view.name, opts->outlets->name, sizeof(governor->view.name));
	governor->machine = machine_new(&opts->settings);
	if (!governor->machine)
		return error_no_memory(err);
	governor->census_ns = governor->stepped_ns = monotonic_ns();
	governor->census_gap_ns = FIRST_CENSUS_NS;
	governor->pace = pace_start(opts->roles, governor->stop_fd, governor->stepped_ns);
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
		result = door_start(opts->outlets->door, err);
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
	governor->running = false;
}

void governor_free(struct governor *governor)
{
	if (!governor)
		return;
	governor_stop(governor);
	machine_free(governor->machine);
	census_free(governor->census);
	close_if_open(governor->notice_fd);
	close_if_open(governor->stop_fd);
	free(governor);
}

void governor_view(struct governor *governor, struct group_view *view)
{
	pthread_mutex_lock(&governor->lock);
	*view = governor->view;
	/* The period under way will end in this state too. */
	if (governor->running)
		view->ledger.state_ns[view->status.state] += monotonic_ns() - governor->stepped_ns;
	pthread_mutex_unlock(&governor->lock);
	view->clients = clients_totals(governor->opts.outlets->clients);
}

int governor_notice_fd(const struct governor *governor)
{
	return governor->notice_fd;
}

/* Not on the governor's thread: an attach can wait tens of milliseconds for the kernel. */
static int switch_probes(struct governor *governor, struct error *err)
{
	bool rest = governor->wants_rest;
	int result;

	if (rest == governor->probes_rest || !governor->running)
		return 0;
	governor->probes_rest = true;
	result = roles_rest_probes(governor->opts.roles, rest, err);
	governor->probes_rest = rest;
	return result;
}

int governor_tend(struct governor *governor, struct error *err)
{
	eventfd_t count;
	int notice;

	eventfd_read(governor->notice_fd, &count);
	notice = switch_probes(governor, err);
	if (notice)
		return notice;
	pthread_mutex_lock(&governor->lock);
	notice = governor->notice;
	if (notice)
		*err = governor->notice_text;
	governor->notice = 0;
	pthread_mutex_unlock(&governor->lock);
	return notice;
}
