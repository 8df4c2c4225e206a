#include "sched/progress.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "probe/hooks.h"
#include "sched/skeleton.h"
#include "sys/kernel_btf.h"

#define CHANNELS_INSIDE 8192

/* A group that sends this often in the time is taken to do its work on the network. */
#define LISTEN_MS 10
#define SENDS_OF_A_SERVICE 4
/* So is one that had this many requests a second when they were last timed. */
#define REQUESTS_OF_A_SERVICE 100

struct progress {
	struct sched_bpf *skeleton;
	bool served_requests;
	uint64_t requests_before; /* the attach */
	struct mapped_array counts;
	struct mapped_array latencies;
	uint32_t cpus;
	struct progress_counts last;
	struct request_counts last_latencies;
};

static void configure_hook(struct bpf_program *program, bool is_wanted)
{
	bpf_program__set_autoload(program, is_wanted);
	bpf_program__set_autoattach(program, false);
}

void progress_configure(struct sched_bpf *skeleton, bool wanted, const struct kernel_hooks *kernel,
			int cpus)
{
	/* The first argument of each is the descriptor. */
	static const __u8 calls[PROGRESS_CALLS] = {
		[SYS_read] = CALL_READS,      [SYS_readv] = CALL_READS,
		[SYS_recvfrom] = CALL_READS,  [SYS_recvmsg] = CALL_READS,
		[SYS_recvmmsg] = CALL_READS,  [SYS_write] = CALL_WRITES,
		[SYS_writev] = CALL_WRITES,   [SYS_pwrite64] = CALL_WRITES,
		[SYS_pwritev] = CALL_WRITES,  [SYS_pwritev2] = CALL_WRITES,
		[SYS_sendto] = CALL_WRITES,   [SYS_sendmsg] = CALL_WRITES,
		[SYS_sendfile] = CALL_WRITES, [SYS_sendmmsg] = CALL_SENDS_MANY,
	};
	bool has_data_ready = wanted && kernel->has_sockets;

	bpf_map__set_max_entries(skeleton->maps.progress_counts, wanted ? cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.progress_inside, wanted ? CHANNELS_INSIDE : 1);
	bpf_map__set_max_entries(skeleton->maps.request_counts, wanted ? cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.request_stamps,
				 wanted ? 1 << REQUEST_STAMP_BITS : 1);
	configure_hook(skeleton->progs.progress_on_syscall, wanted);
	configure_hook(skeleton->progs.progress_on_send, wanted);
	configure_hook(skeleton->progs.progress_on_transmit, wanted);
	configure_hook(skeleton->progs.progress_on_read, wanted);
	configure_hook(skeleton->progs.progress_on_data_ready, has_data_ready);
	configure_hook(skeleton->progs.progress_on_segment, wanted && !has_data_ready);
	for (int number = 0; number < PROGRESS_CALLS; number++)
		skeleton->rodata->progress_calls[number] = calls[number];
}

int progress_new(struct sched_bpf *skeleton, struct progress **out, struct error *err)
{
	struct progress *progress = aligned_alloc(CACHE_LINE, sizeof(*progress));
	int result;

	if (!progress)
		return error_no_memory(err);
	*progress = (struct progress){
		.skeleton = skeleton,
		.cpus = bpf_map__max_entries(skeleton->maps.progress_counts),
	};
	result = mapped_array_open(&progress->counts, skeleton->maps.progress_counts, err);
	if (!result)
		result =
			mapped_array_open(&progress->latencies, skeleton->maps.request_counts, err);
	if (result)
		progress_free(progress);
	else
		*out = progress;
	return result;
}

void progress_free(struct progress *progress)
{
	if (!progress)
		return;
	progress_detach(progress);
	mapped_array_release(&progress->latencies);
	mapped_array_release(&progress->counts);
	free(progress);
}

static struct progress_counts sum_counts(const struct progress *progress)
{
	const struct progress_counts *live = progress->counts.items;
	struct progress_counts sum = { 0 };

