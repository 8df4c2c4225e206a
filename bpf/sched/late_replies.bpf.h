/*
 * Finds the replies that come late, also while sockets are not watched. So sampling leaves out only
 * quick requests. A TCP socket has a stamp of when its request came. A Unix socket has none, but
 * its client is on this machine, and has slept for that long.
 */
#pragma once

#include "socket_events.bpf.h"

__u32 late_us; /* by user space; 0 while nothing is sampled */

/* A thread that runs and sends nothing is at one piece of work, and not at many requests. */
static __always_inline void note_send(struct time_account *account)
{
	__u16 tick = bpf_jiffies64(), silent_ticks = tick - account->sent_tick;

	account->sent_tick = tick;
	if (unlikely(silent_ticks > 1) &&
	    silent_ticks * requests_config.tick_us >= LONG_BLOCK_NS / 1000) {
		account->silence_end_tick = tick;
		account->silence_ticks = silent_ticks;
	}
}

static __always_inline bool is_late(__u64 waited_us)
{
	__u32 least_us = READ_ONCE(late_us);

	return least_us && waited_us >= least_us && waited_us <= 0xffffffff;
}

/* For how much of the last `us` the thread sent nothing, in one stretch. */
static __always_inline __u64 silent_part(const struct time_account *account, __u64 us)
{
	__u32 since_us =
		(__u16)(bpf_jiffies64() - account->silence_end_tick) * requests_config.tick_us;
	__u32 silent_us = account->silence_ticks * requests_config.tick_us;
	__u64 most_us = elapsed(since_us, us);

	return silent_us < most_us ? silent_us : most_us;
}

static __always_inline void log_late_reply(struct socket_event *event,
					   const struct time_account *writer, __u32 waited_us)
{
	event->step = SOCKET_LATE_REPLY;
	event->waited_us = waited_us;
	event->silent_us = silent_part(writer, waited_us);
	log_socket_event(event);
}

static __always_inline void note_tcp_send(const struct sock *socket, struct tcp_sock *tcp)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct thread *thread = thread_find(current);
	struct time_account *account = thread ? account_of(thread) : NULL;
	__u64 ticks = ticks_since(tcp->inet_conn.icsk_ack.lrcvtime);
	struct socket_event event;

	if (!account)
		return;
	note_send(account);
	if (likely(ticks < 2) || !is_late(ticks * requests_config.tick_us) ||
	    !socket->sk_max_ack_backlog || !is_unanswered(tcp) ||
	    is_in_interrupt(this_cpu_log(), current))
		return;
	event = tcp_event(socket, tcp, SOCKET_LATE_REPLY);
	event.flags |= tcp_size_flags(tcp);
	log_late_reply(&event, account, ticks * requests_config.tick_us);
}

/*
 * A client that preempts its server asks again before that can idle, so no wakeup shows the
 * request. But it still lies in the server's socket as the client leaves the CPU.
 */
static __noinline void look_for_next_request(const struct thread *client, __u64 now_ns)
{
	struct timeline *timeline = array_lookup(&timelines, client->index);
	const struct sock *socket;

	if (!timeline)
		return;
	socket = (const struct sock *)timeline->late_socket;
	if (BPF_CORE_READ(socket, sk_receive_queue.qlen))
		timeline->asked_ns = now_ns;
}

static __always_inline void note_client_leaving(const struct thread *thread, __u64 now_ns)
{
	struct time_account *account = requests_config.is_on ? account_of(thread) : NULL;

	if (!account || likely(!account->has_late_reply))
		return;
	account->has_late_reply = thread->state == THREAD_WAITING;
	look_for_next_request(thread, now_ns);
}

/* `writer` is the current thread's, whose write to an accepted socket ends `block`. */
static __noinline void note_reply_to(struct long_block *block, const struct thread *client,
				     const struct time_account *writer)
{
	struct task_struct *current = bpf_get_current_task_btf();
	__u64 waited_us = elapsed(block->start_ns, block->end_ns) / 1000;
	struct timeline *timeline = array_lookup(&timelines, client->index);
	struct time_account *account = account_of(client);
	struct socket_event event = { 0 };
	const struct sock *socket;

	barrier_var(timeline);
	if (!timeline)
		return;
	barrier_var(account);
	if (!account)
		return;
	block->is_news = (__u16)(account->blocked_tick - account->sent_tick) > 1 &&
			 2 * silent_part(writer, waited_us) < waited_us;
	if (block->activity != ACTIVITY_POLL || !is_late(waited_us))
		return;
	socket = socket_of(current, task_syscall(current).arguments[0]);
	if (!is_unix_stream(socket, true) ||
	    !unix_describe(&event, (const struct unix_sock *)socket))
		return;
	/* What a server never reads, it does not answer. */
	if (timeline->late_socket == event.socket &&
	    timeline->asked_ns + LONG_BLOCK_NS > block->start_ns &&
	    !BPF_CORE_READ(socket, sk_receive_queue.qlen))
		event.flags |= SOCKET_IS_UNANSWERED;
	timeline->late_socket = event.socket;
	timeline->asked_ns = 0;
	account->has_late_reply = true;
	log_late_reply(&event, writer, waited_us);
}
