/*
 * Times a governed group's requests, from their arrival until the last part of the reply leaves.
 * A client on this machine wakes on the same CPUs, and a fast path can hasten or delay that, so its
 * requests last until it reads. User space attaches these hooks only while the slow loop compares.
 *
 * A governor needs only a histogram, and must not add a reader's work to the arms that it compares,
 * so nothing is logged. Traffic that is no request is timed too, and is alike in both arms.
 */
#pragma once

#include "roles_progress.bpf.h"
#include "sockets.bpf.h"

/* After this long, unanswered bytes were no request, and a further write is no reply. */
#define STAMP_LIFE_NS 1000000000ULL

/* When the hooks were attached. What came before may have been answered unseen. */
__u64 requests_timed_since_ns;

MAPPED_ARRAY(request_counts, struct request_counts);
MAPPED_ARRAY(request_stamps, struct request_stamp);

static __always_inline struct request_stamp *stamp_of(__u64 connection)
{
	return array_lookup(&request_stamps,
			    connection * 0x9e3779b97f4a7c15ULL >> (64 - REQUEST_STAMP_BITS));
}

static __always_inline bool stamp_is_live(const struct request_stamp *stamp, __u64 connection,
					  __u64 now_ns)
{
	return stamp->connection == connection && stamp->arrived_ns >= requests_timed_since_ns &&
	       now_ns - (stamp->replied_ns ? stamp->replied_ns : stamp->arrived_ns) < STAMP_LIFE_NS;
}

static __always_inline void request_arrived(__u64 connection)
{
	struct request_stamp *stamp = stamp_of(connection);
	__u64 now_ns = bpf_ktime_get_ns();

	if (stamp && (stamp->replied_ns || !stamp_is_live(stamp, connection, now_ns)))
		*stamp = (struct request_stamp){ connection, now_ns, 0 };
}

/* Global, to be verified once. */
__noinline int count_request(__u64 ns, int change)
{
	struct request_counts *counts = array_lookup(&request_counts, bpf_get_smp_processor_id());
	__u64 bucket = request_bucket(ns);

	barrier_var(bucket);
	if (counts && bucket < REQUEST_BUCKETS)
		counts->latencies[bucket] += change;
	return 0;
}

/* Only a write begins a reply. A read can make it longer. */
static __always_inline void request_answered(__u64 connection, bool is_write)
{
	struct progress_counts *counts = array_lookup(&progress_counts, bpf_get_smp_processor_id());
	struct request_stamp *stamp = stamp_of(connection);
	__u64 now_ns, replied_ns;

	if (!stamp || !counts || stamp->connection != connection)
		return;
	now_ns = bpf_ktime_get_ns();
	replied_ns = stamp->replied_ns;
	if (!stamp_is_live(stamp, connection, now_ns) || (!is_write && !replied_ns))
		return;
	stamp->replied_ns = now_ns;
	count_request(elapsed(stamp->arrived_ns, now_ns), 1);
	if (replied_ns)
		count_request(elapsed(stamp->arrived_ns, replied_ns), -1);
	else
		counts->requests++;
}

/* The same from both ends. IPv6 sockets all have one stand-in for the address. */
static __always_inline __u64 tcp_connection(__u32 client, __u16 client_port, __u16 server_port)
{
	return (__u64)client << 32 | (__u32)client_port << 16 | server_port;
}

/* 0 unless it was accepted over TCP. */
static __always_inline __u64 accepted_connection(const struct sock *socket)
{
	const struct sock_common *common = &socket->__sk_common;

	if (common->skc_state != TCP_ESTABLISHED || socket->sk_protocol != IPPROTO_TCP ||
	    !socket->sk_max_ack_backlog)
		return 0;
	return tcp_connection(common->skc_daddr, __builtin_bswap16(common->skc_dport),
			      common->skc_num);
}

/* Bytes arrive on a Unix socket in their sender's own system call. */
static __always_inline void unix_bytes_arrived(const struct sock *socket)
{
	const struct unix_sock *ours = as_number(socket);
	struct socket_event event = { 0 };

	if (!unix_describe(&event, ours))
		return;
	if (event.flags & SOCKET_IS_ACCEPTED)
		request_arrived((__u64)ours);
	else if (select_current())
		request_answered((__u64)BPF_CORE_READ(ours, peer), true);
}

SEC("tp_btf/sk_data_ready")
int BPF_PROG(progress_on_data_ready, struct sock *socket)
{
	__u64 connection = accepted_connection(socket);

	if (connection)
		request_arrived(connection);
	else if (is_unix_stream(socket, false))
		unix_bytes_arrived(socket);
	return 0;
}

/* Stands in for it before Linux 6.3, for TCP alone. */
SEC("tp_btf/tcp_probe")
int BPF_PROG(progress_on_segment, struct sock *socket, const struct sk_buff *packet)
{
	const struct tcp_skb_cb *segment = (const void *)packet->cb;
	__u64 connection = accepted_connection(socket);

	if (connection && BPF_CORE_READ(segment, seq) != BPF_CORE_READ(segment, end_seq))
		request_arrived(connection);
	return 0;
}

SEC("tp_btf/net_dev_queue")
int BPF_PROG(progress_on_transmit, const struct sk_buff *packet)
{
	struct sock *socket = packet->sk;
	__u64 connection;

	if (!socket || !packet->data_len)
		return 0;
	connection = accepted_connection(socket);
	if (connection && select_current())
		request_answered(connection, true);
	return 0;
}

/* A packet on a Unix socket still belongs to its sender. */
SEC("tp_btf/skb_copy_datagram_iovec")
int BPF_PROG(progress_on_read, const struct sk_buff *packet)
{
	struct sock *socket = packet->sk;
	const struct sock_common *common;

	if (!socket || !is_full_socket(socket))
		return 0;
	common = &socket->__sk_common;
	if (common->skc_family == AF_UNIX)
		request_answered((__u64)as_number(socket), false);
	else if (socket->sk_protocol == IPPROTO_TCP && !socket->sk_max_ack_backlog)
		request_answered(tcp_connection(common->skc_rcv_saddr, common->skc_num,
						__builtin_bswap16(common->skc_dport)),
				 false);
	return 0;
}
