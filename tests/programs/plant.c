/*
 * plant stay|move LENGTH COUNT: plants waits of a known length.
 *
 * A real-time thread named "hog" wakes a thread named "victim" on its own CPU, CPU 0, and spins for
 * LENGTH. With `move`, it sends the victim to CPU 1 halfway, where a second hog holds it for the
 * rest. Each wait prints a JSON line with bounds that the threads took from the clock themselves.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/array.h"
#include "programs/common.h"

static sem_t victim_go, victim_done, second_go;
static atomic_ullong victim_ran_ns;
static atomic_bool second_holds;
static atomic_int victim_tid;

static void *victim(void *unused)
{
	pin_to(0);
	/* Real-time too, so that nothing but the hogs holds it up. */
	become_realtime(10);
	prctl(PR_SET_NAME, "victim");
	victim_tid = gettid();
	for (;;) {
		sem_post(&victim_done);
		sem_wait(&victim_go);
		victim_ran_ns = monotonic_ns();
	}
	return unused;
}

static void *second_hog(void *unused)
{
	pin_to(1);
	become_realtime(20);
	prctl(PR_SET_NAME, "second-hog");
	for (;;) {
		sem_wait(&second_go);
		for (second_holds = true; second_holds;)
			;
	}
	return unused;
}

static void send_victim_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(!sched_setaffinity(victim_tid, sizeof(set), &set), "sched_setaffinity");
}

static void plant(uint64_t length_ns, bool moves)
{
	uint64_t before_ns, woken_ns, released_ns;

	/* Lets the victim fall asleep, and keeps clear of the real-time throttle. */
	sleep_for(MIN(length_ns, 100 * NS_PER_MS) + 5 * NS_PER_MS);
	if (moves) {
		send_victim_to(0);
		sem_post(&second_go);
		while (!second_holds)
			;
	}
	before_ns = monotonic_ns();
	sem_post(&victim_go);
	woken_ns = monotonic_ns();
	spin_for(length_ns / 2);
	if (moves)
		send_victim_to(1);
	spin_for(length_ns / 2);
	released_ns = monotonic_ns();
	second_holds = false;
	sem_wait(&victim_done);
	printf("{\"least_ns\":%llu,\"most_ns\":%llu}\n",
	       (unsigned long long)(released_ns - woken_ns), victim_ran_ns - before_ns);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	bool moves;

	must(argc == 4, "usage: plant stay|move LENGTH COUNT");
	moves = !strcmp(argv[1], "move");
	must(!pthread_create(&thread, NULL, victim, NULL), "pthread_create");
	if (moves)
		must(!pthread_create(&thread, NULL, second_hog, NULL), "pthread_create");
	sem_wait(&victim_done);
	pin_to(0);
	become_realtime(20);
	prctl(PR_SET_NAME, "hog");
	for (long left = strtol(argv[3], NULL, 10); left > 0; left--)
		plant(duration(argv[2]), moves);
	return 0;
}
