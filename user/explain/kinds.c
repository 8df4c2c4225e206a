#include "explain/kinds.h"

#include <stdlib.h>

#include "explain/sentences.h"

#define LONG_WAIT (HAS_LONGEST | HAS_CAUSE | HAS_HOLDERS | HAS_SOURCES | HAS_CAVEATS)

/* clang-format off */
const struct kind kinds[FINDING_KINDS] = {
	[FINDING_NO_MATCH] = { "no-match", say_no_match, HAS_REASON, .role = REMARK },
	[FINDING_STARVED] = { "starved", say_starved, LONG_WAIT | HAS_THREADS,
		.gate = { .total = { BAR_ONE_EVENT } } },
	[FINDING_STALL] = { "stall", say_stall, LONG_WAIT | HAS_TIME,
		.gate = { .total = { BAR_ONE_EVENT } } },
	[FINDING_THROTTLED] = { "throttled", say_throttled, HAS_QUOTA,
		.gate = { .total = { BAR_LIMIT, BAR_ONE_EVENT } } },
	[FINDING_BUDGET] = { "budget", say_budget, 0,
		.gate = { .total = { BAR_LIMIT, BAR_THROUGHPUT, BAR_ONE_EVENT } } },
	[FINDING_NEIGHBOURS] = { "neighbours", say_neighbours, HAS_SHARE | HAS_HOLDERS,
		.gate = { { BAR_TAIL, BAR_BUSY_TAIL, BAR_THROUGHPUT, BAR_ONE_EVENT }, BAR_ONE_THREAD } },
	[FINDING_OWN_THREADS] = { "own-threads", say_own_threads, HAS_SHARE | HAS_HOLDERS,
		.gate = { { BAR_CROWDED_TAIL, BAR_CROWDED, BAR_ONE_EVENT }, BAR_ONE_THREAD } },
	[FINDING_PINNED] = { "pinned", say_pinned, HAS_CPUS, .role = REMARK },
	[FINDING_INTERRUPTS] = { "interrupts", say_interrupts, HAS_SHARE | HAS_SOURCES,
		.gate = { { BAR_TAIL, BAR_BUSY_TAIL, BAR_THROUGHPUT, BAR_INTERRUPTS, BAR_ONE_EVENT },
			  BAR_ONE_THREAD } },
	[FINDING_STEAL] = { "steal", say_steal, HAS_SHARE | HAS_SOURCES,
		.gate = { { BAR_TAIL, BAR_BUSY_TAIL, BAR_STEAL, BAR_ONE_EVENT }, BAR_ONE_THREAD } },
	[FINDING_IDLE_EXIT] = { "idle-exit", say_idle_exit, HAS_SHARE,
		.gate = { { BAR_TAIL, BAR_ONE_EVENT }, BAR_ONE_THREAD }, .verdict = "idle" },
	[FINDING_UNKNOWN] = { "unknown", say_unknown, HAS_SHARE | HAS_CAVEATS,
		.gate = { { BAR_TAIL, BAR_BUSY_TAIL, BAR_THROUGHPUT, BAR_ONE_EVENT }, BAR_ONE_THREAD } },
	[FINDING_DISK] = { "disk", say_disk, HAS_DISK, .role = OF_BLOCKS,
		.gate = { .total = { BAR_LONG_BLOCKS, BAR_SLOW_DISK, BAR_BUSY_DISK, BAR_ALL_DISK,
				     BAR_REREAD } } },
	[FINDING_MEMORY] = { "memory", say_memory, 0, .role = OF_BLOCKS,
		.gate = { .total = { BAR_MEMORY } } },
	[FINDING_BLOCKED] = { "blocked", say_blocked, HAS_THREADS | HAS_LONGEST | HAS_CHAIN,
		.role = OF_BLOCKS,
		.gate = { .total = { BAR_LONG_BLOCKS, BAR_ALWAYS_BLOCKED, BAR_ONE_EVENT } } },
	[FINDING_CPU_BOUND] = { "cpu-bound", say_cpu_bound, HAS_THREADS, .role = OF_OWN_WORK,
		.gate = { .total = { BAR_ONE_EVENT } } },
};
/* clang-format on */

char *finding_text(const struct finding *finding, enum time_zone zone)
{
	char *text = NULL;
	size_t size;
	struct sentence sentence = { open_memstream(&text, &size), finding, zone };

	if (!sentence.out)
		return NULL;
	kinds[finding->kind].say(&sentence);
	if (finding->induced_ns)
		fprintf(sentence.out, " Its other threads were blocked for %s because of it.",
			format_duration(finding->induced_ns).text);
	if (!fclose(sentence.out))
		return text;
	free(text);
	return NULL;
}
