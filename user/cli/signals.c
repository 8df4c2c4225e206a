#include "cli/signals.h"

#include <errno.h>
#include <stddef.h>
#include <sys/signalfd.h>

#include "base/array.h"

/* A blocked signal is queued even if it is ignored, which would defeat nohup. */
static void add_if_fatal(sigset_t *set, int number)
{
	struct sigaction action;

	if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_DFL)
		sigaddset(set, number);
}

sigset_t stop_signals(void)
{
	/* Faults and SIGABRT are left out: who sends those wants the core dump. */
	static const int fatal[] = { SIGHUP,	SIGUSR1, SIGUSR2, SIGALRM, SIGSTKFLT,
				     SIGVTALRM, SIGPROF, SIGXCPU, SIGIO,   SIGPWR };
	sigset_t set;

	/* A shell starts a background job with SIGINT and SIGQUIT ignored; kill(1) still counts. */
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGQUIT);
	sigaddset(&set, SIGTERM);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		add_if_fatal(&set, fatal[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		add_if_fatal(&set, number);
	return set;
}

int stop_signals_fd(void)
{
	sigset_t stops = stop_signals();
	int fd = signalfd(-1, &stops, SFD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

bool stop_signal_pending(void)
{
	sigset_t stops = stop_signals(), pending;

	sigpending(&pending);
	for (int number = 1; number <= SIGRTMAX; number++)
		if (sigismember(&pending, number) > 0 && sigismember(&stops, number) > 0)
			return true;
	return false;
}
