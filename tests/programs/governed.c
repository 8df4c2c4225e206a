/* governed CASE...: programs to govern. Those that hand work over do so until they are killed. */
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <wakelat.h>

#include "waits.h"

#define HUB_WORKERS 2
#define SAY_EVERY_NS (50 * NS_PER_MS)

static struct wakelat_event events[2];

static void take_turns(enum wakelat_role role)
{
	bool spinning = false;
	uint64_t said_ns = 0;

	pin_to_nth(role);
	for (uint32_t turn = 0;; turn++) {
		if (role == WAKELAT_DISPATCHER)
			wakelat_wake(&events[WAKELAT_WORKER], 1);
		/* A lost wakeup would show as the timeout. */
		while (wakelat_read(&events[role]) == turn)
			EXPECT(!wakelat_wait(&events[role], turn, role, 20 * (int64_t)NS_PER_S));
		if (role == WAKELAT_WORKER) {
			wakelat_wake(&events[WAKELAT_DISPATCHER], 1);
		} else if (spinning != !!wakelat_spin_ns(role) ||
			   (!(turn % 16) && monotonic_ns() > said_ns + SAY_EVERY_NS)) {
			said_ns = monotonic_ns();
			spinning = wakelat_spin_ns(role);
			dprintf(STDERR_FILENO, "%s %lu\n", spinning ? "spins" : "parks", said_ns);
		}
	}
}

static void *dispatch(void *unused)
{
	pthread_setname_np(pthread_self(), "asker");
	take_turns(WAKELAT_DISPATCHER);
	return unused;
}

/* Through libwakelat, with the main thread as the worker. Keeps saying whether it may spin. */
static void follow(void)
{
	wakelat_join(NULL);
	pin_to_nth(0);
	start_thread(dispatch, NULL);
	take_turns(WAKELAT_WORKER);
}

static sem_t requests[HUB_WORKERS];
static sem_t responses[HUB_WORKERS];

static void *answer(void *request)
{
	pin_to_nth(1);
	while (!sem_wait(request))
		sem_post(&responses[(sem_t *)request - requests]);
	return NULL;
}

static void *ask(void *arg)
{
	const size_t workers = arg ? HUB_WORKERS : 1;

	dprintf(STDERR_FILENO, "dispatcher %d\n", gettid());
	pin_to_nth(0);
	for (size_t i = 0;; i = (i + 1) % workers) {
		sem_post(&requests[i]);
		sem_wait(&responses[i]);
	}
	return NULL;
}

/* Plain semaphores, between the main thread and one worker. */
static void pair(void)
{
	pin_to_nth(0);
	start_thread(answer, requests);
	ask(NULL);
}

/* Every thread has one name, the main thread only sleeps, and the dispatcher is the youngest. */
static void hub(void)
{
	pin_to_nth(0);
	for (int i = 0; i < HUB_WORKERS; i++)
		start_thread(answer, &requests[i]);
	join_thread(start_thread(ask, "to all"));
}

/* Sleeps until SIGUSR1. */
static void await_signal(void)
{
	sigset_t set;
	int number;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	dprintf(STDERR_FILENO, "asleep\n");
	sigwait(&set, &number);
}

static void join(void)
{
	int result = wakelat_join(NULL);

	/* On a busy machine the answer can take longer than one call waits. */
	while (result == -ETIMEDOUT)
		result = wakelat_join(NULL);
	dprintf(STDERR_FILENO, "join: %s\n", result ? strerrorname_np(-result) : "ok");
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "follow", follow }, { "pair", pair },
		{ "hub", hub },	      { "await-signal", await_signal },
		{ "join", join },     { 0 },
	};

	(void)argc;
	return run_cases(cases, argv + 1);
}
