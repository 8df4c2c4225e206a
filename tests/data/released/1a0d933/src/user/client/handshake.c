#include "client/handshake.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static bool peer_is_root(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == 0;
}

int wakelat_handshake_connect(const char *dir, const char *name, bool guessed)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s.sock", dir, name);
	int error = 0;
	int fd;

	if (length < 0 || (size_t)length >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -errno;
	/* An address of its own is how a client says so, as a governor reads nothing from it. */
	if ((guessed && bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family))) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)))
		error = errno;
	else if (!peer_is_root(fd))
		error = EPROTO;
	if (!error)
		return fd;
	close(fd);
	if (error == ECONNREFUSED) /* a dead governor's socket */
		return -ENOENT;
	return error == EAGAIN ? -ETIMEDOUT : -error;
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

int wakelat_handshake_receive(int socket_fd, int fds[2])
{
	struct welcome welcome = { 0 };
	union {
		struct cmsghdr aligned;
		char bytes[CMSG_LEN(2 * sizeof(int))];
	} control;
	struct iovec body = { .iov_base = &welcome, .iov_len = sizeof(welcome) };
	struct msghdr message = {
		.msg_iov = &body,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control.bytes),
	};
	ssize_t size = recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	bool understood = welcome.magic == WELCOME_MAGIC && welcome.version == PAGES_VERSION;
	size_t count;

	if (size < 0 && errno == EAGAIN)
		return -EAGAIN;
	if (size <= 0)
		return -ENOENT;
	count = take_descriptors(&message, fds);
	if (understood && !welcome.error && count == 2)
		return 0;
	while (count)
		close(fds[--count]);
	return understood && welcome.error > 0 && welcome.error != EAGAIN ? -welcome.error
									  : -EPROTO;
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
