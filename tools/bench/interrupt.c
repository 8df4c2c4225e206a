/*
 * interrupt CPU hard|soft: for each line read, prints the nanoseconds that an interrupt takes.
 *
 * A hard one is the gap that a timer tick leaves in a loop which only reads the clock: the lower
 * quartile of a hundred. A soft one is a datagram on loopback, whose delivery is a NET_RX softirq:
 * the best of twenty runs.
 */
#include <netinet/in.h>
#include <string.h>

#include "base/array.h"
#include "programs/common.h"

enum {
	GAPS = 100,
	SHORTEST_GAP_NS = 1000,
	RUNS = 20,
	DATAGRAMS = 1000,
};

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static double time_hard(void)
{
	uint64_t gaps[GAPS], last_ns = monotonic_ns(), tick_ns;

	tick_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
	for (int count = 0; count < GAPS;) {
		uint64_t coarse_ns = clock_ns(CLOCK_MONOTONIC_COARSE), now_ns = monotonic_ns();

		/* The coarse clock moves at a tick, which tells its gap from the hypervisor's. */
		if (now_ns - last_ns >= SHORTEST_GAP_NS &&
		    clock_ns(CLOCK_MONOTONIC_COARSE) != tick_ns)
			gaps[count++] = now_ns - last_ns;
		tick_ns = coarse_ns;
		last_ns = now_ns;
	}
	qsort(gaps, GAPS, sizeof(gaps[0]), ascending);
	return (double)gaps[GAPS >> 2];
}

static double time_soft(int fd)
{
	uint64_t best_ns = UINT64_MAX;
	char byte = 0;

	for (int run = 0; run < RUNS; run++) {
		uint64_t start_ns = monotonic_ns(), took_ns;

		for (int i = 0; i < DATAGRAMS; i++)
			must(send(fd, &byte, 1, 0) == 1 && recv(fd, &byte, 1, 0) == 1, "loopback");
		took_ns = monotonic_ns() - start_ns;
		best_ns = MIN(best_ns, took_ns);
	}
	return (double)best_ns / DATAGRAMS;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	socklen_t size = sizeof(address);

	must(argc == 3, "usage: interrupt CPU hard|soft");
	pin_to(strtol(argv[1], NULL, 10));
	must(fd >= 0 && !bind(fd, (void *)&address, size) &&
		     !getsockname(fd, (void *)&address, &size) &&
		     !connect(fd, (void *)&address, size),
	     "a socket on loopback");
	while (getchar() == '\n') {
		printf("%.1f\n", strcmp(argv[2], "hard") ? time_soft(fd) : time_hard());
		fflush(stdout);
	}
	return 0;
}
