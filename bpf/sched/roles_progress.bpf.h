/*
 * Counts the writes and sends that leave a governed group. User space attaches these hooks only
 * while the slow loop compares. One on system calls slows all of them, on the whole machine, so a
 * group that sends on the network gets the hook on sockets alone.
 *
 * A pipe or a Unix socket is inside the group once a member has read from it. That catches an event
 * loop's self-pipe, whose writes are wakeups and not work.
 */
#pragma once

#include "files.h"
#include "roles_abi.h"
#include "select.bpf.h"

/* By system call number. */
const volatile __u8 progress_calls[PROGRESS_CALLS] = { 0 };

/* Whether progress_on_send is attached, and so counts the sends. */
__u32 progress_sends_hooked;

MAPPED_ARRAY(progress_counts, struct progress_counts);

/* The inode numbers of the pipes and Unix sockets that members read. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, __u32);
} progress_inside SEC(".maps");

static __always_inline __u64 progress_call_number(struct pt_regs *regs)
{
#if defined(__TARGET_ARCH_arm64)
	return ((struct pt_regs___files *)regs)->syscallno;
#else
	return regs->orig_ax;
#endif
}

/* The file that the call's first argument names, or NULL. */
static __always_inline struct file___files *progress_file(struct pt_regs *regs)
{
	struct task_struct___files *task = (void *)bpf_get_current_task_btf();
	struct fdtable___files *table = task->files->fdt;
	struct file___files *file = NULL;
#if defined(__TARGET_ARCH_arm64)
	__u32 fd = regs->orig_x0;
#else
	__u32 fd = regs->di;
#endif

	if (fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static __always_inline struct sock___files *sock_of(struct file___files *file)
{
	struct socket___files *socket = BPF_CORE_READ(file, private_data);

	return BPF_CORE_READ(socket, sk);
}

/* 0 if it has no peer, or if Unix sockets are a module without BTF. */
static __always_inline __u64 peer_inode(struct sock___files *sock)
{
	struct unix_sock___files *unix_sock = (void *)sock;

	if (!bpf_core_field_exists(unix_sock->peer))
		return 0;
	return BPF_CORE_READ(unix_sock, peer, sk_socket, file, f_inode, i_ino);
}

static __always_inline bool is_inside(__u64 inode)
{
	return bpf_map_lookup_elem(&progress_inside, &inode);
}

static __always_inline void mark_inside(__u64 inode)
{
	const __u32 nothing = 0;

	if (!is_inside(inode))
		bpf_map_update_elem(&progress_inside, &inode, &nothing, BPF_ANY);
}

static __always_inline void count_progress(bool on_network, enum progress_call call, __u64 result)
{
	struct progress_counts *counts = array_lookup(&progress_counts, bpf_get_smp_processor_id());
	__u64 messages = call == CALL_SENDS_MANY ? result : 1;

	if (!counts)
		return;
	if (on_network)
		counts->sends += messages;
	else
		counts->writes += messages;
	counts->bytes += result;
}

static __always_inline bool is_on_network(struct sock___files *sock)
{
	return BPF_CORE_READ(sock, __sk_common.skc_family) != AF_UNIX;
}

/* New in 6.3 (6e6eda44b939). A raw_tp program loads without it, and only its attach fails. */
SEC("raw_tp/sock_send_length")
int BPF_PROG(progress_on_send, struct sock___files *sock, int result)
{
	if (result > 0 && select_current() && is_on_network(sock))
		count_progress(true, CALL_WRITES, result);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(progress_on_syscall, struct pt_regs *regs, long result)
{
	__u64 number = progress_call_number(regs);
	struct sock___files *sock = NULL;
	struct inode___files *inode;
	struct file___files *file;
	enum progress_call call;
	__u32 type;

	if (result <= 0 || number >= PROGRESS_CALLS)
		return 0;
	call = progress_calls[number];
	if (call == CALL_OTHER || !select_current() || !(file = progress_file(regs)))
		return 0;
	inode = BPF_CORE_READ(file, f_inode);
	type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	if (type == S_IFSOCK)
		sock = sock_of(file);
	if (sock && is_on_network(sock)) {
		if (call != CALL_READS && !progress_sends_hooked)
			count_progress(true, call, result);
	} else if (type == S_IFSOCK || type == S_IFIFO) {
		if (call == CALL_READS)
			mark_inside(BPF_CORE_READ(inode, i_ino));
		else if (!is_inside(sock ? peer_inode(sock) : BPF_CORE_READ(inode, i_ino)))
			count_progress(false, call, result);
	} else if (call != CALL_READS &&
		   BPF_CORE_READ(inode, i_sb, s_magic) != ANON_INODE_FS_MAGIC) {
		/* An eventfd has an anonymous inode, and a write to it is a wakeup too. */
		count_progress(false, call, result);
	}
	return 0;
}
