/* Kernel types for finding the socket behind a descriptor. */
#pragma once

#include "vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode___sockets {
	unsigned short i_mode;
};

struct file___sockets {
	struct inode___sockets *f_inode;
	void *private_data;
};

struct fdtable___sockets {
	unsigned int max_fds;
	struct file___sockets **fd;
};

struct files_struct___sockets {
	struct fdtable___sockets *fdt;
};

struct task_struct___sockets {
	struct files_struct___sockets *files;
};

struct sock_common___sockets {
	unsigned short skc_family;
};

struct sock___sockets {
	struct sock_common___sockets __sk_common;
	__u32 sk_max_ack_backlog;
};

struct socket___sockets {
	struct sock___sockets *sk;
};

struct unix_sock___sockets {
	struct unix_address *addr;
	struct sock___sockets *peer;
};

#pragma clang attribute pop

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define AF_UNIX 1
