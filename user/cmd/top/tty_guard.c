#include "cmd/top/tty_guard.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 2000
};

struct terminal_change {
	struct termios before;
	struct termios ours;
	const char *undo;
};

/* With SIGTTOU blocked, it may set the modes after the shell has taken the terminal back. */
static int guard_terminal(int socket, void *context)
{
	const struct terminal_change *change = context;
	const struct termios *ours = &change->ours;
	struct termios now;

	helper_wait_for_close(socket);
	/* A shell that has set modes of its own by now keeps them. */
	if (!tcgetattr(STDOUT_FILENO, &now) && now.c_lflag == ours->c_lflag &&
	    now.c_iflag == ours->c_iflag && now.c_oflag == ours->c_oflag)
		tcsetattr(STDOUT_FILENO, TCSANOW, &change->before);
	/* A terminal that is stopped must not keep this process either. */
	if (poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, PATIENCE_MS) <= 0)
		return 1;
	return write(STDOUT_FILENO, change->undo, strlen(change->undo)) < 0;
}

int tty_guard_start(struct helper *guard, const struct termios *before, const char *undo,
		    struct error *err)
{
	struct terminal_change change = { .before = *before, .undo = undo };
	const struct helper_opts opts = {
		.name = "wakelat-tty",
		.kept_fds = { STDOUT_FILENO },
		.kept_count = 1,
		.run = guard_terminal,
		.context = &change,
	};
	int result;

	if (tcgetattr(STDOUT_FILENO, &change.ours))
		return error_system(err, -errno, "set up the terminal");
	result = helper_start(guard, &opts);
	return result ? error_system(err, result, "start a process to look after the terminal") : 0;
}
