#include "explain/kinds.h"

#include <stdlib.h>

#include "explain/sentences.h"

#define LONG_WAIT (HAS_LONGEST | HAS_CAUSE | HAS_HOLDERS | HAS_SOURCES | HAS_CAVEATS)
#define HOLDUP (HAS_LONGEST | HAS_COUNT)
#define BLOCKS (HOLDUP | HAS_THREADS | HAS_STATE | HAS_CHAIN)

/* clang-format off */
const struct kind kinds[FINDING_KINDS] = {
	[FINDING_NO_MATCH] = { "no-match", say_no_match, HAS_REASON, .role = REMARK },
	[FINDING_UNANSWERED] = { "unanswered", say_unanswered, BLOCKS | HAS_PEER | HAS_LOCK | HAS_AGE,
		.role = OF_REQUESTS },
	[FINDING_STARVED] = { "starved", say_starved, LONG_WAIT | HAS_THREADS,
		.gate = { { BAR_ONE_EVENT }, .requests = BARS_IMPOSED } },
	[FINDING_STALL] = { "stall", say_stall, LONG_WAIT | HAS_COUNT | HAS_TIME,
		.gate = { { BAR_ONE_EVENT }, .requests = BARS_IMPOSED } },
	[FINDING_THROTTLED] = { "throttled", say_throttled, HAS_QUOTA,
		.gate = { { BAR_LIMIT, BAR_ONE_EVENT }, .requests = BARS_IMPOSED } },
	[FINDING_BUDGET] = { "budget", say_budget, 0,
		.gate = { { BAR_LIMIT, BAR_THROUGHPUT, BAR_ONE_EVENT }, .requests = BARS_IMPOSED } },
	[FINDING_NEIGHBOURS] = { "neighbours", say_neighbours, HAS_SHARE | HAS_HOLDERS,
		.gate = { { BAR_TAIL, BAR_BUSY_TAIL, BAR_THROUGHPUT, BAR_ONE_EVENT }, BAR_ONE_THREAD,
			  BARS_IMPOSED } },
	[FINDING_OWN_THREADS] = { "own-threads", say_own_threads, HAS_SHARE | HAS_HOLDERS,
		.gate = { { BAR_CROWDED_TAIL, BAR_CROWDED, BAR_ONE_EVENT }, BAR_ONE_THREAD,
			  BARS_IMPOSED } },
	[FINDING_PINNED] = { "pinned", say_pinned, HAS_CPUS, .role = REMARK },
	[FINDING_INTERRUPTS] = { "interrupts", say_interrupts, HAS_SHARE | HAS_SOURCES,
		.gate = { { BAR_TAIL, BAR_BUSY_TAIL, BAR_THROUGHPUT, BAR_INTERRUPTS, BAR_ONE_EVENT },
			  BAR_ONE_THREAD, BARS_IMPOSED } },
	[FINDING_STEAL] = { "steal", say_steal, HAS_SHARE | HAS_SOURCES,
		.gate = { { BAR_TAIL, BAR_BUSY_TAIL, BAR_STEAL, BAR_ONE_EVENT }, BAR_ONE_THREAD,
			  BARS_IMPOSED } },
	[FINDING_IDLE_EXIT] = { "idle-exit", say_idle_exit, HAS_SHARE,
		.gate = { { BAR_TAIL, BAR_ONE_EVENT }, BAR_ONE_THREAD, BARS_IMPOSED },
		.verdict = "idle" },
	[FINDING_UNKNOWN] = { "unknown", say_unknown, HAS_SHARE | HAS_CAVEATS,
		.gate = { { BAR_TAIL, BAR_BUSY_TAIL, BAR_THROUGHPUT, BAR_ONE_EVENT }, BAR_ONE_THREAD,
			  BARS_UNEXPLAINED } },
	[FINDING_DISK] = { "disk", say_disk, HAS_DISK, .role = OF_BLOCKS,
		.gate = { { BAR_LONG_BLOCKS, BAR_SLOW_DISK, BAR_BUSY_DISK, BAR_ALL_DISK, BAR_REREAD },
			  .requests = BARS_OCCASIONAL } },
	[FINDING_MEMORY] = { "memory", say_memory, 0, .role = OF_BLOCKS,
		.gate = { { BAR_MEMORY }, .requests = BARS_IMPOSED } },
	[FINDING_BLOCKED] = { "blocked", say_blocked, BLOCKS, .role = OF_BLOCKS,
		.gate = { { BAR_LONG_BLOCKS, BAR_ALWAYS_BLOCKED, BAR_ONE_EVENT },
			  .requests = BARS_IMPOSED } },
	[FINDING_KERNEL_LOCK] = { "kernel-lock", say_blocked, BLOCKS | HAS_LOCK, .role = OF_BLOCKS,
		.gate = { { BAR_LONG_BLOCKS, BAR_ONE_EVENT }, .requests = BARS_IMPOSED } },
	[FINDING_PAUSE] = { "pause", say_pause, BLOCKS, .role = OF_REQUESTS,
		.gate = { .requests = BARS_IMPOSED } },
	[FINDING_LONG_RUN] = { "long-run", say_long_run, HOLDUP | HAS_THREADS, .role = OF_REQUESTS,
		.gate = { .requests = BARS_IMPOSED } },
	[FINDING_BACKEND] = { "backend", say_backend, HOLDUP | HAS_PEER | HAS_CHAIN,
		.role = OF_REQUESTS, .gate = { .requests = BARS_STEADY } },
	[FINDING_NETWORK] = { "network", say_network, HOLDUP | HAS_PEER | HAS_HOLD,
		.role = OF_REQUESTS, .gate = { .requests = BARS_OCCASIONAL } },
	[FINDING_SATURATED] = { "saturated", say_saturated, HOLDUP | HAS_STATE | HAS_QUEUE,
		.role = OF_REQUESTS, .gate = { .requests = BARS_OCCASIONAL } },
	[FINDING_WORK] = { "work", say_work, HOLDUP | HAS_THREADS, .role = OF_REQUESTS,
		.gate = { .requests = BARS_STEADY } },
	[FINDING_INTERNAL] = { "internal", say_internal, HOLDUP | HAS_STATE, .role = OF_REQUESTS,
		.gate = { .requests = BARS_UNEXPLAINED } },
	[FINDING_CPU_BOUND] = { "cpu-bound", say_cpu_bound, HAS_THREADS, .role = OF_OWN_WORK,
		.gate = { .total = { BAR_ONE_EVENT } } },
};
/* clang-format on */

char *finding_text(const struct finding *finding, enum time_zone zone)
{
	char *text = NULL;
	size_t size;
	struct sentence sentence = { open_memstream(&text, &size), finding, .zone = zone };

	if (!sentence.out)
		return NULL;
	kinds[finding->kind].sentence(&sentence);
	if (finding->is_usual)
		fputs(" " AS_USUAL, sentence.out);
	if (!fclose(sentence.out))
		return text;
	free(text);
	return NULL;
}
