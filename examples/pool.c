/*
 * A dispatcher hands numbers to a pool of workers, and adds up their squares.
 *
 *	cc pool.c $(pkg-config --cflags --libs wakelat) -o pool
 *	./pool [WORKERS [BATCHES]]                 parks at every wait
 *	sudo wakelat govern -- ./pool              spins while that pays
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <wakelat.h>

#define MAX_WORKERS 64

static struct wakelat_event work_ready = WAKELAT_EVENT_INIT;
static struct wakelat_event work_done = WAKELAT_EVENT_INIT;

/* The jobs are the numbers from 1; these count how far each stage has come. */
static atomic_ulong issued, taken, finished;
static atomic_ulong sum;
static atomic_int closing;

/* Returns 0 if there is none. */
static unsigned long take_job(void)
{
	unsigned long last = taken;

	while (last < issued)
		if (atomic_compare_exchange_weak(&taken, &last, last + 1))
			return last + 1;
	return 0;
}

static void *work(void *unused)
{
	for (;;) {
		/* Read the event before looking for work: a wake in between is then not missed. */
		uint32_t seen = wakelat_read(&work_ready);
		unsigned long job = take_job();

		if (job) {
			sum += job * job;
			if (++finished == issued)
				wakelat_wake(&work_done, 1);
		} else if (closing) {
			return unused;
		} else {
			wakelat_wait(&work_ready, seen, WAKELAT_WORKER, WAKELAT_FOREVER);
		}
	}
}

static void dispatch(int jobs)
{
	issued += jobs;
	wakelat_wake(&work_ready, jobs);
	for (;;) {
		uint32_t seen = wakelat_read(&work_done);

		if (finished == issued)
			return;
		wakelat_wait(&work_done, seen, WAKELAT_DISPATCHER, WAKELAT_FOREVER);
	}
}

int main(int argc, char **argv)
{
	long workers = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	long batches = argc > 2 ? strtol(argv[2], NULL, 10) : 100000;
	pthread_t threads[MAX_WORKERS];

	if (workers < 1 || workers > MAX_WORKERS || batches < 1) {
		fprintf(stderr, "usage: pool [WORKERS, up to %d [BATCHES]]\n", MAX_WORKERS);
		return 2;
	}
	/* With no governor this fails, and all still works. The library joins a later one. */
	wakelat_join(NULL);

	for (int i = 0; i < workers; i++) {
		if (pthread_create(&threads[i], NULL, work, NULL)) {
			fputs("pool: cannot start a thread\n", stderr);
			return 1;
		}
	}
	for (long i = 0; i < batches; i++)
		dispatch((int)workers);
	closing = 1;
	wakelat_wake(&work_ready, WAKELAT_ALL);
	for (int i = 0; i < workers; i++)
		pthread_join(threads[i], NULL);
	printf("%lu jobs, sum of squares %lu\n", (unsigned long)finished, (unsigned long)sum);
	return 0;
}
