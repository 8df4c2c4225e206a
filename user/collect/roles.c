#include "collect/roles.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "collect/sched_skeleton.h"

struct roles {
	struct roles_control *control;
	struct mapped_array counts;
	struct bell bell;
	uint32_t cpus;
	struct roles_counts *last; /* by CPU */
};

void roles_configure(struct sched_bpf *skeleton, const struct roles_config *config, int cpus)
{
	bpf_map__set_max_entries(skeleton->maps.roles_counts, config ? cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.roles_bell, getpagesize());
	if (!config)
		return;
	skeleton->rodata->roles_config = *config;
	skeleton->rodata->config.to_roles = true;
	skeleton->rodata->config.stamp_waking = true;
}

int roles_new(struct sched_bpf *skeleton, struct roles **out, struct error *err)
{
	struct roles *roles = calloc(1, sizeof(*roles));
	int result;

	if (!roles)
		return error_no_memory(err);
	roles->control = &skeleton->bss->roles_control;
	roles->cpus = bpf_map__max_entries(skeleton->maps.roles_counts);
	roles->last = aligned_alloc(CACHE_LINE, roles->cpus * sizeof(*roles->last));
	result = roles->last ? 0 : error_no_memory(err);
	if (!result)
		result = mapped_array_reach(&roles->counts, skeleton->maps.roles_counts,
					    roles->cpus, err);
	if (!result)
		result = bell_open(&roles->bell, skeleton->maps.roles_bell,
				   &roles->control->bell_armed, err);
	if (result) {
		roles_free(roles);
		return result;
	}
	memset(roles->last, 0, roles->cpus * sizeof(*roles->last));
	*out = roles;
	return 0;
}

void roles_free(struct roles *roles)
{
	if (!roles)
		return;
	bell_close(&roles->bell);
	mapped_array_release(&roles->counts);
	free(roles->last);
	free(roles);
}

static uint64_t growth(const __u64 *live, __u64 *last)
{
	uint64_t before = *last;

	*last = LOAD(*live);
	return *last - before;
}

static void read_cpu(const struct roles_counts *live, struct roles_counts *last,
		     struct roles_sample *sample)
{
	bool any_woken = growth(&live->woken, &last->woken);

	sample->outsiders_ns += growth(&live->outsiders_ns, &last->outsiders_ns);
	for (int role = 0; role < GROUP_ROLES; role++) {
		sample->preempted_ns[role] +=
			growth(&live->preempted_ns[role], &last->preempted_ns[role]);
		for (int bucket = 0; any_woken && bucket < LINEAR_BUCKETS; bucket++) {
			uint32_t added = LOAD(live->histograms[role][bucket]) -
					 last->histograms[role][bucket];

			last->histograms[role][bucket] += added;
			sample->histograms[role][bucket] += added;
			sample->woken += added;
		}
	}
}

void roles_read(struct roles *roles, struct roles_sample *sample)
{
	const struct roles_counts *live = roles->counts.items;
	int64_t awake = 0;

	*sample = (struct roles_sample){ 0 };
	for (uint32_t cpu = 0; cpu < roles->cpus; cpu++) {
		read_cpu(&live[cpu], &roles->last[cpu], sample);
		awake += LOAD(live[cpu].awake_workers);
	}
	sample->awake_workers = MAX(awake, 0);
}

void roles_set_dispatcher(struct roles *roles, uint32_t tid)
{
	STORE(roles->control->dispatcher_tid, tid);
}

struct bell *roles_bell(struct roles *roles)
{
	return &roles->bell;
}
