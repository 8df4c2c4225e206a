#include "cmd/callers/guard.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"

/* A copy of a link would keep its probe attached, and one of the output its reader waiting. */
static void close_all_but(unsigned int low, unsigned int high)
{
	if (low)
		close_range(0, low - 1, 0);
	close_range(low + 1, high - 1, 0);
	close_range(high + 1, ~0U, 0);
}

static _Noreturn void run_guard(int socket, int kept_fd, void (*clean_up)(void *), void *context)
{
	sigset_t all;
	char byte = 0;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "callers-guard");
	close_all_but(MIN(socket, kept_fd), MAX(socket, kept_fd));
	if (write(socket, &byte, 1) == 1)
		while (read(socket, &byte, 1) < 0 && errno == EINTR)
			;
	clean_up(context);
	_exit(0);
}

int guard_start(struct guard *guard, int kept_fd, void (*clean_up)(void *context), void *context)
{
	int ends[2];
	char ready;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;

	pid_t pid = fork();
	int result = pid < 0 ? -errno : 0;

	if (!pid)
		run_guard(ends[1], kept_fd, clean_up, context);
	close(ends[1]);
	if (result) {
		close(ends[0]);
		return result;
	}
	*guard = (struct guard){ .pid = pid, .socket = ends[0] };
	/* Until it has left our process group, it would die with us. */
	return read(guard->socket, &ready, 1) == 1 ? 0 : -ECHILD;
}

void guard_stop(struct guard *guard)
{
	if (!guard->pid)
		return;
	close(guard->socket);
	waitpid(guard->pid, NULL, 0);
	guard->pid = 0;
}
