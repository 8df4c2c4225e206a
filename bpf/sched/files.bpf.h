/*
 * A pass over all descriptors, which user space runs now and then. It finds what no event shows:
 * requests that are still open, also from before the attach, and who could empty a full pipe.
 * Unlike the iterators over sockets, it reaches every network namespace.
 */
#pragma once

#include "sockets.bpf.h"

enum {
	WATCHERS_LOOKED_AT = 4
};

/* Too large for the stack. One scan runs at a time. */
static struct {
	struct file_sample head;
	char path[UNIX_PATH_SIZE + 4];
} scanned_file;

static __always_inline bool has_waiters(const struct wait_queue_head *queue)
{
	return BPF_CORE_READ(queue, head.next) != __builtin_preserve_access_index(&queue->head);
}

/* Each epoll set has an entry in the socket's wait queue. Any further one is a sleeping thread. */
static __noinline __u16 watch_flags(const struct sock *socket)
{
	const struct wait_queue_head *queue = (const void *)BPF_CORE_READ(socket, sk_wq);
	const struct hlist_node *link = BPF_CORE_READ(socket, sk_socket, file, f_ep, first);
	const struct list_head *head = __builtin_preserve_access_index(&queue->head);
	const struct list_head *waiter = BPF_CORE_READ(head, next);
	__u16 flags = 0;

	for (int i = 0; i < WATCHERS_LOOKED_AT && link; i++) {
		const struct epitem *item =
			(const void *)link - bpf_core_field_offset(struct epitem, fllink);
		const struct eventpoll *set = BPF_CORE_READ(item, ep);

		if (BPF_CORE_READ(item, event.events) & EPOLLIN) {
			flags |= SOCKET_IS_POLLED;
			if (has_waiters(__builtin_preserve_access_index(&set->wq)) ||
			    has_waiters(__builtin_preserve_access_index(&set->poll_wait)))
				flags |= SOCKET_IS_AWAITED;
		}
		link = BPF_CORE_READ(link, next);
		waiter = BPF_CORE_READ(waiter, next);
	}
	return queue && waiter != head ? flags | SOCKET_IS_AWAITED : flags;
}

static __always_inline bool sample_listener(struct file_sample *sample, const struct sock *socket)
{
	const struct tcp_sock *oldest = (const void *)BPF_CORE_READ(
		(const struct tcp_sock *)socket, inet_conn.icsk_accept_queue.rskq_accept_head, sk);

	sample->role = FILE_LISTENER;
	sample->peer.port = BPF_CORE_READ(socket, __sk_common.skc_num);
	sample->backlog = BPF_CORE_READ(socket, sk_ack_backlog);
	sample->input_ticks = ticks_since(BPF_CORE_READ(oldest, inet_conn.icsk_ack.lrcvtime));
	return oldest && sample->who.is_selected;
}

/*
 * The stamps of the last input and output often tie. snd_wl1 then says which came last: it is where
 * the last segment began, and so differs from rcv_nxt only if that had data.
 */
static __noinline __u16 tcp_turn_flags(const struct file_sample *sample, const struct tcp_sock *tcp,
				       __u8 state)
{
	__u32 next = BPF_CORE_READ(tcp, rcv_nxt), last_length = next - BPF_CORE_READ(tcp, snd_wl1);
	__u32 unread = next - BPF_CORE_READ(tcp, copied_seq) - (state == TCP_CLOSE_WAIT);
	__u64 received = BPF_CORE_READ(tcp, bytes_received) - (state == TCP_CLOSE_WAIT);
	bool has_sent = BPF_CORE_READ(tcp, bytes_sent), input_is_last;
	__u16 flags = (__s32)unread > 0 ? SOCKET_HAS_UNREAD : 0;

	input_is_last = sample->input_ticks == sample->output_ticks
				? last_length && BPF_CORE_READ(tcp, snd_una) ==
							 BPF_CORE_READ(tcp, write_seq)
				: sample->input_ticks < sample->output_ticks;
	if (received && (input_is_last || !has_sent))
		flags |= SOCKET_IS_UNANSWERED;
	else if (has_sent || state == TCP_SYN_SENT)
		flags |= SOCKET_AWAITS_ANSWER;
	if (sample->flags & SOCKET_IS_ACCEPTED ? has_sent : received > 0)
		flags |= SOCKET_WAS_ANSWERED;
	if (received > unread)
		flags |= SOCKET_WAS_READ;
	if (last_length <= TINY_BYTES ||
	    4 * (__u64)last_length * BPF_CORE_READ(tcp, data_segs_in) < 3 * received)
		flags |= SOCKET_ENDS_SHORT;
	return state == TCP_CLOSE_WAIT ? flags | SOCKET_IS_CLOSING : flags;
}

