/*
 * switch CPU PARTNERS [SLEEPERS]: pipe ping-pongs on one CPU. For each line read, prints the
 * nanoseconds that a context switch takes in the quietest of many short stretches, since noise only
 * adds time.
 *
 * The partner threads are visited in a shuffled order, so that with many, every other switch meets
 * a thread that has not run for a long time. Sleepers run once before each figure.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "base/array.h"
#include "programs/common.h"

enum {
	STRETCHES = 20,
	TRIPS_IN_A_STRETCH = 500,
	MAX_THREADS = 10000,
	STACK_SIZE = 65536,
	/* Partners get different head starts, or a tracer's batched work would all fall in one lap.
	 */
	HEAD_STARTS = 17,
};

static int pipes[MAX_THREADS];
static long order[MAX_THREADS];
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

static void trip(long thread)
{
	char ball = 0;

	must(write(pipes[thread], &ball, 1) == 1 && read(home[0], &ball, 1) == 1, "pipe");
}

static void trips(long partners, long count)
{
	static long next;

	for (; count > 0; count--, next = (next + 1) % partners)
		trip(order[next]);
}

static void start_threads(long count)
{
	pthread_attr_t small_stack;
	struct rlimit files;
	pthread_t thread;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, STACK_SIZE);
	must(!pipe(home), "pipe");
	for (long i = 0; i < count; i++) {
		pipes[i] = open_pipe();
		must(!pthread_create(&thread, &small_stack, answer, &pipes[i]), "pthread_create");
	}
}

static void shuffle(long partners)
{
	unsigned int seed = 1;

	for (long i = 0; i < partners; i++) {
		long other = rand_r(&seed) % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
}

static double switch_ns(long partners, long sleepers)
{
	uint64_t best_ns = UINT64_MAX;

	for (long i = 0; i < partners + sleepers; i++)
		for (long turn = 0; turn <= (i < partners ? i % HEAD_STARTS : 0); turn++)
			trip(i);
	trips(partners, partners);
	for (int i = 0; i < STRETCHES; i++) {
		uint64_t start_ns = monotonic_ns(), took_ns;

		trips(partners, TRIPS_IN_A_STRETCH);
		took_ns = monotonic_ns() - start_ns;
		best_ns = MIN(best_ns, took_ns);
	}
	return best_ns / (2.0 * TRIPS_IN_A_STRETCH);
}

int main(int argc, char **argv)
{
	long partners = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	long sleepers = argc > 3 ? strtol(argv[3], NULL, 10) : 0;

	must(partners > 0 && sleepers >= 0 && partners + sleepers <= MAX_THREADS,
	     "usage: switch CPU PARTNERS [SLEEPERS]");
	pin_to(strtol(argv[1], NULL, 10));
	start_threads(partners + sleepers);
	shuffle(partners);
	while (getchar() == '\n') {
		printf("%.1f\n", switch_ns(partners, sleepers));
		fflush(stdout);
	}
	return 0;
}
