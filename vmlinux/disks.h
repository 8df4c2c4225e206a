/* Kernel types for block I/O. */
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct gendisk {
	char disk_name[32];
};

struct block_device {
	struct gendisk *bd_disk;
};

struct blkcg {
	struct cgroup_subsys_state css;
};

struct blkcg_gq {
	struct blkcg *blkcg;
};

struct bvec_iter {
	unsigned int bi_size;
};

#define REQ_OP_MASK 0xff
#define REQ_OP_WRITE 1
#define REQ_SYNC (1 << 11)

struct bio {
	unsigned int bi_opf;
	struct block_device *bi_bdev;
	struct bvec_iter bi_iter;
	struct blkcg_gq *bi_blkg;
};

struct task_io_accounting {
	__u64 read_bytes;
	__u64 write_bytes;
};

struct task_struct___disks {
	struct task_io_accounting ioac;
};

#pragma clang attribute pop
