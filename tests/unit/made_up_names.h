/*
 * Names for made-up facts. Cgroup N is the unit N.service and lies below cgroup N / 10. In cgroup 0
 * a workload is a process.
 */
#pragma once

#include <stdio.h>

#include "explain/names.h"

static inline const char *made_up_cgroup(void *context, uint64_t id)
{
	static char paths[8][32];
	static unsigned int next;
	char *path = paths[next++ % 8];

	(void)context;
	snprintf(path, sizeof(paths[0]), id ? "/%u.service" : "/", (unsigned int)id);
	return path;
}

static inline struct workload made_up_workload(void *context, uint64_t cgroup, const char *process)
{
	const char *unit = made_up_cgroup(context, cgroup) + 1;

	return (struct workload){ cgroup ? unit : process, unit, "", "", "" };
}

static inline uint64_t made_up_parent(void *context, uint64_t cgroup)
{
	(void)context;
	return cgroup / 10;
}

static inline struct short_text made_up_interrupt(unsigned int source)
{
	struct short_text name;

	snprintf(name.text, sizeof(name.text), "irq%u", source);
	return name;
}

static inline const char *made_up_label(void *labels, enum label_kind kind, uint64_t id)
{
	(void)labels;
	return kind == LABEL_LOCK && id == LOCK_IS_MMAP_LOCK ? "mmap_lock" : "";
}

static const struct namer made_up_names = {
	made_up_workload,	made_up_cgroup, made_up_parent, .interrupt = made_up_interrupt,
	.label = made_up_label,
};
