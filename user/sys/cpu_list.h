/* The kernel's lists of CPUs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	MOST_CPUS = 8192 /* the largest NR_CPUS */
};

struct cpu_list {
	uint64_t words[MOST_CPUS / 64];
	uint32_t count;
	uint32_t end; /* one more than the highest */
	char text[4096];
};

/* `name` is "online", "present" or "isolated". Returns 0, or -errno and an empty list. */
int cpu_list_read(const char *name, struct cpu_list *list);

static inline bool cpu_list_has(const struct cpu_list *list, uint32_t cpu)
{
	return cpu < list->end && list->words[cpu / 64] >> cpu % 64 & 1;
}
