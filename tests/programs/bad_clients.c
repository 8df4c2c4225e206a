/*
 * bad_clients RUN_DIR NAME COUNT: that many processes connect to a governor and misbehave, each in
 * one of five ways. Prints "ready" once all have, and stays until it is killed.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "client/handshake.h"
#include "waits.h"

enum fault {
	STALLS,
	SENDS_GARBAGE,
	SCRIBBLES,
	TRUNCATES,
	DIES,
	FAULTS
};

static void receive_pages(int socket, int fds[2])
{
	poll(&(struct pollfd){ .fd = socket, .events = POLLIN }, 1, -1);
	EXPECT(!wakelat_handshake_receive(socket, fds));
}

static void send_garbage(int socket)
{
	union {
		char bytes[CMSG_SPACE(sizeof(int))];
		struct cmsghdr header;
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	char garbage[4096];
	struct iovec body = { garbage, sizeof(garbage) };
	struct msghdr message = { .msg_iov = &body, .msg_iovlen = 1 };

	memset(garbage, 0xff, sizeof(garbage));
	sendmsg(socket, &message, MSG_NOSIGNAL);
	/* The descriptor is standard input. */
	message.msg_control = &control;
	message.msg_controllen = sizeof(control);
	sendmsg(socket, &message, MSG_NOSIGNAL);
}

static void scribble(int fd)
{
	unsigned int seed = (unsigned int)getpid();
	int *words = mmap(NULL, sizeof(struct report_page), PROT_WRITE, MAP_SHARED, fd, 0);

	EXPECT(words != MAP_FAILED);
	for (size_t i = 0; i < sizeof(struct report_page) / sizeof(*words); i++)
		words[i] = rand_r(&seed);
}

static void misbehave(const char *dir, const char *name, enum fault fault)
{
	int socket = wakelat_handshake_connect(dir, name, false, 0);
	int fds[2];

	EXPECT(socket >= 0);
	if (fault == SENDS_GARBAGE)
		send_garbage(socket);
	if (fault == STALLS || fault == SENDS_GARBAGE)
		return;
	receive_pages(socket, fds);
	if (fault == TRUNCATES)
		EXPECT(ftruncate(fds[0], 0) && ftruncate(fds[1], 0) && errno == EPERM);
	else
		scribble(fds[1]);
}

int main(int argc, char **argv)
{
	long count = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
	int done[2];
	char byte;

	limit_lifetime();
	EXPECT(count > 0 && !pipe(done));
	signal(SIGCHLD, SIG_IGN);
	for (long i = 0; i < count; i++) {
		if (fork())
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		misbehave(argv[1], argv[2], i % FAULTS);
		EXPECT(write(done[1], "", 1) == 1);
		if (i % FAULTS != DIES)
			pause();
		_exit(0);
	}
	while (count--)
		EXPECT(read(done[0], &byte, 1) == 1);
	dprintf(STDOUT_FILENO, "ready\n");
	return pause();
}
