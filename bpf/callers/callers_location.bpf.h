/* From a user address to a location in a file, which outlasts the mapping and the process. */
#pragma once

#include "common.bpf.h"

#include "callers_abi.h"
#include "memory.h"

#define IN_PROGRAM                                                                                 \
	(1ULL << 63) /* keeps offsets from the start of code apart from those in a file */

enum {
	CACHED_LOCATIONS = 16,
};

const volatile struct callers_config config = { 0 };

struct cached_location {
	__u64 address;
	__u64 map_version;
	struct code_location location;
};

struct location_cache {
	struct cached_location by_hash[CACHED_LOCATIONS];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct location_cache);
} location_caches SEC(".maps");

static __always_inline const struct task_struct___memory *memory_of(const struct task_struct *task)
{
	return (const void *)task;
}

static __always_inline void set_file(struct code_location *location,
				     const struct file___memory *file)
{
	const struct inode___memory *inode = file->f_inode;

	location->object = inode->i_ino;
	location->device = inode->i_sb->s_dev;
	location->generation = inode->i_generation;
}

static long locate_in_area(struct task_struct *task, struct vm_area_struct___memory *area,
			   struct code_location *location)
{
	if (area->vm_file) {
		set_file(location, area->vm_file);
		location->offset += (area->vm_pgoff << config.page_shift) - area->vm_start;
	}
	return 0;
}

/* A number that changes with the thread's memory map, or 0 if this kernel keeps none. */
static __always_inline __u64 map_version(const struct task_struct *task)
{
	const struct mm_struct___seqcount *newer = (const void *)memory_of(task)->mm;
	const struct mm_struct___plain_seq *older = (const void *)memory_of(task)->mm;
	__u64 program = (memory_of(task)->self_exec_id + 1) << 32;

	if (bpf_core_field_exists(newer->mm_lock_seq.sequence))
		return program | newer->mm_lock_seq.sequence;
	if (bpf_core_field_exists(older->mm_lock_seq))
		return program | (__u32)older->mm_lock_seq;
	return 0;
}

/* A search adds a fifth to the cost of a call, so each thread remembers its last few. */
static __always_inline void search_map(struct task_struct *task, __u64 address,
				       struct code_location *location)
{
	__u64 version = map_version(task);
	struct cached_location *last = 0;

	if (version) {
		struct location_cache *all = bpf_task_storage_get(&location_caches, task, 0,
								  BPF_LOCAL_STORAGE_GET_F_CREATE);

		if (all)
			last = &all->by_hash[(address ^ address >> 4 ^ address >> 8) %
					     CACHED_LOCATIONS];
	}
	if (last && last->address == address && last->map_version == version) {
		*location = last->location;
		return;
	}
	bpf_find_vma(task, address, locate_in_area, location, 0);
	if (last && location->object)
		*last = (struct cached_location){ address, version, *location };
}

/* For code with no file, or while the memory map is locked, a location is its process's own. */
static __always_inline void find_location(struct task_struct *task, __u64 address,
					  struct code_location *location)
{
	const struct mm_struct___memory *memory = memory_of(task)->mm;

	*location = (struct code_location){ .offset = address };
	if (address >= memory->start_code && address < memory->end_code) {
		set_file(location, memory->exe_file);
		location->offset = IN_PROGRAM | (address - memory->start_code);
	} else {
		search_map(task, address, location);
	}
	if (location->object)
		return;
	*location = (struct code_location){
		.object = memory_of(task->group_leader)->start_time,
		.offset = address,
		.device = task->tgid,
		.generation = memory_of(task)->self_exec_id,
	};
}
