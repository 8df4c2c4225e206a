/* posix_sem CASE...: what POSIX promises of semaphores, with and without the shim. */
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/time.h>

#include "waits.h"

static int turns = 20000;

static void *echo(void *arg)
{
	sem_t *pair = arg;
	unsigned int seed = 1;

	pin_to_nth(1);
	for (int i = 0; i < turns; i++) {
		struct timespec far = time_after(CLOCK_MONOTONIC, 2 * PATIENCE_S * NS_PER_S);

		EXPECT(!sem_clockwait(&pair[0], CLOCK_MONOTONIC, &far));
		dawdle(&seed);
		sem_post(&pair[1]);
	}
	return NULL;
}

static void drive(sem_t *pair)
{
	for (int i = 0; i < turns; i++) {
		sem_post(&pair[0]);
		errno = EDOM;
		EXPECT(!sem_wait(&pair[1]) && errno == EDOM);
	}
	EXPECT(sem_trywait(&pair[0]) && sem_trywait(&pair[1]));
}

static void handoffs(void)
{
	sem_t pair[2];
	pthread_t thread;

	sem_init(&pair[0], 0, 0);
	sem_init(&pair[1], 0, 0);
	pin_to_nth(0);
	thread = start_thread(echo, pair);
	drive(pair);
	join_thread(thread);
}

static void shared(void)
{
	sem_t *pair = shared_memory(2 * sizeof(*pair));
	pid_t child;

	sem_init(&pair[0], 1, 0);
	sem_init(&pair[1], 1, 0);
	turns = 1000; /* each parks, which is slow on a busy machine */
	pin_to_nth(0);
	child = fork();
	if (!child)
		_exit(echo(pair) != NULL);
	drive(pair);
	expect_child_succeeds(child);
}

static void timeouts(void)
{
	const struct timespec bad = { .tv_nsec = 1000000000 };
	const struct timespec past = { .tv_sec = -1 };
	struct timespec soon;
	sem_t sem;

	sem_init(&sem, 0, 0);
	for (uint64_t ns = 1000; ns < 10 * NS_PER_MS; ns *= 4) {
		soon = time_after(CLOCK_REALTIME, ns);
		EXPECT(sem_timedwait(&sem, &soon) == -1 && errno == ETIMEDOUT);
		EXPECT(has_come(CLOCK_REALTIME, soon));
		soon = time_after(CLOCK_MONOTONIC, ns);
		EXPECT(sem_clockwait(&sem, CLOCK_MONOTONIC, &soon) == -1 && errno == ETIMEDOUT);
		EXPECT(has_come(CLOCK_MONOTONIC, soon));
	}
	EXPECT(sem_timedwait(&sem, &past) == -1 && errno == ETIMEDOUT);
	EXPECT(sem_timedwait(&sem, &bad) == -1 && errno == EINVAL);
	EXPECT(sem_clockwait(&sem, CLOCK_PROCESS_CPUTIME_ID, &soon) == -1 && errno == EINVAL);
	sem_post(&sem);
	EXPECT(!sem_timedwait(&sem, &past));
}

static void ignore(int number)
{
	(void)number;
}

static void *wait_for_signal(void *sem)
{
	EXPECT(sem_wait(sem) == -1 && errno == EINTR);
	return NULL;
}

static void interrupted(void)
{
	pthread_t thread;
	sem_t sem;

	sem_init(&sem, 0, 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	thread = start_thread(wait_for_signal, &sem);
	while (pthread_tryjoin_np(thread, NULL)) {
		pthread_kill(thread, SIGUSR1);
		usleep(1000);
	}
}

static void *wait_for_ever(void *sem)
{
	sem_wait(sem);
	return NULL;
}

static void *cancel_self_and_wait(void *sem)
{
	pthread_cancel(pthread_self());
	return wait_for_ever(sem);
}

static void cancelled(void)
{
	unsigned int seed = 1;
	sem_t sem;

	sem_init(&sem, 0, 0);
	for (int i = 0; i < 50; i++) {
		pthread_t thread = start_thread(wait_for_ever, &sem);

		usleep((unsigned int)rand_r(&seed) % 200);
		pthread_cancel(thread);
		EXPECT(join_thread(thread) == PTHREAD_CANCELED);
	}
	/* A pending cancellation acts even if there is no need to wait, and takes nothing. */
	sem_post(&sem);
	EXPECT(join_thread(start_thread(cancel_self_and_wait, &sem)) == PTHREAD_CANCELED);
	EXPECT(!sem_trywait(&sem));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "handoffs", handoffs },   { "shared", shared },
		{ "timeouts", timeouts },   { "interrupted", interrupted },
		{ "cancelled", cancelled }, { 0 },
	};

	(void)argc;
	return run_cases(cases, argv + 1);
}
