#include "sched/roles.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/vector.h"
#include "sched/skeleton.h"
#include "run_clock.h"

#define PROBE_RUN_US 100

struct roles {
	struct sched_bpf *skeleton;
	struct roles_control *control;
	struct mapped_array counts;
	struct mapped_array members;
	struct mapped_array in_use;
	uint32_t member_slots;
	VECTOR(struct member) list;
	struct doorbell doorbell;
	uint32_t cpus;
	struct roles_counts *last; /* by CPU */
};

void roles_configure(struct sched_bpf *skeleton, const struct roles_config *config, int cpus)
{
	uint32_t slots = bpf_map__max_entries(skeleton->maps.threads);

	bpf_map__set_max_entries(skeleton->maps.roles_members, config ? slots : 1);
	bpf_map__set_max_entries(skeleton->maps.roles_in_use, config ? slots / 64 : 1);
	bpf_map__set_max_entries(skeleton->maps.roles_counts, config ? cpus : 1);
	bpf_map__set_max_entries(skeleton->maps.roles_doorbell, getpagesize());
	bpf_program__set_autoload(skeleton->progs.roles_settle, config);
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
	return COMPARE(((const struct member *)a)->tid, ((const struct member *)b)->tid);
}

size_t roles_list_members(struct roles *roles, const struct member **members)
{
	const struct roles_member *slots = roles->members.items;

	roles->list.count = 0;
	FOR_EACH_SLOT (slot, roles) {
		struct roles_member live = slots[slot];
		struct member member = { .tid = live.tid,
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

int roles_detach_probes(struct roles *roles, bool rest, struct error *err)
{
	struct sched_bpf *skeleton = roles->skeleton;
	/* The switch goes on first and off last, so that no wakeup is stamped whose end goes
	 * unseen. */
	const struct {
		struct bpf_program *program;
		struct bpf_link **link;
	} probes[] = {
		{ skeleton->progs.on_switch, &skeleton->links.on_switch },
		{ skeleton->progs.on_waking, &skeleton->links.on_waking },
		{ skeleton->progs.on_wakeup, &skeleton->links.on_wakeup },
		{ skeleton->progs.on_birth, &skeleton->links.on_birth },
	};
	LIBBPF_OPTS(bpf_test_run_opts, once);
	int result;

	if (!rest) {
		for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
			if (!(*probes[i].link = bpf_program__attach(probes[i].program)))
				return error_system(err, -errno, "attach the BPF programs again");
		return 0;
	}
	for (size_t i = ARRAY_SIZE(probes); i--;) {
		bpf_link__destroy(*probes[i].link);
		*probes[i].link = NULL;
	}
	/* Lets a probe that is under way on another CPU finish. */
	usleep(PROBE_RUN_US);
	result = bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.roles_settle), &once);
	return result ? error_system(err, result, "rest the BPF programs") : 0;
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
