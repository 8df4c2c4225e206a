#include "sched/requests.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "base/clock.h"
#include "explain/open_requests.h"
#include "explain/thresholds.h"
#include "probe/mapped.h"
#include "sched/interrupt_hooks.h"
#include "sched/request_logs.h"
#include "sched/scan.h"
#include "sched/skeleton.h"
#include "sched/socket_hooks.h"

#define SCAN_PERIOD_NS NS_PER_S
#define LAST_WINDOW_NS (25 * NS_PER_MS)

struct requests {
	struct traffic traffic;
	struct request_logs logs;
	struct socket_hooks hooks;
	struct sched_bpf *skeleton;
	bool pauses_interrupts; /* along with the sockets */
	struct labels *labels;
	struct scan scan;
	file_samples samples; /* of the last scan */
	bool has_last_scan;   /* of the interval */
	int disk_users_fd;
};

/* The coarse clock moves once a jiffy. */
static uint64_t tick_ns(void)
{
	struct timespec step = { 0 };

	clock_getres(CLOCK_MONOTONIC_COARSE, &step);
	return step.tv_nsec;
}

void requests_configure(struct sched_bpf *skeleton, bool are_wanted,
			const struct kernel_hooks *kernel)
{
	skeleton->rodata->requests_config.is_on = are_wanted;
	skeleton->rodata->requests_config.tick_us = tick_ns() / NS_PER_US;
	bpf_map__set_max_entries(skeleton->maps.open_absences,
				 are_wanted ? bpf_map__max_entries(skeleton->maps.threads) : 1);
	bpf_map__set_max_entries(skeleton->maps.disk_users, are_wanted ? DISK_USERS : 1);
	bpf_program__set_autoload(skeleton->progs.scan_files, are_wanted);
	bpf_program__set_autoload(skeleton->progs.on_disk_io, are_wanted);
	socket_hooks_configure(skeleton, are_wanted, kernel);
}

static int take_samples(struct requests *requests)
{
	const char *bytes = requests->scan.bytes.items;

	requests->samples.count = 0;
	for (size_t at = 0; at < requests->scan.bytes.count;) {
		const struct file_sample *sample = (const void *)(bytes + at);

		at += sizeof(*sample);
		if (!vector_push(&requests->samples, sample))
			return -ENOMEM;
		if (sample->role != FILE_LISTENER || sample->peer.protocol != PROTOCOL_UNIX)
			continue;
		if (labels_add_path(requests->labels, sample->peer.address[0], bytes + at,
				    sample->path_length))
			return -ENOMEM;
		at += UNIX_PATH_SIZE + 4;
	}
	return note_suspects(&requests->traffic, &requests->samples);
}

static int scan_files(struct requests *requests, struct error *err)
{
	int result = scan_run(&requests->scan, err);

	return !result && take_samples(requests) ? error_no_memory(err) : result;
}

static int start(struct requests *requests, struct sched_bpf *skeleton, struct error *err)
{
	struct traffic *traffic = &requests->traffic;
	int result;

	traffic->tracks.known_ns = traffic->start_ns = skeleton->bss->opened_ns;
	traffic->trimmed_ns = traffic->connections.seen_since_ns = traffic->start_ns;
	if (request_logs_open(&requests->logs, traffic->source.logs, traffic->start_ns))
		return error_no_memory(err);
	result = socket_hooks_open(&requests->hooks, skeleton, traffic->opts.is_always_on, err);
	traffic->connections.lacks_unix = requests->hooks.lacks_unix_and_udp;
	if (!result)
		result = scan_open(&requests->scan, skeleton->links.scan_files, err);
	return result ? result : scan_files(requests, err);
}

int requests_new(struct sched_bpf *skeleton, const struct traffic_opts *opts,
		 struct interval *first, const struct blame_source *source, struct labels *labels,
		 struct requests **out, struct error *err)
{
	struct requests *requests = calloc(1, sizeof(*requests));
	struct traffic_opts with_tick = *opts;
	int result;

