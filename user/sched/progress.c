#include "sched/progress.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sched/skeleton.h"

#define CHANNELS_INSIDE 8192

/* A group that sends this often in the time is taken to do its work on the network. */
#define LISTEN_MS 10
#define SENDS_OF_A_SERVICE 4

struct progress {
	struct sched_bpf *skeleton;
	struct bpf_link *on_send;
	struct bpf_link *on_syscall;
	struct mapped_array counts;
	uint32_t cpus;
	struct progress_counts last;
};

void progress_configure(struct sched_bpf *skeleton, bool wanted, int cpus)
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

	bpf_map__set_max_entries(skeleton->maps.progress_counts, wanted ? cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.progress_inside, wanted ? CHANNELS_INSIDE : 1);
	bpf_program__set_autoload(skeleton->progs.progress_on_syscall, wanted);
	bpf_program__set_autoattach(skeleton->progs.progress_on_syscall, false);
	bpf_program__set_autoload(skeleton->progs.progress_on_send, wanted);
	bpf_program__set_autoattach(skeleton->progs.progress_on_send, false);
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
	}
	return sum;
}

static bool sends_often(const struct progress *progress)
{
	uint64_t enough = sum_counts(progress).sends + SENDS_OF_A_SERVICE;

	for (int ms = 0; ms < LISTEN_MS && sum_counts(progress).sends < enough; ms += 2)
		usleep(2000);
	return sum_counts(progress).sends >= enough;
}

int progress_attach(struct progress *progress, struct error *err)
{
	struct sched_bpf *skeleton = progress->skeleton;

	progress->on_send = bpf_program__attach(skeleton->progs.progress_on_send);
	skeleton->bss->progress_sends_hooked = !!progress->on_send;
	if (progress->on_send && sends_often(progress))
		return 0;
	progress->on_syscall = bpf_program__attach(skeleton->progs.progress_on_syscall);
	return progress->on_syscall ? 0 : error_system(err, -errno, "attach the count of writes");
}

void progress_detach(struct progress *progress)
{
	bpf_link__destroy(progress->on_syscall);
	bpf_link__destroy(progress->on_send);
	progress->on_syscall = progress->on_send = NULL;
}

struct progress_counts progress_read(struct progress *progress)
{
	const struct progress_counts before = progress->last;

	progress->last = sum_counts(progress);
	return (struct progress_counts){
		.sends = progress->last.sends - before.sends,
		.writes = progress->last.writes - before.writes,
		.bytes = progress->last.bytes - before.bytes,
	};
}
