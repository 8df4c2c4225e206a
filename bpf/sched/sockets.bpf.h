/*
 * The hooks that log what happens on sockets. User space attaches them, and at high rates detaches
 * them for a part of the time. on_transmit stays, for late replies.
 *
 * A reply is logged as it leaves for a device, and not as its write returns. That is before its
 * reader can be woken, and after whatever TCP held it up with.
 */
#pragma once

#include "late_replies.bpf.h"

/* Some hooks stay attached meanwhile, and the others come and go one by one. */
bool sockets_are_paused;

/* Bytes arrive in the sender's own system call, so this is also when they were sent. */
static __always_inline void unix_arrived(const struct sock *socket)
{
	struct socket_event event = { .step = SOCKET_SENT };
	const struct unix_sock *ours = as_number(socket);
	const struct sock *sender = BPF_CORE_READ(ours, peer);
	__u16 role;

	if (!unix_describe(&event, ours))
		return;
	role = event.flags;
	event.socket = (__u64)sender;
	event.flags = (role ^ SOCKET_IS_ACCEPTED) |
		      (BPF_CORE_READ(sender, sk_receive_queue.qlen) ? SOCKET_HAS_UNREAD : 0);
	log_socket_event(&event);
	event.socket = (__u64)ours;
	event.flags = role;
	event.step = SOCKET_ARRIVED;
	log_socket_event(&event);
}

static __always_inline int data_arrived(struct sock *socket, bool is_number)
{
	struct tcp_sock *tcp = is_number ? NULL : bpf_skc_to_tcp_sock(socket);
	__u8 state = SOCKET_FIELD(socket, is_number, __sk_common.skc_state);
	struct socket_event event;

	if (state == TCP_LISTEN)
		return 0;
	if (tcp && tcp->rcv_nxt != tcp->copied_seq) {
		event = tcp_event(socket, tcp,
				  state == TCP_ESTABLISHED ? SOCKET_ARRIVED : SOCKET_PEER_CLOSED);
		log_socket_event(&event);
	} else if (is_udp_client(socket, is_number)) {
		event = udp_event(socket, is_number, SOCKET_ARRIVED);
		log_socket_event(&event);
	} else if (is_unix_stream(socket, is_number)) {
		unix_arrived(socket);
	}
	return 0;
}

SEC("tp_btf/sk_data_ready")
int BPF_PROG(on_data_ready, struct sock *socket)
{
	return READ_ONCE(sockets_are_paused) ? 0 : data_arrived(socket, false);
}

/* sk_data_ready came with Linux 6.3 (40e0b0908142). Before that, these two stand in for it. */

/* Not fentry: its attach waits until every preempted thread has run, which a starved one never
 * does. */
SEC("kprobe/sock_def_readable")
int BPF_KPROBE(on_readable, struct sock *socket)
{
	return READ_ONCE(sockets_are_paused) ? 0 : data_arrived(socket, true);
}

SEC("tp_btf/tcp_probe")
int BPF_PROG(on_segment, struct sock *socket, const struct sk_buff *packet)
{
	struct tcp_sock *tcp = bpf_skc_to_tcp_sock(socket);
	const struct tcp_skb_cb *segment = (const void *)packet->cb;
	struct socket_event event;
	__u32 end = BPF_CORE_READ(segment, end_seq);

	if (READ_ONCE(sockets_are_paused) || !tcp || BPF_CORE_READ(segment, seq) != tcp->rcv_nxt ||
	    end == tcp->rcv_nxt)
		return 0;
	event = tcp_event(socket, tcp,
			  BPF_CORE_READ(segment, tcp_flags) & TCPHDR_FIN ? SOCKET_PEER_CLOSED
									 : SOCKET_ARRIVED);
	log_socket_event(&event);
	return 0;
}

static void *(*const rdonly_cast)(const void *object, __u32 type) = (void *)CAST_PLACEHOLDER;

/* Not one of the small sockets that stand for a connection before or after its life. */
static __always_inline bool is_full_socket(const struct sock *socket)
{
	__u8 state = socket->__sk_common.skc_state;

	return state != TCP_TIME_WAIT && state != TCP_NEW_SYN_RECV;
}

/* NULL if it is not TCP's. Kernels that have the cast mark a packet's socket as RCU, which the
 * helper refuses. */
static __always_inline struct tcp_sock *tcp_of_packet(struct sock *socket)
{
	if (!requests_config.has_cast)
		return bpf_skc_to_tcp_sock(socket);
	return socket->sk_protocol == IPPROTO_TCP && socket->sk_type == SOCK_STREAM
		       ? rdonly_cast(socket, bpf_core_type_id_kernel(struct tcp_sock))
		       : NULL;
}

/* A packet on a Unix socket still belongs to its sender. */
SEC("tp_btf/skb_copy_datagram_iovec")
int BPF_PROG(on_read, const struct sk_buff *packet)
{
	struct socket_event event = { .step = SOCKET_READ };
	struct sock *socket = packet->sk;
	struct tcp_sock *tcp;

	if (READ_ONCE(sockets_are_paused) || !socket || !is_full_socket(socket))
		return 0;
	tcp = tcp_of_packet(socket);
	if (tcp)
		event = tcp_event(socket, tcp, SOCKET_READ);
	else if (!is_unix_stream(socket, false) ||
		 !unix_describe(&event, (const struct unix_sock *)BPF_CORE_READ(
						(const struct unix_sock *)as_number(socket), peer)))
		return 0;
	log_socket_event(&event);
	return 0;
}

/* TCP keeps all of a packet's data outside its head, so data_len is that of the payload. */
SEC("tp_btf/net_dev_queue")
int BPF_PROG(on_transmit, const struct sk_buff *packet)
{
	struct sock *socket = packet->sk;
	struct tcp_sock *tcp;

	if (!socket || !is_full_socket(socket))
		return 0;
	tcp = tcp_of_packet(socket);
	if (!READ_ONCE(sockets_are_paused)) {
		if (tcp)
			tcp_sent(socket, tcp, packet->data_len);
		else if (is_udp_client(socket, false))
			udp_sent(socket, packet);
	}
	if (tcp && packet->data_len)
		note_tcp_send(socket, tcp);
	return 0;
}

/* Without it, before Linux 6.3, data is taken to have been held since the packet before it. */
SEC("tp_btf/sock_send_length")
int BPF_PROG(on_written, struct sock *socket, int length)
{
	struct tcp_sock *tcp = bpf_skc_to_tcp_sock(socket);
	struct socket_event event;

	if (!tcp || likely(tcp->write_seq == tcp->snd_nxt) || length <= 0 ||
	    READ_ONCE(sockets_are_paused) || READ_BITS(tcp, nonagle) & TCP_NAGLE_CORK)
		return 0;
	event = tcp_event(socket, tcp, SOCKET_HELD);
	event.flags |= tcp_send_flags(tcp, 0);
	log_socket_event(&event);
	return 0;
}
