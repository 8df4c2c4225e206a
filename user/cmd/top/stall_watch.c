#include "cmd/top/stall_watch.h"

#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/signals.h"

#define PATIENCE_NS (2 * NS_PER_S)

static _Atomic uint64_t entered_ns; /* 0 outside a write */
static _Atomic bool stops;

static void *watch(void *unused)
{
	for (;;) {
		uint64_t since_ns = entered_ns;

		if (since_ns && monotonic_ns() > since_ns + PATIENCE_NS &&
		    (stops || stop_signal_pending()))
			_exit(EXIT_FAILED);
		sleep(1);
	}
	return unused;
}

int stall_watch_start(void)
{
	sigset_t all, before;
	pthread_t thread;
	int result;

	/* The signals that the main thread reads must not be delivered to this one. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	result = pthread_create(&thread, NULL, watch, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -(result ?: pthread_detach(thread));
}

void stall_watch_enter(bool is_stopping)
{
	stops = is_stopping;
	entered_ns = monotonic_ns();
}

void stall_watch_leave(void)
{
	entered_ns = 0;
}
