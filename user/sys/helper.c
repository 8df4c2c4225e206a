#include "sys/helper.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"

static void close_others(int socket, const struct helper_opts *opts)
{
	int highest = socket;

	for (size_t i = 0; i < opts->kept_count; i++)
		highest = MAX(highest, opts->kept_fds[i]);
	for (int fd = 0; fd < highest; fd++) {
		bool is_kept = fd == socket;

		for (size_t i = 0; i < opts->kept_count; i++)
			is_kept |= fd == opts->kept_fds[i];
		if (!is_kept)
			close(fd);
	}
	closefrom(highest + 1);
}

static _Noreturn void run_child(int socket, const struct helper_opts *opts)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (opts->has_own_session)
		setsid();
	prctl(PR_SET_NAME, opts->name);
	close_others(socket, opts);
	send(socket, "", 1, MSG_NOSIGNAL);
	_exit(opts->run(socket, opts->context));
}

int helper_start(struct helper *helper, const struct helper_opts *opts)
{
	int type = opts->keeps_messages_apart ? SOCK_SEQPACKET : SOCK_STREAM, ends[2], result;
	char ready;
	pid_t pid;

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends))
		return -errno;
	pid = fork();
	result = pid < 0 ? -errno : 0;
	if (!pid)
		run_child(ends[1], opts);
	close(ends[1]);
	if (result) {
		close(ends[0]);
		return result;
	}
	*helper = (struct helper){ pid, ends[0] };
	/* Until it is set up, it would die with us. */
	if (TEMP_FAILURE_RETRY(read(helper->socket, &ready, 1)) == 1)
		return 0;
	helper_kill(helper);
	return -ECHILD;
}

void helper_stop(struct helper *helper)
{
	if (!helper->pid)
		return;
	/* A child of ours that has not reached its exec still has a copy of the socket. */
	shutdown(helper->socket, SHUT_RDWR);
	close(helper->socket);
	kill(helper->pid, SIGCONT);
	waitpid(helper->pid, NULL, 0);
	helper->pid = 0;
}

void helper_kill(struct helper *helper)
{
	if (helper->pid)
		kill(helper->pid, SIGKILL);
	helper_stop(helper);
}

void helper_wait_for_close(int socket)
{
	char byte;

	while (TEMP_FAILURE_RETRY(read(socket, &byte, 1)) > 0)
		;
}
