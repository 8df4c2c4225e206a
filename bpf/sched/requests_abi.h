/*
 * The facts from which user space times requests and splits them: what happens on sockets, and each
 * time that a thread is off its CPU. No payload is read.
 */
#pragma once

#include "chains_abi.h"

/*
 * The number of no helper. User space turns each call of it into one of bpf_rdonly_cast(). A weak
 * symbol would not do: libbpf looks for a missing one in the modules, and that needs CAP_SYS_ADMIN.
 */
#define CAST_PLACEHOLDER 0x7ca57

struct requests_config {
	__u32 tick_us; /* the length of a jiffy */
	bool is_on;
	bool has_cast; /* bpf_rdonly_cast(), from Linux 6.2 (a35b9af4ec2c) */
};

enum wake_source {
	WAKE_UNSEEN,
	WAKE_BY_TIMER,
	WAKE_BY_DISK,	/* a device's interrupt, or a kernel thread, as when I/O completes */
	WAKE_BY_PACKET, /* which has a waker if a thread of this machine sent it */
	WAKE_BY_THREAD,
	WAKE_BY_BROADCAST, /* a thread woke all who wait on a futex */
	WAKE_BY_SIGNAL,
	WAKE_BY_SPAWN, /* it is new, and its waker is its parent */
};

/*
 * A thread was blocked from left_ns to woken_ns, and then waited for a CPU until back_ns. It is
 * filled in at the thread's index, and copied to the log of the CPU that the thread gets.
 */
struct absence {
	__u64 left_ns;
	__u64 woken_ns;
	__u64 back_ns;
	__u64 argument; /* the system call's first: a futex, or a descriptor. Or a kernel lock's
			   name */
	__u32 kernel_tid;
	__u32 thread;
	__u32 waker_tid; /* 0 if no thread woke it */
	__u32 waker_thread;
	__u32 throttled_us;
	__u16 syscall;
	__u16 cpu;     /* where it waited for longest */
	__u8 activity; /* ACTIVITY_WAITING if it was preempted; ACTIVITY_UNKNOWN if that was not
			  seen */
	__u8 object;   /* enum wait_object */
	__u8 source;   /* enum wake_source */
	__u8 wait_flags;
	__u8 rank;
	__u8 unused[3];
};

enum protocol {
	PROTOCOL_TCP,
	PROTOCOL_UDP,
	PROTOCOL_UNIX,
	PROTOCOL_HELPER, /* no socket: a thread waits for another process, such as its child */
};

/* The other end. Compared as bytes. */
struct peer {
	/* IPv4 is mapped into IPv6. For a Unix socket, the first word stands for its listener. */
	__u64 address[2];
	__u16 port;
	__u16 protocol;
} __attribute__((packed, aligned(4)));

enum socket_step {
	SOCKET_CONNECTING, /* each SYN */
	SOCKET_ARRIVED,
	SOCKET_READ,
	SOCKET_SENT, /* a packet with data leaves */
	SOCKET_HELD, /* a write has returned, and some of its data has not left */
	SOCKET_PEER_CLOSED,
	SOCKET_CLOSED,
	SOCKET_LATE_REPLY, /* after its SOCKET_SENT, if sockets are being watched */
};

/* A heartbeat is no longer than this, also in a TLS record. */
enum {
	TINY_BYTES = 40
};

enum socket_flag {
	SOCKET_IS_ACCEPTED = 1 << 0,
	SOCKET_BY_THREAD = 1 << 1, /* in a system call, and not in an interrupt */
	SOCKET_HAS_UNREAD = 1 << 2,
	/* Data came, and nothing was sent since. A Unix socket shows it only in late replies. */
	SOCKET_IS_UNANSWERED = 1 << 3,
	SOCKET_HAS_UNSENT = 1 << 4,
	SOCKET_WINDOW_IS_FULL = 1 << 5,
	SOCKET_HEEDS_NAGLE = 1 << 6, /* and the data is less than a segment */
	SOCKET_IS_CLOSING = 1 << 7,
	/* These three only in an event. */
	SOCKET_FROM_THREAD = 1 << 8, /* its thread sent the datagram that arrives */
	SOCKET_BY_TIMER = 1 << 9,
	SOCKET_TURNS_ARE_TINY = 1 << 10, /* what came last, and what now leaves */
	/* The rest only in a sample. */
	SOCKET_WAS_ANSWERED = 1 << 8, /* ever; for a connected socket, by its peer */
	SOCKET_WAS_READ = 1 << 9,
	SOCKET_IS_POLLED = 1 << 10,  /* an epoll set wants its input */
	SOCKET_IS_AWAITED = 1 << 11, /* a thread is asleep on it, or on such a set */
	SOCKET_PEER_AWAITS = 1 << 12,
	SOCKET_OWNER_SLEEPS = 1 << 13, /* its process has one thread, which is asleep */
	SOCKET_ENDS_SHORT = 1 << 14, /* its last segment was tiny, or smaller than its usual ones */
	SOCKET_AWAITS_ANSWER = 1 << 15, /* it has sent last, or is connecting */
};

/*
 * Interrupts write to a CPU's log of these in the midst of a thread's entry. So a writer raises the
 * count first, and stores `number` last. A reader stops at an entry whose number is not its own.
 */
struct socket_event {
	__u64 time_ns;
	__u64 socket; /* its address, which may be used again */
	__u32 tag;    /* tells it from earlier ones there; the same at both ends. 0: not known */
	__u32 kernel_tid; /* of the thread that caused it, or 0 */
	__u32 thread;
	struct peer peer;
	union {
		struct {
			__u16 ticks;  /* since data came to an accepted socket, or left another */
			__u16 rtt_us; /* both stop at 65,535 */
			__u16 sent;   /* the low bits of two counters, to tell a packet that is seen
					 twice */
			__u16 retransmits;
		};
		/* With SOCKET_LATE_REPLY. */
		struct {
			__u32 waited_us; /* since the request */
			__u32 silent_us; /* the part of that in which the thread sent nothing */
		};
	};
	__u16 flags;
	__u16 step;
	__u32 number; /* its place in the log, plus one */
};

_Static_assert(sizeof(struct absence) == CACHE_LINE && sizeof(struct socket_event) == CACHE_LINE,
	       "an entry is one cache line");

enum file_role {
	FILE_CONNECTION,
	FILE_LISTENER,
	FILE_READER, /* of a pipe or a Unix socket that a writer may be blocked on */
};

enum {
	UNIX_PATH_SIZE = 108
};

/*
 * What the scan of all descriptors writes for those that may keep somebody waiting. A Unix
 * listener's path follows, in UNIX_PATH_SIZE + 4 bytes.
 */
struct file_sample {
	struct identity who;
	__u64 time_ns;
	__u64 socket; /* or the pipe */
	__u32 tag;    /* for a listener, it changes with the oldest of its backlog */
	struct peer peer;
	__u32 input_ticks; /* for a listener, of the oldest of its backlog */
	__u32 output_ticks;
	__u32 backlog;
	__u16 flags;
	__u8 role;
	__u8 path_length;
	__u8 activity; /* of a reader */
	__u8 unused[7];
};

enum {
	DISK_NAME_SIZE = 32,
	DISK_USERS = 2048,
};

struct disk_user {
	char disk[DISK_NAME_SIZE];
	char process[COMM_SIZE]; /* empty for writeback */
	__u64 cgroup;
};

struct disk_use {
	struct identity who;
	__u64 bytes;
	__u64 count;
};
