/*
 * The one task selector. probe/select.h fills in its settings.
 *
 * Nothing is cached, so a rename or a move to another cgroup takes effect at once, and nothing is
 * allocated, so it is safe under the scheduler's locks.
 */
#pragma once

#include "common.bpf.h"
#include "select_abi.h"

enum {
	MAX_PID_NAMESPACE_DEPTH = 32, /* the kernel's own limit */
	MAX_CGROUP_DEPTH = 32,
	LINEAGE_FILTER_WORDS = 512,
};

const volatile struct select_config select_config = { 0 };

struct select_state select_state SEC(".data.select") = { .subtrees.least_level = NO_LEVEL };

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} lineage SEC(".maps");

/* A bit for each pid that has been in the lineage, so that most others need no look-up. */
__u64 lineage_filter[LINEAGE_FILTER_WORDS];

static __always_inline __u64 *lineage_word(const struct task_struct *task)
{
	return &lineage_filter[(__u32)task->tgid % LINEAGE_FILTER_WORDS];
}

static __always_inline __u64 lineage_bit(const struct task_struct *task)
{
	return 1ULL << (__u32)task->tgid / LINEAGE_FILTER_WORDS % 64;
}

static __always_inline void lineage_filter_add(const struct task_struct *task)
{
	if (!(READ_ONCE(*lineage_word(task)) & lineage_bit(task)))
		__sync_fetch_and_or(lineage_word(task), lineage_bit(task));
}