	if (!requests)
		return error_no_memory(err);
	with_tick.tick_ns = tick_ns();
	traffic_init(&requests->traffic, &with_tick, source);
	requests->traffic.interval = first;
	requests->skeleton = skeleton;
	requests->labels = labels;
	requests->disk_users_fd = bpf_map__fd(skeleton->maps.disk_users);
	result = start(requests, skeleton, err);
	if (result)
		requests_free(requests);
	else
		*out = requests;
	return result;
}

void requests_free(struct requests *requests)
{
	if (!requests)
		return;
	socket_hooks_close(&requests->hooks);
	scan_release(&requests->scan);
	free(requests->samples.items);
	request_logs_release(&requests->logs);
	traffic_release(&requests->traffic);
	free(requests);
}

/* What the connections were waiting for is not known until their next event, or a scan. */
static int pause_hooks(struct requests *requests, struct time_span window)
{
	const struct logs *logs = requests->logs.logs;
	struct traffic *traffic = &requests->traffic;

	socket_hooks_detach(&requests->hooks);
	requests->pauses_interrupts =
		traffic->opts.is_always_on && interrupt_hooks_may_pause(logs, window);
	if (requests->pauses_interrupts)
		interrupt_hooks_pause(requests->skeleton, logs);
	if (request_logs_read(&requests->logs, traffic, window.end_ns))
		return -ENOMEM;
	traffic->interval->made_up_ns +=
		sampling_take_made_up(&traffic->connections.sampling, window.end_ns);
	return connections_pause(&traffic->connections, window.end_ns);
}

static void count_pause(struct requests *requests, uint64_t now_ns)
{
	uint64_t ns = now_ns - MIN(now_ns, requests->hooks.since_ns);

	if (requests->hooks.is_attached)
		return;
	requests->traffic.interval->unseen_ns += ns;
	requests->traffic.interval->softirqs_unseen_ns += requests->pauses_interrupts ? ns : 0;
	requests->hooks.since_ns = now_ns;
}

static int resume_hooks(struct requests *requests, uint64_t now_ns, struct error *err)
{
	count_pause(requests, now_ns);
	if (requests->pauses_interrupts &&
	    interrupt_hooks_resume(requests->skeleton, requests->logs.logs, err))
		return -EIO;
	requests->pauses_interrupts = false;
	if (socket_hooks_resume(&requests->hooks, request_logs_events(&requests->logs), err))
		return -EIO;
	connections_resume(&requests->traffic.connections, requests->hooks.since_ns);
	sampling_begin(&requests->traffic.connections.sampling, requests->traffic.tracks.unwatched,
		       requests->hooks.window_ns, requests->traffic.opts.tick_ns);
	return 0;
}

void requests_give_up(struct requests *requests)
{
	if (!requests)
		return;
	requests->hooks.resume_ns = NO_DEADLINE;
	store_seq_cst(*requests->hooks.late_us, 0);
	if (!requests->hooks.is_attached)
		return;
	socket_hooks_detach(&requests->hooks);
	requests->hooks.since_ns = monotonic_ns();
	(void)connections_pause(&requests->traffic.connections, requests->hooks.since_ns);
}

uint64_t requests_deadline(const struct requests *requests)
{
	return requests ? socket_hooks_deadline(&requests->hooks) : NO_DEADLINE;
}

int requests_drain(struct requests *requests, bool is_due, struct error *err)
{
	uint64_t now_ns = monotonic_ns();
	const struct time_span window = { requests->hooks.since_ns, now_ns };
	bool pauses = socket_hooks_need_pause(&requests->hooks,
					      request_logs_events(&requests->logs), now_ns);

	/* Reading takes a good part of a sample's length, and would slow what is being counted. */
	if (!pauses && now_ns < requests->traffic.connections.sampling.sample.end_ns &&
	    request_logs_can_wait(&requests->logs))
		return 0;
	if ((pauses ? pause_hooks(requests, window)
		    : request_logs_read(&requests->logs, &requests->traffic, now_ns)) ||
	    ((is_due || tracks_are_full(&requests->traffic.tracks)) &&
	     traffic_tend(&requests->traffic, now_ns)))
		return error_no_memory(err);
	if (!requests->hooks.is_attached && now_ns >= requests->hooks.resume_ns)
		return resume_hooks(requests, now_ns, err);
	return is_due && now_ns >= requests->scan.start_ns + SCAN_PERIOD_NS &&
			       scan_is_affordable(&requests->scan, now_ns, SCAN_SHARE)
		       ? scan_files(requests, err)
		       : 0;
}

