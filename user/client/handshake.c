#include "client/handshake.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define CONNECT_TRIES 16

static bool peer_is_root(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == 0;
}

/* While somebody floods the socket, each place that falls free in its backlog is soon taken. */
static int connect_soon(int fd, const struct sockaddr_un *address)
{
	int tries = CONNECT_TRIES;
	int result;

	do
		result = connect(fd, (const struct sockaddr *)address, sizeof(*address));
	while (result && errno == EAGAIN && --tries);
	return result;
}

/*
 * A blocked connect() is woken by each accept(), and tries again inside the kernel. One that sleeps
 * between its tries always comes too late if it shares a CPU with the governor.
 */
static int connect_within(int fd, const struct sockaddr_un *address, int timeout_ms)
{
	const struct timeval timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000L };

	if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)))
		return -1;
	return connect(fd, (const struct sockaddr *)address, sizeof(*address));
}

int wakelat_handshake_connect(const char *dir, const char *name, bool guessed, int timeout_ms)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s.sock", dir, name);
	int error = 0;
	int fd;

	if (length < 0 || (size_t)length >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (timeout_ms ? 0 : SOCK_NONBLOCK), 0);
	if (fd < 0)
		return -errno;
	/* An address of its own is how a client says so, as a governor reads nothing from it. */
	if ((guessed && bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family))) ||
	    (timeout_ms ? connect_within(fd, &address, timeout_ms) : connect_soon(fd, &address)))
		error = errno == EINTR ? EAGAIN : errno;
	else if (!peer_is_root(fd))
		error = EPROTO;
	if (!error)
		return fd;
	close(fd);
	return error == ECONNREFUSED ? -ENOENT : -error; /* refused by a dead governor's socket */
}

static size_t take_descriptors(struct msghdr *message, int fds[2])
{
	struct cmsghdr *control = CMSG_FIRSTHDR(message);
	size_t count;

	if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
		return 0;
	/* The buffer has room for two, and the kernel closes any more. */
	count = (control->cmsg_len - CMSG_LEN(0)) / sizeof(int);
	memcpy(fds, CMSG_DATA(control), count * sizeof(int));
	return count;
}

/*
 * The kernel finds the queue empty first, and looks for a hangup after that
 * (__unix_dgram_recvmsg()). So a reply and its hangup that come in between read as the end, once.
 */
static ssize_t receive(int fd, struct msghdr *message)
{
	struct msghdr first = *message;
	ssize_t size = recvmsg(fd, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (size)
		return size;
	*message = first;
	return recvmsg(fd, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
}

int wakelat_handshake_receive(int socket_fd, int fds[2])
{
	struct handshake_reply reply = { 0 };
	union {
		struct cmsghdr aligned;
		char bytes[CMSG_LEN(2 * sizeof(int))];
	} control;
	struct iovec body = { .iov_base = &reply, .iov_len = sizeof(reply) };
	struct msghdr message = {
		.msg_iov = &body,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control.bytes),
	};
	ssize_t size = receive(socket_fd, &message);
	bool understood = reply.magic == REPLY_MAGIC && reply.version == PAGES_VERSION;
	size_t count;

	if (size < 0 && errno == EAGAIN)
		return -EAGAIN;
	if (size <= 0)
		return -ENOENT;
	count = take_descriptors(&message, fds);
	if (understood && !reply.error && count == 2)
		return 0;
	while (count)
		close(fds[--count]);
	return understood && reply.error > 0 && reply.error != EAGAIN ? -reply.error : -EPROTO;
}

bool wakelat_handshake_page_ok(int fd, uint32_t magic, size_t size)
{
	struct page_header header;
	struct stat file;
	int seals = fcntl(fd, F_GET_SEALS);

	return seals >= 0 && (seals & F_SEAL_SHRINK) && !fstat(fd, &file) &&
	       (size_t)file.st_size >= size &&
	       pread(fd, &header, sizeof(header), 0) == sizeof(header) && header.magic == magic &&
	       header.version == PAGES_VERSION && header.size >= size;
}