static __always_inline bool sample_tcp(struct file_sample *sample, const struct sock *socket)
{
	const struct tcp_sock *tcp = (const void *)socket;
	__u8 state = BPF_CORE_READ(socket, __sk_common.skc_state);

	if (state == TCP_LISTEN)
		return sample_listener(sample, socket);
	if (!sample->who.is_selected ||
	    (state != TCP_ESTABLISHED && state != TCP_CLOSE_WAIT && state != TCP_SYN_SENT))
		return false;
	sample->flags = TCP_ROLE(BPF_CORE_READ(socket, sk_max_ack_backlog));
	sample->input_ticks = ticks_since(BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime));
	sample->output_ticks = ticks_since(BPF_CORE_READ(tcp, lsndtime));
	sample->flags |= tcp_turn_flags(sample, tcp, state);
	if (!(sample->flags &
	      (sample->flags & SOCKET_IS_ACCEPTED ? SOCKET_IS_UNANSWERED | SOCKET_HAS_UNREAD
						  : SOCKET_AWAITS_ANSWER)))
		return false;
	if (BPF_CORE_READ(socket, __sk_common.skc_family) == AF_INET ||
	    !bpf_core_field_exists(socket->__sk_common.skc_v6_daddr))
		map_ipv4(&sample->peer, BPF_CORE_READ(socket, __sk_common.skc_daddr));
	else
		bpf_core_read(&sample->peer, sizeof(sample->peer.address),
			      &socket->__sk_common.skc_v6_daddr);
	sample->peer.port = __builtin_bswap16(BPF_CORE_READ(socket, __sk_common.skc_dport));
	sample->tag = TCP_TAG(sample->flags, BPF_CORE_READ(socket, __sk_common.skc_num),
			      sample->peer.port);
	sample->flags |= watch_flags(socket);
	return true;
}

/* Every listener is written, as its path is the name of a call's peer. */
static __always_inline bool sample_unix_listener(struct file_sample *sample,
						 const struct sock *socket)
{
	const struct unix_address *name = BPF_CORE_READ((const struct unix_sock *)socket, addr);

	sample->role = FILE_LISTENER;
	sample->peer = (struct peer){ { (__u64)name }, .protocol = PROTOCOL_UNIX };
	sample->backlog = BPF_CORE_READ(socket, sk_receive_queue.qlen);
	sample->tag = (__u64)BPF_CORE_READ(socket, sk_receive_queue.next) >> 4;
	sample->path_length = BPF_CORE_READ(name, len) - sizeof(short);
	bpf_probe_read_kernel(scanned_file.path, UNIX_PATH_SIZE,
			      (const void *)name + bpf_core_field_offset(name->name) +
				      sizeof(short));
	return true;
}

static __always_inline bool sample_unix(struct file_sample *sample, const struct sock *socket)
{
	const struct unix_sock *ours = (const void *)socket;
	bool has_unread = BPF_CORE_READ(socket, sk_receive_queue.qlen);
	struct socket_event event = { 0 };

	if (BPF_CORE_READ(socket, __sk_common.skc_state) == TCP_LISTEN)
		return sample_unix_listener(sample, socket);
	if (!unix_describe(&event, ours) || !sample->who.is_selected) {
		sample->role = FILE_READER;
		return has_unread;
	}
	sample->tag = event.tag;
	sample->peer = event.peer;
	sample->flags = event.flags | watch_flags(socket) | (has_unread ? SOCKET_HAS_UNREAD : 0);
	if (watch_flags(BPF_CORE_READ(ours, peer)) & SOCKET_IS_AWAITED)
		sample->flags |= SOCKET_PEER_AWAITS;
	if (!BPF_CORE_READ(ours, peer, sk_socket))
		sample->flags |= SOCKET_IS_CLOSING;
	return true;
}

static __always_inline bool sample_file(struct file_sample *sample, struct file___sockets *file,
					__u32 type)
{
	const void *private = BPF_CORE_READ(file, private_data);
	const struct sock *socket;
	__u32 family;

	if (type == S_IFIFO) {
		sample->role = FILE_READER;
		sample->socket = (__u64) private;
		return file->f_mode & FMODE_READ &&
		       has_waiters(__builtin_preserve_access_index(
			       &((const struct pipe_inode_info *)private)->wr_wait));
	}
	socket = BPF_CORE_READ((const struct socket___sockets *)private, sk);
	family = BPF_CORE_READ(socket, __sk_common.skc_family);
	sample->socket = (__u64)socket;
	if (BPF_CORE_READ(socket, sk_type) != SOCK_STREAM)
		return false;
	if (family == AF_UNIX)
		return bpf_core_type_exists(struct unix_sock) && sample_unix(sample, socket);
	return (family == AF_INET || family == AF_INET6) &&
	       BPF_CORE_READ(socket, sk_protocol) == IPPROTO_TCP && sample_tcp(sample, socket);
}

SEC("iter/task_file")
int scan_files(struct bpf_iter__task_file *ctx)
{
	struct file_sample *sample = &scanned_file.head;
	struct file___sockets *file = ctx->file;
	struct task_struct *task = ctx->task;
	__u32 type;

	barrier_var(task);
	if (!task)
		return 0;
	barrier_var(file);
	if (!file)
		return 0;
	type = file->f_inode->i_mode & S_IFMT;
	if (type != S_IFSOCK && type != S_IFIFO)
		return 0;
	*sample = (struct file_sample){ .who.is_selected = task_is_selected(task) };
	if (!sample_file(sample, file, type))
		return 0;
	identity_fill(&sample->who, task, sample->who.is_selected);
	sample->time_ns = bpf_ktime_get_ns();
	sample->activity = activity_of(task);
	if (((struct task_struct___sockets *)task)->signal->nr_threads == 1 && task_is_asleep(task))
		sample->flags |= SOCKET_OWNER_SLEEPS;
	if (sample->role == FILE_LISTENER && sample->peer.protocol == PROTOCOL_UNIX)
		bpf_seq_write(ctx->meta->seq, &scanned_file, sizeof(scanned_file));
	else
		bpf_seq_write(ctx->meta->seq, sample, sizeof(*sample));
	return 0;
}
