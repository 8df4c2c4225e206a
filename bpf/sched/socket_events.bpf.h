/* Describes a socket in an event, and logs that. */
#pragma once

#include "entries.bpf.h"

MAPPED_ARRAY(socket_log, struct socket_event);

static __always_inline __u16 capped(__u32 value)
{
	return value < 0xffff ? value : 0xffff;
}

static __always_inline __u32 ticks_since(__u32 stamp)
{
	__s32 ticks = (__u32)bpf_jiffies64() - stamp;

	return ticks > 0 ? ticks : 0;
}

/* Global, to be verified once. */
__noinline int log_socket_event(struct socket_event *event)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct cpu_log *log = this_cpu_log();
	struct socket_event *entry;
	bool in_softirq;
	__u64 number;

	if (!requests_config.is_on || !log)
		return 0;
	barrier_var(event);
	if (!event)
		return 0;
	in_softirq = log->soft_since_ns || log->hard_since_ns;
	event->kernel_tid = 0;
	/* On loopback, a packet is delivered in a softirq of the thread that sent it. */
	if (!(current->flags & PF_KTHREAD) && (!in_softirq || event->step == SOCKET_ARRIVED)) {
		event->kernel_tid = current->pid;
		event->thread = index_of(thread_find(current));
		event->flags |= !in_softirq ? SOCKET_BY_THREAD : 0;
		if (in_softirq && !log->hard_since_ns && log->soft_flags & INTERRUPT_IS_OWN_WORK &&
		    event->peer.protocol == PROTOCOL_UDP)
			event->flags |= SOCKET_FROM_THREAD;
	}
	if (log->soft_since_ns && log->soft_source == IRQ_SOFT_TIMER)
		event->flags |= SOCKET_BY_TIMER;
	event->time_ns = bpf_ktime_get_ns();
	number = __sync_fetch_and_add(&log->counts[LOG_SOCKETS], 1);
	entry = log_entry(&socket_log, LOG_SOCKETS, number);
	if (!entry)
		return 0;
	event->number = entry->number;
	*entry = *event;
	store_release(entry->number, number + 1);
	log_ring_doorbell(LOG_SOCKETS, number);
	return 0;
}

static __always_inline void map_ipv4(struct peer *peer, __u32 address)
{
	peer->address[0] = 0;
	peer->address[1] = (__u64)address << 32 | 0xffff0000;
}

static __always_inline struct peer inet_peer_of(const struct sock *socket, enum protocol protocol)
{
	const struct sock_common *common = &socket->__sk_common;
	struct peer peer = { .port = __builtin_bswap16(common->skc_dport), .protocol = protocol };

	if (common->skc_family == AF_INET || !bpf_core_field_exists(common->skc_v6_daddr)) {
		map_ipv4(&peer, common->skc_daddr);
		return peer;
	}
	peer.address[0] = (__u64)common->skc_v6_daddr.in6_u.u6_addr32[1] << 32 |
			  common->skc_v6_daddr.in6_u.u6_addr32[0];
	peer.address[1] = (__u64)common->skc_v6_daddr.in6_u.u6_addr32[3] << 32 |
			  common->skc_v6_daddr.in6_u.u6_addr32[2];
	return peer;
}

/* An accepted socket inherits its listener's backlog. */
#define TCP_ROLE(max_backlog) ((max_backlog) ? SOCKET_IS_ACCEPTED : 0)

/* The client's port, which a service's NAT usually leaves alone. */
#define TCP_TAG(flags, local_port, peer_port)                                                      \
	((flags)&SOCKET_IS_ACCEPTED ? (peer_port) : (local_port))

static __always_inline struct socket_event
tcp_event(const struct sock *socket, const struct tcp_sock *tcp, enum socket_step step)
{
	struct socket_event event = {
		.socket = (__u64)socket,
		.peer = inet_peer_of(socket, PROTOCOL_TCP),
		.rtt_us = capped(tcp->srtt_us / 8),
		.sent = tcp->bytes_sent % 0xfff1,
		.retransmits = tcp->total_retrans,
		.flags = TCP_ROLE(socket->sk_max_ack_backlog),
		.step = step,
	};

	event.ticks =
		capped(ticks_since(event.flags ? tcp->inet_conn.icsk_ack.lrcvtime : tcp->lsndtime));
	event.tag = TCP_TAG(event.flags, socket->__sk_common.skc_num, event.peer.port);
	return event;
}

/* `leaving` bytes are on their way out, and not yet in snd_nxt. */
static __always_inline __u16 tcp_send_flags(struct tcp_sock *tcp, __u32 leaving)
{
	__s32 unsent = tcp->write_seq - tcp->snd_nxt - leaving;
	__s32 room = tcp->snd_una + tcp->snd_wnd - tcp->snd_nxt - leaving;
	__u32 next = unsent > 0 ? unsent : leaving;
	__u16 flags = unsent > 0 ? SOCKET_HAS_UNSENT : 0;

	if (unsent > 0 && room < unsent && room < (__s32)tcp->mss_cache)
		flags |= SOCKET_WINDOW_IS_FULL;
	else if (next < tcp->mss_cache && !(READ_BITS(tcp, nonagle) & TCP_NAGLE_OFF))
		flags |= SOCKET_HEEDS_NAGLE;
	return flags;
}

static __always_inline bool is_unanswered(const struct tcp_sock *tcp)
{
	return tcp->snd_wl1 != tcp->rcv_nxt && tcp->snd_una == tcp->snd_nxt;
}

