/* Counts who sends I/O to each disk. */
#pragma once

#include "entries.bpf.h"
#include "disks.h"

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct disk_user);
	__type(value, struct disk_use);
} disk_users SEC(".maps");

/* A kernel thread writes for others, and with cgroup v2 the I/O says for whom. */
static __always_inline __u64 cgroup_behind(const struct bio *bio)
{
	const struct cgroup *cgroup;

	if (!bpf_core_field_exists(bio->bi_blkg))
		return 0;
	cgroup = bio->bi_blkg->blkcg->css.cgroup;
	return cgroup->level && !cgroup->root->hierarchy_id ? cgroup->kn->id : 0;
}

SEC("tp_btf/block_bio_queue")
int BPF_PROG(on_disk_io, struct bio *bio)
{
	struct task_struct *current = bpf_get_current_task_btf();
	const char *disk = bio->bi_bdev->bd_disk->disk_name;
	struct disk_user user = { 0 };
	struct disk_use *use;

	for (int i = 0; i < DISK_NAME_SIZE / 4; i++)
		((__u32 *)user.disk)[i] = ((const __u32 *)disk)[i];
	if (!current->pid || current->flags & PF_KTHREAD) {
		/* Anything but writeback is a process's own I/O, which a limit had held back. */
		if ((bio->bi_opf & (REQ_OP_MASK | REQ_SYNC)) != REQ_OP_WRITE)
			return 0;
		user.cgroup = cgroup_behind(bio);
	} else {
		user.cgroup = task_cgroup_id(current);
		copy_name(user.process, current->group_leader->comm);
	}
	use = bpf_map_lookup_elem(&disk_users, &user);
	if (!use) {
		struct disk_use first = { 0 };

		if (*user.process)
			identity_fill(&first.who, current, task_is_selected(current));
		bpf_map_update_elem(&disk_users, &user, &first, BPF_NOEXIST);
		use = bpf_map_lookup_elem(&disk_users, &user);
	}
	if (use) {
		__sync_fetch_and_add(&use->bytes, bio->bi_iter.bi_size);
		__sync_fetch_and_add(&use->count, 1);
	}
	return 0;
}
