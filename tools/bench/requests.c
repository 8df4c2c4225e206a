/*
 * Requests and replies over loopback TCP, in a network namespace of their own.
 *
 * requests time CPU DURATION RATE: a client and a server on one CPU. For each line read, they make
 * RATE exchanges a second for DURATION, or all they can if RATE is 0. It prints the nanoseconds
 * that one takes, or "-" if the machine was never quiet, and then how many were made.
 *
 * As in switch.c, stretches count only while a yardstick that no tracer affects is near its best,
 * and are scaled by it. But the figure is their mean, since a tracer that samples slows only some.
 *
 * requests crowd CPU CONNECTIONS RATE: prints "ready" once that many are open. They then take turns
 * to make RATE exchanges a second in all, until the process is killed.
 */
#include <arpa/inet.h>
#include <math.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/array.h"
#include "programs/common.h"

enum {
	MESSAGE_SIZE = 64,
	EXCHANGES_IN_A_STRETCH = 100,
	CALLS_IN_A_YARDSTICK = 100,
	FIRST_YARDSTICKS = 100,
	FEWEST_QUIET_STRETCHES = 50,
	CONNECTIONS_OF_A_PROCESS = 5000, /* to fit the usual limit on descriptors */
};

#define QUIET_MARGIN 1.2

static double best_yardstick_ns = INFINITY;
static int yardstick_pipe[2];

static void enter_own_network(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd;

	must(!unshare(CLONE_NEWNET), "unshare");
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	must(!ioctl(fd, SIOCSIFFLAGS, &loopback), "bring up lo");
	close(fd);
}

/* Returns true in the child, which ends with its parent. */
static bool fork_as(const char *name)
{
	pid_t child = fork();

	must(child >= 0, "fork");
	if (child)
		return false;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, name);
	return true;
}

static int without_delay(int fd)
{
	must(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), "open a socket");
	return fd;
}

static void answer(int fd)
{
	char message[MESSAGE_SIZE];

	if (read(fd, message, sizeof(message)) != sizeof(message) ||
	    write(fd, message, sizeof(message)) != sizeof(message))
		exit(0);
}

static void serve(int listener, long count)
{
	struct epoll_event event;
	int set = epoll_create1(0), fd = -1;

	for (long i = 0; i < count; i++) {
		fd = without_delay(accept(listener, NULL, NULL));
		event = (struct epoll_event){ .events = EPOLLIN, .data.fd = fd };
		must(count == 1 || !epoll_ctl(set, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
	}
	for (;;)
		if (count == 1)
			answer(fd);
		else if (epoll_wait(set, &event, 1, -1) == 1)
			answer(event.data.fd);
}

static void connect_to_new_server(int *fds, long count)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	must(!bind(listener, (void *)&address, size) && !listen(listener, SOMAXCONN) &&
		     !getsockname(listener, (void *)&address, &size),
	     "listen");
	if (fork_as("bench-server"))
		serve(listener, count);
	close(listener);
	for (long i = 0; i < count; i++) {
		fds[i] = without_delay(socket(AF_INET, SOCK_STREAM, 0));
		must(!connect(fds[i], (void *)&address, size), "connect");
	}
}

static void exchange(int fd)
{
	char message[MESSAGE_SIZE] = { 0 };

	if (write(fd, message, sizeof(message)) != sizeof(message) ||
	    read(fd, message, sizeof(message)) != sizeof(message))
		exit(1);
}

static double yardstick_ns(void)
{
	uint64_t start_ns = monotonic_ns();
	double took_ns;
	char ball = 0;

	for (int i = 0; i < CALLS_IN_A_YARDSTICK; i++)
		must(write(yardstick_pipe[1], &ball, 1) == 1 &&
			     read(yardstick_pipe[0], &ball, 1) == 1,
		     "pipe");
	took_ns = (double)(monotonic_ns() - start_ns);
	best_yardstick_ns = MIN(best_yardstick_ns, took_ns);
	return took_ns;
}

static void find_best_yardstick(void)
{
	best_yardstick_ns = INFINITY;
	for (int i = 0; i < FIRST_YARDSTICKS; i++)
		yardstick_ns();
}

static void print_figure(int fd, uint64_t duration_ns, long rate, double unit_ns)
{
	uint64_t first_ns, made = 0;
	double sum = 0;
	int quiet = 0;

	find_best_yardstick();
	first_ns = monotonic_ns();
	while (monotonic_ns() < first_ns + duration_ns) {
		double before_ns = yardstick_ns(), exchange_ns, after_ns;
		uint64_t start_ns = monotonic_ns();

		for (int i = 0; i < EXCHANGES_IN_A_STRETCH; i++, made++)
			exchange(fd);
		exchange_ns = (double)(monotonic_ns() - start_ns) / EXCHANGES_IN_A_STRETCH;
		after_ns = yardstick_ns();
		if (MAX(before_ns, after_ns) < QUIET_MARGIN * best_yardstick_ns) {
			sum += exchange_ns / MIN(before_ns, after_ns);
			quiet++;
		}
		while (rate && monotonic_ns() < first_ns + made * NS_PER_S / rate)
			;
	}
	if (quiet < FEWEST_QUIET_STRETCHES)
		printf("- %llu\n", (unsigned long long)made);
	else
		printf("%.1f %llu\n", sum / quiet * unit_ns, (unsigned long long)made);
	fflush(stdout);
}

static void time_exchanges(uint64_t duration_ns, long rate)
{
	double unit_ns;
	int fd;

	connect_to_new_server(&fd, 1);
	must(!pipe(yardstick_pipe), "pipe");
	find_best_yardstick();
	unit_ns = best_yardstick_ns;
	while (getchar() == '\n')
		print_figure(fd, duration_ns, rate, unit_ns);
}

static void take_turns(const int *fds, long count, uint64_t gap_ns)
{
	for (uint64_t turn = 0, due_ns = monotonic_ns();; turn++, due_ns += gap_ns) {
		struct timespec due = timespec_from_ns(due_ns);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		exchange(fds[turn % count]);
	}
}

static void run_crowd(long connections, long rate)
{
	static int fds[CONNECTIONS_OF_A_PROCESS];
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	for (long left = connections; left > 0; left -= CONNECTIONS_OF_A_PROCESS) {
		long count = MIN(left, CONNECTIONS_OF_A_PROCESS);
		int ready[2];
		char byte = 0;

		must(!pipe(ready), "pipe");
		if (fork_as("bench-client")) {
			connect_to_new_server(fds, count);
			must(write(ready[1], &byte, 1) == 1, "pipe");
			take_turns(fds, count, NS_PER_S * connections / count / rate);
		}
		close(ready[1]);
		must(read(ready[0], &byte, 1) == 1, "start a client");
		close(ready[0]);
	}
	say("ready");
	pause();
}

int main(int argc, char **argv)
{
	long rate = argc == 5 ? strtol(argv[4], NULL, 10) : -1;
	bool is_crowd = rate > 0 && !strcmp(argv[1], "crowd");

	must(is_crowd || (rate >= 0 && !strcmp(argv[1], "time")),
	     "usage: requests time CPU DURATION RATE | crowd CPU CONNECTIONS RATE");
	pin_to(strtol(argv[2], NULL, 10));
	enter_own_network();
	if (is_crowd)
		run_crowd(strtol(argv[3], NULL, 10), rate);
	else
		time_exchanges(duration(argv[3]), rate);
	return 0;
}
