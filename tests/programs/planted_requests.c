/*
 * planted_requests tcp|unix EFFECT: a service and its paced client, until they are killed. A
 * request takes 300 us of work, and its reply two writes. The service can see whether CPU 0 has
 * been asked to poll, and EFFECT is what happens then:
 *
 *   halves   a request takes half as long
 *   tail     so do most, but one in twenty takes 1.5 ms
 *   doubles  a request takes twice as long
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>

#include "programs/common.h"
#include "sys/cpuidle.h"

#define WORK_NS (300 * NS_PER_US)
#define SLOW_NS (1500 * NS_PER_US)
#define PAUSE_NS (50 * NS_PER_US)

static bool cpu_polls(int device, int own_limit)
{
	int32_t limit = -1;
	char letter = 0;

	must(pread(device, &limit, sizeof(limit), 0) > 0 && pread(own_limit, &letter, 1, 0) > 0,
	     "read the limits");
	return !limit || letter == *CPU_LIMIT_POLL;
}

static uint64_t work_ns(const char *effect, uint64_t number)
{
	if (!strcmp(effect, "doubles"))
		return 2 * WORK_NS;
	return !strcmp(effect, "tail") && number % 20 == 0 ? SLOW_NS : WORK_NS / 2;
}

static void *ask(void *argument)
{
	int fd = *(int *)argument;
	char reply[2];

	pin_to(1);
	for (;;) {
		must(write(fd, "?", 1) == 1 && recv(fd, reply, 2, MSG_WAITALL) == 2, "ask");
		spin_for(PAUSE_NS);
	}
	return NULL;
}

/* Both sockets bind to an address that the kernel chooses. */
static int connect_ends(bool is_unix, int *client)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = is_unix ? sizeof(sa_family_t) : sizeof(struct sockaddr_in);
	int family = is_unix ? AF_UNIX : AF_INET, listener = socket(family, SOCK_STREAM, 0), server;

	*(struct sockaddr_in *)&address =
		(struct sockaddr_in){ .sin_family = family,
				      .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	must(!bind(listener, (void *)&address, size) && !listen(listener, 1), "listen");
	size = sizeof(address);
	*client = socket(family, SOCK_STREAM, 0);
	must(!getsockname(listener, (void *)&address, &size) &&
		     !connect(*client, (void *)&address, size),
	     "connect");
	server = accept(listener, NULL, NULL);
	setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return server;
}

int main(int argc, char **argv)
{
	int device = open(CPU_LATENCY_DEVICE, O_RDONLY);
	int own_limit = open(cpu_limit_path(0).text, O_RDONLY), client, server;
	pthread_t thread;
	char request;

	must(argc == 3, "usage");
	/* Or whatever else runs on the machine would set the p99 of both arms. */
	become_realtime(1);
	server = connect_ends(!strcmp(argv[1], "unix"), &client);
	must(!pthread_create(&thread, NULL, ask, &client), "pthread_create");
	pin_to(0);
	for (uint64_t number = 0;; number++) {
		must(read(server, &request, 1) == 1 && write(server, "!", 1) == 1, "answer");
		spin_for(cpu_polls(device, own_limit) ? work_ns(argv[2], number) : WORK_NS);
		must(write(server, "!", 1) == 1, "answer");
	}
}
