/* Kernel types for finding what a descriptor names. */
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block___files {
	unsigned long s_magic;
};

struct inode___files {
	unsigned short i_mode;
	unsigned long i_ino;
	struct super_block___files *i_sb;
};

struct file___files {
	struct inode___files *f_inode;
	void *private_data;
};

struct fdtable___files {
	unsigned int max_fds;
	struct file___files **fd;
};

struct files_struct___files {
	struct fdtable___files *fdt;
};

struct task_struct___files {
	struct files_struct___files *files;
};

struct sock_common___files {
	unsigned short skc_family;
};

struct sock___files {
	struct sock_common___files __sk_common;
	struct socket___files *sk_socket;
};

struct socket___files {
	struct file___files *file;
	struct sock___files *sk;
};

struct unix_sock___files {
	struct sock___files *peer;
};

#if defined(__TARGET_ARCH_arm64)
struct pt_regs___files {
	__s32 syscallno;
};
#endif

#pragma clang attribute pop

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFIFO 0010000
#define AF_UNIX 1
#define ANON_INODE_FS_MAGIC 0x09041934
