/*
 * switch [CPU [PAIRS]]: pipe ping-pongs on one CPU. Prints the nanoseconds that a context switch
 * takes in the quietest of many short stretches, since noise only adds time.
 *
 * With several pairs, one partner thread for each is visited in turn, so that every switch meets
 * a thread that has not run for a long time.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "base/array.h"
#include "programs/common.h"

enum {
	STRETCHES = 40,
	TRIPS_IN_A_STRETCH = 1000,
	STACK_SIZE = 65536
};

static int home[2];

static void *answer(void *argument)
{
	char ball;

	while (read(*(int *)argument, &ball, 1) == 1)
		must(write(home[1], &ball, 1) == 1, "write");
	return NULL;
}

/* One descriptor for both ends, so that 10,000 pipes fit the usual limit. */
static int open_pipe(void)
{
	char path[32];
	int ends[2], fd;

	must(!pipe(ends), "pipe");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	fd = open(path, O_RDWR);
	must(fd >= 0, path);
	close(ends[0]);
	close(ends[1]);
	return fd;
}

static void trips(const int *pipes, long pairs, long count)
{
	static long next;
	char ball = 0;

	for (; count > 0; count--, next = (next + 1) % pairs)
		must(write(pipes[next], &ball, 1) == 1 && read(home[0], &ball, 1) == 1, "pipe");
}

int main(int argc, char **argv)
{
	long pairs = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	uint64_t best_ns = UINT64_MAX;
	static int pipes[10000];
	pthread_attr_t small_stack;
	struct rlimit files;
	pthread_t thread;

	must(pairs > 0 && pairs <= (long)ARRAY_SIZE(pipes), "PAIRS");
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	pin_to(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, STACK_SIZE);
	must(!pipe(home), "pipe");
	for (long i = 0; i < pairs; i++) {
		pipes[i] = open_pipe();
		must(!pthread_create(&thread, &small_stack, answer, &pipes[i]), "pthread_create");
	}
	trips(pipes, pairs, 2 * pairs);
	for (int i = 0; i < STRETCHES; i++) {
		uint64_t start_ns = monotonic_ns(), took_ns;

		trips(pipes, pairs, TRIPS_IN_A_STRETCH);
		took_ns = monotonic_ns() - start_ns;
		best_ns = MIN(best_ns, took_ns);
	}
	printf("%.1f\n", best_ns / (2.0 * TRIPS_IN_A_STRETCH));
	return 0;
}
