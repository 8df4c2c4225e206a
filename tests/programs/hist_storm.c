/*
 * hist_storm THREADS CALLS KEYS lseek|call: threads on all CPUs make CALLS calls each, all going
 * through the keys 0 to KEYS - 1 in the same order, as the offset of lseek() or the first
 * argument of storm_call().
 */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MAX_THREADS = 64,
	NO_FILE = 999,
};

struct request {
	int code;
	const char *name;
};

static long calls, keys;
static bool by_function;
static pthread_barrier_t start;

static long storm_call(long key, const char *text, const struct request *request, long fourth,
		       long fifth, long sixth)
{
	return -(key + *text + request->code + fourth + fifth + sixth);
}

/* Called through this, the function keeps its name and its arguments. */
static __typeof__(storm_call) *volatile call = storm_call;

static void *storm(void *unused)
{
	char text[] = "d", name[] = "inner";
	const struct request request = { -7, name };

	pthread_barrier_wait(&start);
	for (long i = 0; i < calls; i++) {
		if (by_function)
			call(i % keys, text, &request, 4, 5, 6);
		else
			syscall(SYS_lseek, (long)NO_FILE, i % keys, (long)SEEK_CUR);
	}
	return unused;
}

static void pin(pthread_t thread, const cpu_set_t *allowed, int *cpu)
{
	cpu_set_t one;

	do
		*cpu = (*cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(*cpu, allowed));
	CPU_ZERO(&one);
	CPU_SET(*cpu, &one);
	pthread_setaffinity_np(thread, sizeof(one), &one);
}

int main(int argc, char **argv)
{
	long count = argc == 5 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t threads[MAX_THREADS];
	cpu_set_t allowed;
	int cpu = -1;

	if (count < 1 || count > MAX_THREADS || sched_getaffinity(0, sizeof(allowed), &allowed)) {
		fputs("usage: hist_storm THREADS CALLS KEYS lseek|call\n", stderr);
		return 2;
	}
	calls = strtol(argv[2], NULL, 10);
	keys = strtol(argv[3], NULL, 10);
	by_function = !strcmp(argv[4], "call");
	pthread_barrier_init(&start, NULL, count + 1);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&threads[i], NULL, storm, NULL))
			return 1;
		pin(threads[i], &allowed, &cpu);
	}
	pthread_barrier_wait(&start);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