static __noinline __u32 id_in_our_namespace(struct pid *pid)
{
	__u32 deepest = pid->level;

	for (__u32 level = 1; level <= MAX_PID_NAMESPACE_DEPTH && level <= deepest; level++) {
		struct upid *upid = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
				    level * bpf_core_type_size(struct upid);

		if (BPF_CORE_READ(upid, ns, ns.inum) == select_config.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

/* The process and thread ids as user space sees them: 0 outside its pid namespace. */
static __always_inline __u32 task_pid(const struct task_struct *task)
{
	return select_config.pid_namespace ? id_in_our_namespace(task->group_leader->thread_pid)
					   : task->tgid;
}

static __always_inline __u32 task_tid(const struct task_struct *task)
{
	return select_config.pid_namespace ? id_in_our_namespace(task->thread_pid) : task->pid;
}

static __always_inline struct cgroup_subsys_state *task_cgroup_state(const struct task_struct *task,
								     int controller)
{
	struct cgroup_subsys_state *const *states = task->cgroups->subsys;

	return states[controller];
}

static __always_inline struct cgroup *task_cgroup(const struct task_struct *task, int controller)
{
	return controller == CGROUP_V2 ? task->cgroups->dfl_cgrp
				       : task_cgroup_state(task, controller)->cgroup;
}

/* Global, so that its loop is verified once. */
__noinline int select_has_subtree(__u64 id)
{
	return subtrees_have(&select_state.subtrees, id);
}

static __always_inline bool is_subtree(__u64 id)
{
	__u64 first = select_state.subtrees.slots[subtree_slot(id, 0)];

	return unlikely(first) && (likely(first == id) || select_has_subtree(id));
}

/*
 * The cgroup to show: the v2 one; or the v1 cpu controller's, if v2 has the task in its root or v1
 * has it in a container. A deeper path in v2 is that of a unit inside the same guest.
 */
static __always_inline struct cgroup *shown_cgroup(const struct task_struct *task, __u64 *tag)
{
	struct cgroup *cgroup = task_cgroup(task, CGROUP_V2);

	*tag = 0;
	if ((!cgroup->level || select_config.has_both_hierarchies) &&
	    bpf_core_enum_value_exists(enum cgroup_subsys_id, cpu_cgrp_id)) {
		struct cgroup *cpu =
			task_cgroup(task, bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id));

		if (cpu->level && cpu->root->hierarchy_id &&
		    (!cgroup->level || (cgroup->level <= cpu->level &&
					is_subtree(cpu->kn->id | CGROUP_ID_V1 | SHOWN_IN_V1)))) {
			*tag = CGROUP_ID_V1;
			return cpu;
		}
	}
	return cgroup;
}

static __always_inline __u64 task_cgroup_id(const struct task_struct *task)
{
	__u64 tag;
	const struct cgroup *cgroup = shown_cgroup(task, &tag);

	return cgroup->kn->id | tag;
}

static __noinline bool has_selected_ancestor(const struct cgroup *cgroup)
{
	for (int depth = 1; depth < MAX_CGROUP_DEPTH; depth++) {
		cgroup = cgroup->self.parent->cgroup;
		if (cgroup->kn->id == select_state.cgroup_id)
			return true;
		if (cgroup->level <= select_config.cgroup_least_level)
			break;
	}
	return false;
}

static __always_inline bool in_selected_cgroup(const struct task_struct *task)
{
	struct cgroup *cgroup = task_cgroup(task, select_config.cgroup_controller);

	return cgroup->kn->id == select_state.cgroup_id ||
	       (unlikely(cgroup->level > select_config.cgroup_least_level) &&
		has_selected_ancestor(cgroup));
}

static __noinline bool is_below_subtree(const struct cgroup *cgroup, __u64 tag)
{
	for (int depth = 1; depth < MAX_CGROUP_DEPTH; depth++) {
		cgroup = cgroup->self.parent->cgroup;
		if (is_subtree(cgroup->kn->id | tag))
			return true;
		if (cgroup->level <= select_state.subtrees.least_level)
			break;
	}
	return false;
}

static __always_inline bool in_selected_workload(const struct task_struct *task)
{
	__u64 tag;
	const struct cgroup *cgroup = shown_cgroup(task, &tag);

	return is_subtree(cgroup->kn->id | tag) ||
	       (unlikely(cgroup->level > select_state.subtrees.least_level) &&
		is_below_subtree(cgroup, tag));
}

static __noinline bool comm_matches(const volatile struct name_glob *glob,
				    const struct task_struct *task)
{
	__u64 comm[2];

	copy_name((char *)comm, task->comm);
	return name_glob_matches(glob, (const char *)comm);
}

static __always_inline bool id_may_be_in(const volatile struct id_set *set, __u32 id)
{
	return !set->count || bit_is_set(set->filter, id % ID_FILTER_BITS);
}

static __noinline bool id_is_in(const volatile struct id_set *set, __u32 id)
{
	for (__u32 i = 0; i < SELECT_MAX_IDS && i < set->count; i++)
		if (set->ids[i] == id)
			return true;
	return false;
}

/* The cheapest test: true means not selected, false means not known yet. */
static __always_inline bool select_rejects_at_once(const struct task_struct *task)
{
	if (select_config.by_descent && !(READ_ONCE(*lineage_word(task)) & lineage_bit(task)))
		return true;
	if (select_config.pid_namespace)
		return false;
	return (select_config.pids.count && !id_may_be_in(&select_config.pids, task->tgid)) ||
	       (select_config.tids.count && !id_may_be_in(&select_config.tids, task->pid));
}

/* The part of the selection that stays true for the rest of a thread's life. */
static __always_inline bool select_by_identity(struct task_struct *task)
{
	if (select_config.by_descent) {
		__u32 *mark = bpf_task_storage_get(&lineage, task, 0, 0);

		if (!mark || *mark != LINEAGE_MEMBER)
			return false;
	}
	if (select_config.pid_namespace && !task_tid(task))
		return false;
	return (!select_config.pids.count || id_is_in(&select_config.pids, task_pid(task))) &&
	       (!select_config.tids.count || id_is_in(&select_config.tids, task_tid(task)));
}

/* Most names fail at their first byte, which spares the call. */
static __always_inline bool name_fits(const volatile struct name_glob *glob,
				      const struct task_struct *task)
{
	return unlikely(name_glob_may_start(glob, task->comm[0])) && comm_matches(glob, task);
}

/* The part that can change at any time. */
static __always_inline bool select_by_state(const struct task_struct *task)
{
	if (!select_config.by_name)
		return true;
	if ((select_config.comm.accepts && !name_fits(&select_config.comm, task)) ||
	    (select_config.by_cgroup && !in_selected_cgroup(task)) ||
	    (select_config.by_workload && !in_selected_workload(task)) ||
	    (select_config.process.accepts &&
	     !name_fits(&select_config.process, task->group_leader)))
		return false;
	if (unlikely(!select_state.has_matched))
		select_state.has_matched = true;
	return true;
}

static __always_inline bool select_this_cpu(void)
{
	return !select_config.by_cpu ||
	       bit_is_set(select_config.cpus, bpf_get_smp_processor_id() % SELECT_MAX_CPUS);
}

/* Whether the thread that hit the event is selected. Free when nothing narrows the selection. */
static __always_inline bool select_current(void)
{
	struct task_struct *task;

	if (!select_this_cpu())
		return false;
	if (!select_config.is_narrow)
		return true;
	task = bpf_get_current_task_btf();
	return !select_rejects_at_once(task) && select_by_state(task) && select_by_identity(task);
}

#include "select_hooks.bpf.h"
