/*
 * An HTTP server on loopback that accepts, reads and writes only through io_uring.
 *
 *	ring_server PORT TIME
 *
 * It takes each read for one request, and computes for TIME before it answers.
 */
#include <arpa/inet.h>
#include <string.h>

#include "programs/ring.h"

static int listen_on(const char *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(strtol(port, NULL, 10)),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	must(fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
		     !bind(fd, (struct sockaddr *)&address, sizeof(address)) &&
		     !listen(fd, SOMAXCONN),
	     "listen");
	return fd;
}

static void go_on(struct ring *ring, struct completion done, uint64_t work_ns)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
	/* Nobody looks at a request, so all connections can share this. */
	static char request[4096];

	if (done.opcode == IORING_OP_ACCEPT) {
		must(done.result >= 0, "accept");
		ring_add(ring, IORING_OP_ACCEPT, done.fd, NULL, 0);
		ring_add(ring, IORING_OP_RECV, done.result, request, sizeof(request));
	} else if (done.result <= 0) {
		close(done.fd);
	} else if (done.opcode == IORING_OP_RECV) {
		spin_for(work_ns);
		ring_add(ring, IORING_OP_SEND, done.fd, reply, strlen(reply));
	} else {
		ring_add(ring, IORING_OP_RECV, done.fd, request, sizeof(request));
	}
}

int main(int argc, char **argv)
{
	struct ring ring;
	uint64_t work_ns;

	must(argc == 3, "expected PORT TIME");
	work_ns = duration(argv[2]);
	ring_open(&ring);
	ring_add(&ring, IORING_OP_ACCEPT, listen_on(argv[1]), NULL, 0);
	say("ready");
	for (;;)
		go_on(&ring, ring_wait(&ring), work_ns);
}
