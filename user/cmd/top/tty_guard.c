#include "cmd/top/tty_guard.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void guard_terminal(int lifeline, const struct termios *before,
				     const struct termios *ours, const char *undo)
{
	struct termios now;
	sigset_t all;
	char nothing;

	/* With SIGTTOU blocked, it may set the modes after the shell has taken the terminal back.
	 */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_NAME, "wakelat-tty");
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDERR_FILENO);
	if (read(STDIN_FILENO, &nothing, 1))
		_exit(EXIT_FAILED);
	/* A shell that has set modes of its own by now keeps them. */
	if (!tcgetattr(STDOUT_FILENO, &now) && now.c_lflag == ours->c_lflag &&
	    now.c_iflag == ours->c_iflag && now.c_oflag == ours->c_oflag)
		tcsetattr(STDOUT_FILENO, TCSANOW, before);
	_exit(write(STDOUT_FILENO, undo, strlen(undo)) < 0);
}

int tty_guard_start(struct tty_guard *guard, const struct termios *before, const char *undo,
		    struct error *err)
{
	struct termios ours;
	int ends[2], code;
	pid_t pid;

	if (tcgetattr(STDOUT_FILENO, &ours) || pipe2(ends, O_CLOEXEC))
		return error_system(err, -errno, "set up the terminal");
	pid = fork();
	code = -errno;
	if (!pid)
		guard_terminal(ends[0], before, &ours, undo);
	close(ends[0]);
	if (pid < 0) {
		close(ends[1]);
		return error_system(err, code, "start a process to look after the terminal");
	}
	*guard = (struct tty_guard){ pid, ends[1] };
	return 0;
}

void tty_guard_stop(struct tty_guard *guard)
{
	if (!guard->pid)
		return;
	kill(guard->pid, SIGKILL);
	waitpid(guard->pid, NULL, 0);
	close(guard->lifeline);
	guard->pid = 0;
}
