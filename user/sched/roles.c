#include "sched/roles.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/vector.h"
#include "probe/grace.h"
#include "probe/hooks.h"
#include "sched/skeleton.h"
#include "run_clock.h"

struct roles {
	struct sched_bpf *skeleton;
	struct roles_control *control;
	struct mapped_array counts;
	struct mapped_array members;
	struct mapped_array in_use;
	uint32_t member_slots;
	VECTOR(struct listed_member) list;
	struct doorbell doorbell;
	struct progress *progress;
	uint32_t cpus;
	struct roles_counts *last; /* by CPU */
};

void roles_configure(struct sched_bpf *skeleton, const struct roles_config *config,
		     const struct kernel_hooks *kernel, int cpus)
{
	uint32_t slots = bpf_map__max_entries(skeleton->maps.threads);

	bpf_map__set_max_entries(skeleton->maps.roles_members, config ? slots : 1);
	bpf_map__set_max_entries(skeleton->maps.roles_in_use, config ? slots / 64 : 1);
	bpf_map__set_max_entries(skeleton->maps.roles_counts, config ? cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.roles_doorbell, getpagesize());
	bpf_program__set_autoload(skeleton->progs.roles_settle, config);
	progress_configure(skeleton, config, kernel, cpus);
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
	roles->skeleton = skeleton;
	roles->control = &skeleton->bss->roles_control;
	roles->cpus = bpf_map__max_entries(skeleton->maps.roles_counts);
	roles->last = aligned_alloc(CACHE_LINE, roles->cpus * sizeof(*roles->last));
	result = roles->last ? 0 : error_no_memory(err);
	if (!result)
		result = mapped_array_open(&roles->counts, skeleton->maps.roles_counts, err);
	roles->member_slots = bpf_map__max_entries(skeleton->maps.roles_members);
	if (!result)
		result = mapped_array_open(&roles->members, skeleton->maps.roles_members, err);
	if (!result)
		result = mapped_array_open(&roles->in_use, skeleton->maps.roles_in_use, err);
	if (!result)
		result = doorbell_open(&roles->doorbell, skeleton->maps.roles_doorbell,
				       &roles->control->doorbell_armed, err);
	if (!result)
		result = progress_new(skeleton, &roles->progress, err);
	if (result) {
		roles_free(roles);
		return result;
	}
	memset(roles->last, 0, roles->cpus * sizeof(*roles->last));
	roles_count_wakeups(roles, true);
	*out = roles;
	return 0;
}

void roles_free(struct roles *roles)
{
	if (!roles)
		return;
	progress_free(roles->progress);
	doorbell_close(&roles->doorbell);
	mapped_array_release(&roles->counts);
	mapped_array_release(&roles->members);
	mapped_array_release(&roles->in_use);
	free(roles->list.items);
	free(roles->last);
	free(roles);
}

static uint64_t growth(const __u64 *live, __u64 *last)
{
	uint64_t before = *last;

	*last = load_acquire(*live);
	return *last - before;
}

/* `last` keeps plain nanoseconds. The CPU may have been taken after `now_ns` was read. */
static void read_run(const struct roles_counts *live, struct roles_counts *last, uint64_t now_ns,
		     struct roles_sample *sample)
{
	uint64_t total_ns = run_clock_ns(load_acquire(live->run), now_ns);

	if (total_ns <= last->run)
		return;
	sample->run_ns += total_ns - last->run;
	sample->cpus_used++;
	last->run = total_ns;
}

static void read_cpu(const struct roles_counts *live, struct roles_counts *last,
		     struct roles_sample *sample)
{
	bool any_woken = growth(&live->woken, &last->woken);

	sample->inside_wakeups += growth(&live->inside_wakeups, &last->inside_wakeups);
	sample->idle_wakeups += growth(&live->idle_wakeups, &last->idle_wakeups);
	sample->outsiders_ns += growth(&live->outsiders_ns, &last->outsiders_ns);
	for (int role = 0; role < ROLES; role++) {
		sample->preempted_ns[role] +=
			growth(&live->preempted_ns[role], &last->preempted_ns[role]);
		for (int bucket = 0; any_woken && bucket < LINEAR_BUCKETS; bucket++) {
			uint32_t added = load_acquire(live->histograms[role][bucket]) -
					 last->histograms[role][bucket];

			last->histograms[role][bucket] += added;
			sample->histograms[role][bucket] += added;
			sample->woken += added;
		}
	}
}

