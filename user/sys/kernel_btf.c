#include "sys/kernel_btf.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const struct btf_type *type_named(const struct btf *btf, const char *name, uint32_t kind)
{
	int id = btf ? btf__find_by_name_kind(btf, name, kind) : -ENOENT;

	return id < 0 ? NULL : btf__type_by_id(btf, id);
}

static int enum_value(const struct btf *btf, const char *enumeration, const char *name)
{
	const struct btf_type *type = type_named(btf, enumeration, BTF_KIND_ENUM);

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_enum(type)[i].name_off), name))
			return btf_enum(type)[i].val;
	return -ENOENT;
}

int kernel_controller_number(const char *controller)
{
	struct btf *btf = btf__load_vmlinux_btf();
	char name[64];

	snprintf(name, sizeof(name), "%s_cgrp_id", strcmp(controller, "blkio") ? controller : "io");

	int number = enum_value(btf, "cgroup_subsys_id", name);

	btf__free(btf);
	return number;
}

int kernel_has_helpers(const char *const names[], size_t count, bool known[])
{
	struct btf *btf = btf__load_vmlinux_btf();
	char name[64];

	if (!btf)
		return -ENOENT;
	for (size_t i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "BPF_FUNC_%s", names[i]);
		known[i] = enum_value(btf, "bpf_func_id", name) >= 0;
	}
	btf__free(btf);
	return 0;
}

static int64_t per_cpu_offset(const struct btf *btf, const char *name)
{
	const struct btf_type *section = type_named(btf, ".data..percpu", BTF_KIND_DATASEC);

	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];

		if (!strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, place->type)->name_off),
			    name))
			return place->offset;
	}
	return -1;
}

static bool has_member(const struct btf *btf, const char *structure, const char *member)
{
	const struct btf_type *type = type_named(btf, structure, BTF_KIND_STRUCT);

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), member))
			return true;
	return false;
}

/*
 * The count and the run queue are per-CPU variables, which kallsyms lists only with
 * CONFIG_KALLSYMS_ALL. BTF has the distance between them.
 */
static struct preempt_count_layout preempt_count_layout(const struct btf *btf)
{
	int64_t queue = per_cpu_offset(btf, "runqueues");
	int64_t count = per_cpu_offset(btf, "__preempt_count");
	int64_t hot = per_cpu_offset(btf, "pcpu_hot");
	/* With this variable came a count of interrupt disabling, which moved the bits above it. */
	bool bits_moved = per_cpu_offset(btf, "local_interrupt_disable_state") >= 0;

	/* BPF gets to the run queue through the task's group, with CONFIG_FAIR_GROUP_SCHED. */
	if (!has_member(btf, "sched_entity", "cfs_rq"))
		queue = -1;
	/*
	 * From Linux 6.2 (64701838bf05) until 6.15 (46e8fff6d45f) the count is in pcpu_hot, right
	 * after the pointer to the current task.
	 */
	if (count < 0 && hot >= 0)
		count = hot + (int64_t)sizeof(void *);
	return (struct preempt_count_layout){
		.offset = queue < 0 || count < 0 ? 0 : (int32_t)(count - queue),
		.interrupt_bits = bits_moved ? 0x7f000100 : 0x00ff0100,
	};
}

struct kernel_hooks kernel_hooks(void)
{
	struct btf *btf = btf__load_vmlinux_btf();
	struct kernel_hooks hooks = {
		.has_sockets = type_named(btf, "btf_trace_sk_data_ready", BTF_KIND_TYPEDEF) &&
			       type_named(btf, "btf_trace_sock_send_length", BTF_KIND_TYPEDEF),
		.has_locks = type_named(btf, "btf_trace_contention_begin", BTF_KIND_TYPEDEF),
		.cast_id = btf ? btf__find_by_name_kind(btf, "bpf_rdonly_cast", BTF_KIND_FUNC)
			       : -ENOENT,
		.has_local_timer = type_named(btf, "btf_trace_local_timer_entry", BTF_KIND_TYPEDEF),
		.has_calls = type_named(btf, "btf_trace_call_function_entry", BTF_KIND_TYPEDEF),
		.has_steal_time = has_member(btf, "sched_entity", "cfs_rq") &&
				  has_member(btf, "rq", "prev_steal_time"),
		.has_memstall_mark = has_member(btf, "task_struct", "in_memstall"),
		.preempt_count = preempt_count_layout(btf),
	};

	btf__free(btf);
	return hooks;
}
