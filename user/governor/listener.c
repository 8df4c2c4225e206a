#include "governor/listener.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "client/pages.h"

#define BACKLOG 256 /* under a flood, a member waits behind all of it */
#define PAUSE_AFTER_FAILURE_US 50000

/* A process that connects more often than this is turned away without a look at /proc. */
#define CONNECTS_PER_WINDOW 16
#define WINDOW_NS (100 * NS_PER_MS)
#define RECENT_PEERS 256

/* Newer than the oldest headers that we build with. Older kernels refuse them. */
#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* 6.5 */
#endif
#ifndef SO_PASSRIGHTS
#define SO_PASSRIGHTS 83 /* 6.16 */
#endif

struct recent_peer {
	pid_t pid;
	unsigned int connects;
	uint64_t window_ns;
	bool was_member;
};

struct listener {
	struct listener_opts opts;
	struct sockaddr_un address;
	int socket;
	int epoll;
	int stop;
	bool bound;
	bool running;
	pthread_t thread;
	struct recent_peer recent[RECENT_PEERS]; /* by pid */
};

static int watch(const struct listener *listener, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(listener->epoll, EPOLL_CTL_ADD, fd, &event);
}

static void answer(int socket, int decision_fd, int report_fd)
{
	struct handshake_reply reply = { REPLY_MAGIC, PAGES_VERSION,
					 report_fd < 0 ? -report_fd : 0 };
	const int fds[2] = { decision_fd, report_fd };
	union {
		char bytes[CMSG_SPACE(sizeof(fds))];
		struct cmsghdr header;
	} control = { .header = { CMSG_LEN(sizeof(fds)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec body = { .iov_base = &reply, .iov_len = sizeof(reply) };
	struct msghdr message = { .msg_iov = &body, .msg_iovlen = 1 };

	if (report_fd >= 0) {
		memcpy(control.bytes + CMSG_LEN(0), fds, sizeof(fds));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static int peer_pidfd(int socket, pid_t pid)
{
	int pidfd = -1;
	socklen_t size = sizeof(pidfd);

	if (!getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &size))
		return pidfd;
	return errno == ENOPROTOOPT ? pidfd_open(pid, 0) : -1;
}

static int admit_member(struct listener *listener, int socket, const struct ucred *peer,
			bool guessed_name)
{
	int pidfd = peer_pidfd(socket, peer->pid);
	int result = -EACCES;

	if (pidfd < 0)
		return -EUSERS;
	/* Another root process of the same program must not fall into this group by its name. */
	if ((!peer->uid && !guessed_name) ||
	    membership_allows(&listener->opts.membership, peer, pidfd))
		result = watch(listener, pidfd) ? -errno
						: clients_admit(listener->opts.clients, peer->pid,
								peer->uid, pidfd);
	if (result < 0)
		close(pidfd);
	return result < 0 && result != -EACCES ? -EUSERS : result;
}

static struct recent_peer *count_connect(struct listener *listener, pid_t pid)
{
	struct recent_peer *peer = &listener->recent[pid % RECENT_PEERS];
	uint64_t now_ns = monotonic_ns();

	if (peer->pid != pid || now_ns - peer->window_ns > WINDOW_NS)
		*peer = (struct recent_peer){ .pid = pid, .window_ns = now_ns };
	peer->connects++;
	return peer;
}

/*
 * Returns the descriptor of the client's report page, or the negative errno to tell it. Members
 * queue in one backlog with a flood, so to slow the flood down would shut them out. Instead a
 * refusal costs us about what the connection cost its sender.
 */
static int admit(struct listener *listener, int socket, bool guessed_name)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	struct recent_peer *recent;
	int result;

	/* A pid of 0 is a process outside our pid namespace. */
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) || !peer.pid)
		return -EACCES;
	recent = count_connect(listener, peer.pid);
	if (recent->connects > CONNECTS_PER_WINDOW)
		return recent->was_member ? -EUSERS : -EACCES;
	result = admit_member(listener, socket, &peer, guessed_name);
	recent->was_member = result != -EACCES;
	return result;
}

static void serve_one(struct listener *listener)
{
	struct sockaddr_un address;
	socklen_t size = sizeof(address);
	int socket = accept4(listener->socket, (struct sockaddr *)&address, &size,
			     SOCK_CLOEXEC | SOCK_NONBLOCK);
	int report_fd;

	if (socket < 0) {
		if (errno != EAGAIN)
			usleep(PAUSE_AFTER_FAILURE_US);
		return;
	}
	report_fd = admit(listener, socket, size > sizeof(address.sun_family));
	if (report_fd < 0)
		clients_count_refusal(listener->opts.clients);
	answer(socket, listener->opts.decision_fd, report_fd);
	close_if_open(report_fd);
	close(socket);
}

/* One event at a time: handling one can close the descriptor that the next one names. */
static void *serve(void *arg)
{
	struct listener *listener = arg;
	struct epoll_event event;

	for (;;) {
		if (epoll_wait(listener->epoll, &event, 1, -1) != 1)
			continue;
		if (event.data.fd == listener->stop)
			return NULL;
		if (event.data.fd == listener->socket)
			serve_one(listener);
		else
			clients_dismiss(listener->opts.clients, event.data.fd);
	}
}

static int listen_at(struct listener *listener)
{
	const char *path = listener->address.sun_path;
	const int no = 0;

	if ((listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) <
		    0 ||
	    (listener->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    (listener->stop = eventfd(0, EFD_CLOEXEC)) < 0)
		return -errno;
	/* We would never receive a descriptor, but merely dropping one can block. */
	setsockopt(listener->socket, SOL_SOCKET, SO_PASSRIGHTS, &no, sizeof(no));
	unlink(path);
	if (bind(listener->socket, (struct sockaddr *)&listener->address,
		 sizeof(listener->address)))
		return -errno;
	listener->bound = true;
	if (chmod(path, 0666) || listen(listener->socket, BACKLOG) ||
	    watch(listener, listener->socket) || watch(listener, listener->stop))
		return -errno;
	return 0;
}

int listener_open(const struct listener_opts *opts, struct listener **out, struct error *err)
{
	struct listener *listener = malloc(sizeof(*listener));
	const size_t room = sizeof(listener->address.sun_path);
	int result;

	if (!listener)
		return error_no_memory(err);
	*listener = (struct listener){
		.opts = *opts,
		.address.sun_family = AF_UNIX,
		.socket = -1,
		.epoll = -1,
		.stop = -1,
	};
	if ((size_t)snprintf(listener->address.sun_path, room, "%s/%s.sock", opts->run_dir,
			     opts->name) >= room)
		result = error_input(
			err,
			"%s/%s.sock is longer than the %zu bytes of a socket's address; "
			"choose a shorter --run-dir",
			opts->run_dir, opts->name, room - 1);
	else if ((result = listen_at(listener)))
		result = error_system(err, result, "listen on %s", listener->address.sun_path);
	if (result)
		listener_close(listener);
	else
		*out = listener;
	return result;
}

int listener_start(struct listener *listener, struct error *err)
{
	int error = pthread_create(&listener->thread, NULL, serve, listener);

	listener->running = !error;
	return error ? error_system(err, -error, "start a thread") : 0;
}

void listener_close(struct listener *listener)
{
	if (!listener)
		return;
	if (listener->bound)
		unlink(listener->address.sun_path);
	if (listener->running) {
		eventfd_write(listener->stop, 1);
		pthread_join(listener->thread, NULL);
	}
	close_if_open(listener->stop);
	close_if_open(listener->epoll);
	close_if_open(listener->socket);
	free(listener);
}