void roles_read(struct roles *roles, uint64_t now_ns, struct roles_sample *sample)
{
	const struct roles_counts *live = roles->counts.items;
	int64_t awake = 0;

	*sample = (struct roles_sample){ 0 };
	for (uint32_t cpu = 0; cpu < roles->cpus; cpu++) {
		read_cpu(&live[cpu], &roles->last[cpu], sample);
		read_run(&live[cpu], &roles->last[cpu], now_ns, sample);
		awake += load_acquire(live[cpu].awake_workers);
	}
	sample->awake_workers = MAX(awake, 0);
}

unsigned int roles_cpus(const struct roles *roles)
{
	return roles->cpus;
}

uint64_t roles_idle_wakeups(const struct roles *roles, unsigned int cpu)
{
	return roles->last[cpu].idle_wakeups;
}

/* The first slot in use from `slot` on; or the number of slots. */
static uint32_t next_in_use(const struct roles *roles, uint32_t slot)
{
	const __u64 *words = roles->in_use.items;

	for (; slot < roles->member_slots; slot = (slot | 63) + 1) {
		uint64_t bits = load_acquire(words[slot / 64]) >> slot % 64;

		if (bits)
			return slot + (uint32_t)__builtin_ctzll(bits);
	}
	return roles->member_slots;
}

#define FOR_EACH_SLOT(slot, roles)                                                                 \
	for (uint32_t slot = next_in_use(roles, 0); (slot) < (roles)->member_slots;                \
	     (slot) = next_in_use(roles, (slot) + 1))

static int by_tid(const void *a, const void *b)
{
	return COMPARE(((const struct listed_member *)a)->tid,
		       ((const struct listed_member *)b)->tid);
}

size_t roles_list_members(struct roles *roles, const struct listed_member **members)
{
	const struct roles_member *slots = roles->members.items;

	roles->list.count = 0;
	FOR_EACH_SLOT (slot, roles) {
		struct roles_member live = slots[slot];
		struct listed_member member = { .tid = live.tid,
						.pid = live.pid,
						.ruled_role = live.ruled_role,
						.wakeups = live.wakeups - live.wakeups_before };

		memcpy(member.comm, live.comm, COMM_SIZE);
		if (live.tid && !vector_push(&roles->list, member))
			return 0;
	}
	vector_sort(&roles->list, by_tid);
	*members = roles->list.items;
	return roles->list.count;
}

void roles_restart_wakeups(struct roles *roles)
{
	struct roles_member *slots = roles->members.items;

	FOR_EACH_SLOT (slot, roles)
		slots[slot].wakeups_before = load_acquire(slots[slot].wakeups);
}

void roles_count_wakeups(struct roles *roles, bool count)
{
	if (load_acquire(roles->control->count_wakeups) != count)
		store_seq_cst(roles->control->count_wakeups, count);
}

/* The switch goes on first and off last, so that no wakeup is stamped whose end goes unseen. */
#define HOT_HOOKS(skeleton)                                                                        \
	{                                                                                          \
		HOOK(skeleton, on_switch), HOOK(skeleton, on_waking), HOOK(skeleton, on_wakeup),   \
			HOOK(skeleton, on_wakeup_new)                                              \
	}

int roles_attach(struct roles *roles, struct error *err)
{
	const struct hook hooks[] = HOT_HOOKS(roles->skeleton);

	return attach_in_order(hooks, ARRAY_SIZE(hooks), err);
}

void roles_detach(struct roles *roles)
{
	const struct hook hooks[] = HOT_HOOKS(roles->skeleton);

	detach_in_reverse(hooks, ARRAY_SIZE(hooks));
}

int roles_finish_detach(struct roles *roles, struct error *err)
{
	int settle = bpf_program__fd(roles->skeleton->progs.roles_settle);
	__u64 detached_ns = monotonic_ns();
	LIBBPF_OPTS(bpf_test_run_opts, once, .ctx_in = &detached_ns,
		    .ctx_size_in = sizeof(detached_ns));
	/* A hook that is still under way could count a worker as awake after it was settled. */
	int result = wait_for_running_programs();

	if (!result)
		result = bpf_prog_test_run_opts(settle, &once);
	return result ? error_system(err, result, "detach the BPF programs") : 0;
}

struct progress *roles_progress(struct roles *roles)
{
	return roles->progress;
}

void roles_arm_doorbell(struct roles *roles, int waits)
{
	store_seq_cst(roles->control->doorbell_delay, waits - 1);
	doorbell_arm(&roles->doorbell);
}

void roles_set_dispatcher(struct roles *roles, uint32_t tid)
{
	store_seq_cst(roles->control->dispatcher_tid, tid);
}

struct doorbell *roles_doorbell(struct roles *roles)
{
	return &roles->doorbell;
}
