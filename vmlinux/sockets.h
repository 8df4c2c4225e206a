/* Kernel types for sockets, and for the descriptors and wait queues that lead to them. */
#pragma once

#include "memory.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct wait_queue_head {
	struct list_head head;
};

struct eventpoll {
	struct wait_queue_head wq;
	struct wait_queue_head poll_wait;
};

struct epoll_event {
	unsigned int events;
};

struct epitem {
	struct eventpoll *ep;
	struct hlist_node fllink;
	struct epoll_event event;
};

struct pipe_inode_info {
	struct wait_queue_head wr_wait;
};

struct inode___sockets {
	unsigned short i_mode;
	unsigned long i_ino;
};

struct file___sockets {
	unsigned int f_mode;
	struct inode___sockets *f_inode;
	void *private_data;
	struct hlist_head *f_ep;
};

struct fdtable___sockets {
	unsigned int max_fds;
	struct file___sockets **fd;
};

struct files_struct___sockets {
	struct fdtable___sockets *fdt;
};

struct signal_struct {
	int nr_threads;
};

struct task_struct___sockets {
	struct files_struct___sockets *files;
	struct signal_struct *signal;
};

struct in6_addr {
	union {
		__u32 u6_addr32[4];
	} in6_u;
};

struct sock_common {
	__u32 skc_daddr;
	__u32 skc_rcv_saddr;
	__u16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	struct in6_addr skc_v6_daddr;
};

struct sk_buff_head {
	struct sk_buff *next;
	__u32 qlen;
};

struct socket_wq {
	struct wait_queue_head wait;
};

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
	struct socket_wq *sk_wq;
	__u8 sk_userlocks;
	__u16 sk_type;
	__u16 sk_protocol;
	__u32 sk_ack_backlog;
	__u32 sk_max_ack_backlog;
	struct socket___sockets *sk_socket;
};

struct socket___sockets {
	struct file___sockets *file;
	struct sock *sk;
};

struct sk_buff {
	struct sock *sk;
	char cb[48];
	unsigned int data_len;
	__u16 transport_header;
	__u16 network_header;
	unsigned char *head;
};

struct tcp_skb_cb {
	__u32 seq;
	__u32 end_seq;
	__u8 tcp_flags;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	struct {
		struct {
			int counter;
		} refs;
	} refcnt;
	int len;
	struct sockaddr_un name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct request_sock {
	struct sock *sk;
};

struct request_sock_queue {
	struct request_sock *rskq_accept_head;
};

struct inet_connection_sock {
	struct request_sock_queue icsk_accept_queue;
	struct {
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock {
	struct inet_connection_sock inet_conn;
	__u64 bytes_received;
	__u64 bytes_sent;
	__u32 data_segs_in;
	__u32 rcv_nxt;
	__u32 copied_seq;
	__u32 snd_nxt;
	__u32 snd_una;
	__u32 snd_wl1;
	__u32 snd_wnd;
	__u32 write_seq;
	__u32 lsndtime;
	__u32 mss_cache;
	__u32 srtt_us;
	__u32 total_retrans;
	__u8 nonagle : 4;
};

struct bpf_iter__task_file {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	struct file___sockets *file;
};

#pragma clang attribute pop

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFIFO 0010000
#define FMODE_READ 0x1
#define EPOLLIN 0x1
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define SOCK_BINDPORT_LOCK 8
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define TCPHDR_FIN 0x1
#define TCP_NAGLE_OFF 1
#define TCP_NAGLE_CORK 2
#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_FIN_WAIT1 4
#define TCP_TIME_WAIT 6
#define TCP_CLOSE_WAIT 8
#define TCP_LAST_ACK 9
#define TCP_LISTEN 10
#define TCP_NEW_SYN_RECV 12
