/* Kernel types for finding the file behind an address, and for listing tasks. */
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block___memory {
	__u32 s_dev;
};

struct inode___memory {
	unsigned long i_ino;
	__u32 i_generation;
	struct super_block___memory *i_sb;
};

struct file___memory {
	struct inode___memory *f_inode;
};

struct vm_area_struct___memory {
	unsigned long vm_start;
	unsigned long vm_end;
	unsigned long vm_pgoff;
	struct file___memory *vm_file;
};

struct mutex {
	struct {
		long counter;
	} owner;
};

struct rw_semaphore {
	struct {
		long counter;
	} owner;
};

struct mm_struct___memory {
	struct rw_semaphore mmap_lock;
	unsigned long start_code;
	unsigned long end_code;
	unsigned long start_stack;
	struct file___memory *exe_file;
};

/*
 * Grows at each change of the memory map. It came in Linux 6.4 (5e31275cc997), and became a
 * seqcount_t in 6.14 (eb449bd96954).
 */
struct mm_struct___plain_seq {
	int mm_lock_seq;
};

struct mm_struct___seqcount {
	struct {
		unsigned int sequence;
	} mm_lock_seq;
};

struct task_struct___memory {
	struct mm_struct___memory *mm;
	__u64 self_exec_id;
	__u64 start_time;
};

struct page_counter {
	struct {
		long counter;
	} usage;
	unsigned long high;
};

/* It starts with its cgroup_subsys_state. */
struct mem_cgroup {
	struct page_counter memory;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

#define SIGSTOP 19