/* So that the interval's last pause has a sample in it. What is always on sums many intervals. */
static int look_once_more(struct requests *requests, struct error *err)
{
	struct socket_hooks *hooks = &requests->hooks;

	if (hooks->is_attached || hooks->resume_ns == NO_DEADLINE)
		return 0;
	hooks->window_ns = LAST_WINDOW_NS;
	if (resume_hooks(requests, monotonic_ns(), err))
		return -EIO;
	usleep(LAST_WINDOW_NS / NS_PER_US);
	return 0;
}

int requests_prepare_end(struct requests *requests, bool is_last, struct error *err)
{
	if ((is_last || !requests->traffic.opts.is_always_on) && look_once_more(requests, err))
		return -EIO;
	requests->has_last_scan = is_last || scan_is_affordable(&requests->scan, monotonic_ns(),
								SCAN_SHARE_AT_REPORT);
	return requests->has_last_scan ? scan_files(requests, err) : 0;
}

static void name_readers(const struct requests *requests, struct interval *interval)
{
	for (size_t i = 0; i < interval->threads.count; i++) {
		struct open_block *block =
			&((struct thread_times *)interval->threads.items[i])->open_block;

		if (block->object != OBJECT_OUTPUT || block->ns < LONG_HOLDUP_NS)
			continue;
		foreach (sample, &requests->samples) {
			if ((*sample)->socket != block->argument)
				continue;
			block->holder = (*sample)->who;
			block->holder_activity = (*sample)->activity;
		}
	}
}

static int take_disk_users(const struct requests *requests, struct interval *interval)
{
	struct disk_user user;
	struct disk_use use;

	for (size_t i = 0;
	     i < DISK_USERS && !bpf_map_get_next_key(requests->disk_users_fd, NULL, &user); i++) {
		struct disk_traffic added = { .who.cgroup = user.cgroup,
					      .who.comm = "writeback",
					      .who.process = "writeback" };

		if (bpf_map_lookup_and_delete_elem(requests->disk_users_fd, &user, &use))
			break;
		memcpy(added.disk, user.disk, sizeof(user.disk));
		if (*user.process)
			added.who = use.who;
		added.bytes = use.bytes;
		added.count = use.count;
		if (!vector_push(&interval->disks, added))
			return -ENOMEM;
	}
	return 0;
}

int requests_end_interval(struct requests *requests, uint64_t end_ns, struct interval *next)
{
	struct traffic *traffic = &requests->traffic;
	struct interval *ended = traffic->interval;

	if (request_logs_read(&requests->logs, traffic, end_ns) || traffic_flush(traffic) ||
	    take_disk_users(requests, ended) ||
	    (requests->has_last_scan && count_open_requests(traffic, &requests->samples)))
		return -ENOMEM;
	name_readers(requests, ended);
	count_pause(requests, end_ns);
	ended->made_up_ns += sampling_take_made_up(&traffic->connections.sampling, end_ns);
	ended->blind_spots |= (requests->has_last_scan ? 0 : BLIND_TO_OPEN_REQUESTS) |
			      (requests->hooks.lacks_unix_and_udp ? BLIND_TO_UNIX_AND_UDP : 0) |
			      (traffic->connections.refused ? BLIND_TO_CONNECTIONS : 0);
	traffic->connections.refused = 0;
	traffic->interval = next;
	traffic->start_ns = end_ns;
	return 0;
}

bool requests_were_held_up(const struct requests *requests, uint32_t kernel_tid, uint64_t time_ns)
{
	const struct track *track = tracks_find(&requests->traffic.tracks, kernel_tid);

	return track && was_held_up(track, time_ns);
}
