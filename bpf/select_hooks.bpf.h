/* The programs that keep a selection up to date. User space loads only those that it needs. */
#pragma once

enum {
	MAX_GENERATIONS = 64
};

/* `-- CMD` joins the lineage at its exec. With it or --children, descendants join at birth. */

static __always_inline void select_at_exec(struct task_struct *task)
{
	__u32 *mark = bpf_task_storage_get(&lineage, task, 0, 0);

	if (!mark)
		return;
	lineage_filter_add(task);
	*mark = LINEAGE_MEMBER;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(select_on_exec, struct task_struct *task)
{
	select_at_exec(task);
	return 0;
}

static __always_inline void lineage_add(struct task_struct *task, __u32 *mark)
{
	lineage_filter_add(task);
	if (!bpf_task_storage_get(&lineage, task, mark, BPF_LOCAL_STORAGE_GET_F_CREATE))
		__sync_fetch_and_add(&select_state.lost_descendants, 1);
}

/* Not sched_process_fork, which the kernel's workers for a process, such as io_uring's, pass by. */
SEC("tp_btf/task_newtask")
int BPF_PROG(select_on_fork, struct task_struct *child)
{
	__u32 *mark = bpf_task_storage_get(&lineage, bpf_get_current_task_btf(), 0, 0);

	if (mark)
		lineage_add(child, mark);
	return 0;
}

struct task_struct___family {
	struct task_struct *real_parent;
} __attribute__((preserve_access_index));

static __always_inline struct task_struct *parent_of(const struct task_struct *task)
{
	return ((const struct task_struct___family *)task)->real_parent;
}

/* Global, so that it is verified once and not for each generation. */
__noinline int select_is_ancestor(__u32 pid)
{
	return id_is_in(&select_config.ancestors, pid);
}

static __always_inline bool descends_from_ancestor(const struct task_struct *task)
{
	for (int i = 0; i < MAX_GENERATIONS && task->tgid; i++) {
		if (select_is_ancestor(task_pid(task)))
			return true;
		task = parent_of(task);
	}
	return false;
}

static __always_inline void count_if_left_out(const struct task_struct *task)
{
	if (select_config.pids.count && task->pid == task->tgid &&
	    !id_is_in(&select_config.pids, task_pid(task)) &&
	    id_is_in(&select_config.pids, task_pid(parent_of(task))))
		select_state.children_left_out++;
	if (select_config.comm.accepts && !comm_matches(&select_config.comm, task) &&
	    select_by_identity(task->group_leader) && select_by_state(task->group_leader))
		select_state.threads_left_out++;
}

/* Visits every thread: finds the descendants that exist already, and sees what is selected. */
SEC("iter/task")
int BPF_PROG(select_survey, void *meta, struct task_struct *task)
{
	__u32 mark = LINEAGE_MEMBER;

	if (!task)
		return 0;
	if (select_config.ancestors.count && descends_from_ancestor(task))
		lineage_add(task, &mark);
	if (!select_by_identity(task) || !select_by_state(task))
		count_if_left_out(task);
	return 0;
}

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} select_cgroups SEC(".maps");

/* `length` counts the NUL. */
static __always_inline bool path_ends_with(const char *path, long length,
					   const volatile struct path_ending *ending)
{
	char tail[sizeof(ending->text)];

	if (!ending->size || length < ending->size)
		return false;
	bpf_probe_read_kernel_str(tail, sizeof(tail), path + length - ending->size);
	return !bpf_strncmp(tail, sizeof(tail), (const char *)ending->text);
}

/* A cgroup's id as task_cgroup_id() would give it; 0 in any other hierarchy. */
static __always_inline __u64 shown_id(const struct cgroup *cgroup)
{
	const struct task_struct *anybody = bpf_get_current_task_btf();

	if (!cgroup->root->hierarchy_id)
		return cgroup->kn->id;
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, cpu_cgrp_id) ||
	    task_cgroup(anybody, bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id))
			    ->root->hierarchy_id != cgroup->root->hierarchy_id)
		return 0;
	return cgroup->kn->id | CGROUP_ID_V1;
}

/* No thread can be in a new cgroup yet, so selecting it here misses nothing of a restart. */
static __always_inline void select_if_followed(const struct cgroup *cgroup, const char *path,
					       long length)
{
	const struct task_struct *anybody = bpf_get_current_task_btf();
	__u64 id = shown_id(cgroup);

	if (length == select_config.cgroup_path.size &&
	    path_ends_with(path, length, &select_config.cgroup_path) &&
	    task_cgroup(anybody, select_config.cgroup_controller)->root->hierarchy_id ==
		    cgroup->root->hierarchy_id)
		WRITE_ONCE(select_state.cgroup_id, cgroup->kn->id);
	if (id && path_ends_with(path, length, &select_config.unit_path))
		subtrees_add(&select_state.subtrees, id, cgroup->level);
}

/* `path` starts at the hierarchy's real root, whatever cgroup namespace the caller is in. */
SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(select_on_mkdir, struct cgroup *cgroup, const char *path)
{
	struct new_cgroup *event = bpf_ringbuf_reserve(&select_cgroups, sizeof(*event), 0);
	long length;

	if (!event) {
		__sync_fetch_and_add(&select_state.lost_cgroups, 1);
		return 0;
	}
	length = bpf_probe_read_kernel_str(event->path, sizeof(event->path), path);
	event->id = shown_id(cgroup);
	event->parent = shown_id(cgroup->self.parent->cgroup);
	event->maker = bpf_get_current_uid_gid();
	if (length > 0)
		select_if_followed(cgroup, path, length);
	bpf_ringbuf_submit(event, 0);
	return 0;
}