/* Of a socket that is unanswered, and about to send. */
static __always_inline __u16 tcp_size_flags(const struct tcp_sock *tcp)
{
	return tcp->rcv_nxt - tcp->snd_wl1 <= TINY_BYTES &&
			       tcp->write_seq - tcp->snd_nxt <= TINY_BYTES
		       ? SOCKET_TURNS_ARE_TINY
		       : 0;
}

static __always_inline void tcp_sent(const struct sock *socket, struct tcp_sock *tcp, __u32 length)
{
	__u8 state = socket->__sk_common.skc_state;
	bool is_closing = state == TCP_FIN_WAIT1 || state == TCP_LAST_ACK;
	struct socket_event event;

	if (!length && !is_closing && state != TCP_SYN_SENT)
		return;
	event = tcp_event(socket, tcp,
			  length       ? SOCKET_SENT
			  : is_closing ? SOCKET_CLOSED
				       : SOCKET_CONNECTING);
	if (state != TCP_SYN_SENT)
		event.flags |= tcp_send_flags(tcp, length + is_closing);
	if (is_closing)
		event.flags |= SOCKET_IS_CLOSING;
	if (state == TCP_ESTABLISHED && tcp->rcv_nxt != tcp->copied_seq)
		event.flags |= SOCKET_HAS_UNREAD;
	if (state == TCP_ESTABLISHED && is_unanswered(tcp))
		event.flags |= SOCKET_IS_UNANSWERED | tcp_size_flags(tcp);
	log_socket_event(&event);
}

/* A kprobe gets its socket as a plain number, and each field then takes a call to read. */
#define SOCKET_FIELD(socket, is_number, member)                                                    \
	((is_number) ? BPF_CORE_READ(socket, member) : (socket)->member)

/* A UDP socket with a port of its own choosing is a server's, unless it is connected. */
static __always_inline bool is_udp_client(const struct sock *socket, bool is_number)
{
	if (SOCKET_FIELD(socket, is_number, sk_protocol) != IPPROTO_UDP ||
	    SOCKET_FIELD(socket, is_number, sk_type) != SOCK_DGRAM)
		return false;
	return SOCKET_FIELD(socket, is_number, __sk_common.skc_state) == TCP_ESTABLISHED ||
	       !((is_number ? BPF_CORE_READ_BITFIELD_PROBED(socket, sk_userlocks)
			    : READ_BITS(socket, sk_userlocks)) &
		 SOCK_BINDPORT_LOCK);
}

static __always_inline struct socket_event udp_event(const struct sock *socket, bool is_number,
						     enum socket_step step)
{
	return (struct socket_event){ .socket = (__u64)socket,
				      .tag = SOCKET_FIELD(socket, is_number, __sk_common.skc_num),
				      .peer.protocol = PROTOCOL_UDP,
				      .step = step };
}

/* A socket that is not connected has its peer only in the packet's headers. */
static __always_inline void udp_sent(const struct sock *socket, const struct sk_buff *packet)
{
	struct socket_event event = udp_event(socket, false, SOCKET_SENT);
	const unsigned char *network = BPF_CORE_READ(packet, head);
	__u32 start = packet->network_header, ipv4 = 0;
	__u8 version = 0;

	bpf_probe_read_kernel(&version, sizeof(version), network + start);
	if (version >> 4 == 6) {
		bpf_probe_read_kernel(&event.peer, sizeof(event.peer.address),
				      network + start + 24);
	} else {
		bpf_probe_read_kernel(&ipv4, sizeof(ipv4), network + start + 16);
		map_ipv4(&event.peer, ipv4);
	}
	bpf_probe_read_kernel(&event.peer.port, sizeof(event.peer.port),
			      network + packet->transport_header + 2);
	event.peer.port = __builtin_bswap16(event.peer.port);
	log_socket_event(&event);
}

/*
 * An accepted Unix socket shares its listener's address. The ends of a socketpair have none, and
 * no roles: they give false.
 */
static __noinline bool unix_describe(struct socket_event *event, const struct unix_sock *ours)
{
	const struct unix_sock *theirs = (const struct unix_sock *)BPF_CORE_READ(ours, peer);
	const struct unix_address *our_name = BPF_CORE_READ(ours, addr);
	const struct unix_address *their_name = theirs ? BPF_CORE_READ(theirs, addr) : NULL;
	bool is_accepted = our_name != NULL;

	if (our_name && their_name)
		is_accepted = BPF_CORE_READ(our_name, refcnt.refs.counter) >
			      BPF_CORE_READ(their_name, refcnt.refs.counter);
	event->socket = (__u64)ours;
	event->flags = is_accepted ? SOCKET_IS_ACCEPTED : 0;
	event->peer = (struct peer){ { (__u64)(is_accepted ? our_name : their_name) },
				     .protocol = PROTOCOL_UNIX };
	event->tag = BPF_CORE_READ((const struct sock *)(is_accepted ? theirs : ours), sk_socket,
				   file, f_inode, i_ino);
	return theirs && event->peer.address[0];
}

static __always_inline bool is_unix_stream(const struct sock *socket, bool is_number)
{
	return bpf_core_type_exists(struct unix_sock) &&
	       SOCKET_FIELD(socket, is_number, __sk_common.skc_family) == AF_UNIX &&
	       SOCKET_FIELD(socket, is_number, sk_type) == SOCK_STREAM;
}

/* The pointer as a plain number, which the verifier lets us cast. */
static __always_inline const void *as_number(const struct sock *socket)
{
	const void *plain = NULL;

	bpf_probe_read_kernel(&plain, sizeof(plain), &socket);
	return plain;
}
