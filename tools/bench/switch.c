/*
 * switch CPU PARTNERS [SLEEPERS]: pipe ping-pongs on one CPU. For each line read, prints the
 * nanoseconds that a context switch takes, or "-" if the machine was never quiet.
 *
 * The partner threads are visited in a shuffled order, so that with many, every other switch meets
 * a thread that has not run for a long time. Sleepers run once before each figure.
 *
 * A virtual CPU's clock speed drifts, and its core is shared at times. So between the stretches of
 * the ping-pong comes a yardstick that no tracer affects: the same system calls without a switch.
 * Stretches count only while that is near its best, and are scaled by it.
 */
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sys/resource.h>

#include "base/array.h"
#include "programs/common.h"
#include "thread_abi.h"

enum {
	QUIET_STRETCHES = 31,
	MOST_STRETCHES = 1000,
	FIRST_YARDSTICKS = 10000,
	CALLS_IN_A_YARDSTICK = 100,
	MAX_THREADS = 10000,
	STACK_SIZE = 65536,
	/* Without different head starts, a tracer's batched work would all fall in one lap. */
	HEAD_STARTS = RECENT_WAITS + 1,
	TRIPS_IN_A_STRETCH = 5 * HEAD_STARTS,
};

#define QUIET_MARGIN 1.12

static double best_yardstick_ns = INFINITY;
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

static double yardstick_ns(void)
{
	uint64_t start_ns = monotonic_ns();
	double took_ns;
	char ball = 0;

	for (int i = 0; i < CALLS_IN_A_YARDSTICK; i++)
		must(write(home[1], &ball, 1) == 1 && read(home[0], &ball, 1) == 1, "pipe");
	took_ns = (double)(monotonic_ns() - start_ns);
	best_yardstick_ns = MIN(best_yardstick_ns, took_ns);
	return took_ns;
}

static void warm_up(long partners, long sleepers)
{
	for (long i = 0; i < partners + sleepers; i++)
		for (long turn = 0; turn <= (i < partners ? i % HEAD_STARTS : 0); turn++)
			trip(i);
	trips(partners, partners);
}

static int rising(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* The median of the quiet stretches, as a multiple of the yardstick; 0 if too few were quiet. */
static double switch_in_yardsticks(long partners)
{
	double figures[QUIET_STRETCHES], before_ns = yardstick_ns();
	int quiet = 0;

	for (int i = 0; i < MOST_STRETCHES && quiet < QUIET_STRETCHES; i++) {
		uint64_t start_ns = monotonic_ns();
		double switch_ns, after_ns;

		trips(partners, TRIPS_IN_A_STRETCH);
		switch_ns = (double)(monotonic_ns() - start_ns) / (2 * TRIPS_IN_A_STRETCH);
		after_ns = yardstick_ns();
		if (MAX(before_ns, after_ns) < QUIET_MARGIN * best_yardstick_ns)
			figures[quiet++] = switch_ns / MIN(before_ns, after_ns);
		before_ns = after_ns;
	}
	qsort(figures, quiet, sizeof(figures[0]), rising);
	return quiet > QUIET_STRETCHES / 4 ? figures[quiet / 2] : 0;
}

int main(int argc, char **argv)
{
	long partners = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	long sleepers = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	double unit_ns;

	must(partners > 0 && sleepers >= 0 && partners + sleepers <= MAX_THREADS,
	     "usage: switch CPU PARTNERS [SLEEPERS]");
	pin_to(strtol(argv[1], NULL, 10));
	start_threads(partners + sleepers);
	shuffle(partners);
	for (int i = 0; i < FIRST_YARDSTICKS; i++)
		yardstick_ns();
	unit_ns = best_yardstick_ns;
	while (getchar() == '\n') {
		double figure;

		warm_up(partners, sleepers);
		figure = switch_in_yardsticks(partners);
		printf(figure ? "%.1f\n" : "-\n", figure * unit_ns);
		fflush(stdout);
	}
	return 0;
}
