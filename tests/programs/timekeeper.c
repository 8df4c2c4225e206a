/*
 * timekeeper KIND TIME ROUNDS: a thread that runs for TIME and then blocks for TIME, ROUNDS times,
 * in a way of that KIND: timer, timeout (a poll that finds nothing), poll or lock. It then prints
 * what its own clocks and /proc say of it, as a JSON line. It is named "kept" from its birth to its
 * end.
 */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/prctl.h>

#include "programs/common.h"

static const char *kind;
static uint64_t step_ns, born_ns;
static long rounds;
static sem_t blocks, lock;
static int pipe_fds[2];

static void block(void)
{
	struct timespec timeout = timespec_from_ns(step_ns);
	char byte;

	if (!strcmp(kind, "timer")) {
		sleep_for(step_ns);
	} else if (!strcmp(kind, "timeout")) {
		ppoll(&(struct pollfd){ pipe_fds[0], POLLIN, 0 }, 1, &timeout, NULL);
	} else {
		sem_post(&blocks);
		must(strcmp(kind, "poll") ? !sem_wait(&lock) : read(pipe_fds[0], &byte, 1) == 1,
		     kind);
	}
}

static void *kept(void *unused)
{
	char schedstat[128], *rest;

	for (long round = 0; round < rounds; round++) {
		spin_for(step_ns);
		block();
	}
	must(!read_small_file("/proc/thread-self/schedstat", schedstat, sizeof(schedstat)),
	     "schedstat");
	rest = strchr(schedstat, ' ');
	printf("{\"tid\":%d,\"running\":%llu,\"waiting\":%llu,\"lifetime\":%llu}\n", gettid(),
	       (unsigned long long)clock_ns(CLOCK_THREAD_CPUTIME_ID), strtoull(rest, NULL, 10),
	       (unsigned long long)(monotonic_ns() - born_ns));
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	must(argc == 4 && !pipe(pipe_fds), "usage: timekeeper KIND TIME ROUNDS");
	kind = argv[1];
	step_ns = duration(argv[2]);
	rounds = strtol(argv[3], NULL, 10);
	prctl(PR_SET_NAME, "kept");
	born_ns = monotonic_ns();
	must(!pthread_create(&thread, NULL, kept, NULL), "pthread_create");
	prctl(PR_SET_NAME, "keeper");
	for (long round = 0; strncmp(kind, "time", 4) && round < rounds; round++) {
		sem_wait(&blocks);
		sleep_for(step_ns);
		must(strcmp(kind, "poll") ? !sem_post(&lock) : write(pipe_fds[1], "", 1) == 1,
		     kind);
	}
	return pthread_join(thread, NULL);
}