	for (uint32_t cpu = 0; cpu < progress->cpus; cpu++) {
		sum.sends += load_acquire(live[cpu].sends);
		sum.writes += load_acquire(live[cpu].writes);
		sum.bytes += load_acquire(live[cpu].bytes);
		sum.requests += load_acquire(live[cpu].requests);
	}
	return sum;
}

static uint64_t network_events(const struct progress *progress)
{
	struct progress_counts sum = sum_counts(progress);

	return sum.sends + sum.requests;
}

static bool is_a_service(const struct progress *progress)
{
	uint64_t enough = network_events(progress) + SENDS_OF_A_SERVICE;

	if (progress->served_requests)
		return true;
	for (int ms = 0; ms < LISTEN_MS && network_events(progress) < enough; ms += 2)
		usleep(2000);
	return network_events(progress) >= enough;
}

/* Those on arrivals come last, so that no request is seen to begin and not to end. */
#define REQUEST_HOOKS(skeleton)                                                                    \
	{                                                                                          \
		HOOK(skeleton, progress_on_transmit), HOOK(skeleton, progress_on_read),            \
			HOOK(skeleton, progress_on_segment),                                       \
			HOOK(skeleton, progress_on_data_ready)                                     \
	}

int progress_attach(struct progress *progress, bool with_writes, struct error *err)
{
	struct sched_bpf *skeleton = progress->skeleton;
	const struct hook hooks[] = REQUEST_HOOKS(skeleton);
	int result;

	progress->requests_before = sum_counts(progress).requests;
	skeleton->bss->requests_timed_since_ns = monotonic_ns();
	result = attach_in_order(hooks, ARRAY_SIZE(hooks), err);
	if (result || !with_writes)
		return result;
	skeleton->links.progress_on_send = bpf_program__attach(skeleton->progs.progress_on_send);
	skeleton->bss->progress_sends_hooked = !!skeleton->links.progress_on_send;
	return is_a_service(progress)
		       ? 0
		       : attach_in_order(&HOOK(skeleton, progress_on_syscall), 1, err);
}

void progress_detach(struct progress *progress)
{
	struct sched_bpf *skeleton = progress->skeleton;
	const struct hook hooks[] = REQUEST_HOOKS(skeleton);

	if (skeleton->links.progress_on_transmit)
		progress->served_requests =
			(sum_counts(progress).requests - progress->requests_before) *
				(NS_PER_S / REQUESTS_OF_A_SERVICE) >
			monotonic_ns() - skeleton->bss->requests_timed_since_ns;
	detach_in_reverse(&HOOK(skeleton, progress_on_syscall), 1);
	detach_in_reverse(&HOOK(skeleton, progress_on_send), 1);
	detach_in_reverse(hooks, ARRAY_SIZE(hooks));
}

/* A bucket can lose a request that was read before. Its next request then makes up for that. */
static void read_latencies(struct progress *progress, uint64_t latencies[REQUEST_BUCKETS])
{
	const struct request_counts *live = progress->latencies.items;
	uint32_t *last = progress->last_latencies.latencies;
	struct request_counts sum = { 0 };

	for (uint32_t cpu = 0; cpu < progress->cpus; cpu++)
		for (int i = 0; i < REQUEST_BUCKETS; i++)
			sum.latencies[i] += load_acquire(live[cpu].latencies[i]);
	for (int i = 0; i < REQUEST_BUCKETS; i++) {
		int32_t added = MAX((int32_t)(sum.latencies[i] - last[i]), 0);

		latencies[i] += added;
		last[i] += added;
	}
}

struct progress_counts progress_read(struct progress *progress, uint64_t latencies[REQUEST_BUCKETS])
{
	const struct progress_counts before = progress->last;

	progress->last = sum_counts(progress);
	if (progress->last.requests != before.requests)
		read_latencies(progress, latencies);
	return (struct progress_counts){
		.sends = progress->last.sends - before.sends,
		.writes = progress->last.writes - before.writes,
		.bytes = progress->last.bytes - before.bytes,
	};
}
