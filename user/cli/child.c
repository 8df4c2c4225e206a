#include "cli/child.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "sys/account.h"

enum {
	GRACE_MS = 5000
};

struct child {
	char *const *argv;
	const char *user;
	uid_t uid;
	char path[PATH_MAX];
	pid_t pid; /* 0 before the fork and after the reaping */
	int pidfd;
	pid_t foreign_pid; /* of a process that is not our child: we neither start it nor end it */
	int socket;	   /* a byte out lets it exec; an errno in says that it failed */
};

static int cannot_start(const struct child *child, int code, struct error *err)
{
	const char *fix = code == -EACCES  ? "check that it is executable, by the user that runs it"
			  : code == -EPERM ? "--user needs root"
			  : child->pid	   ? "check the file, and the interpreter that it names"
					   : "check the name, or give its full path";

	return error_input(err, "cannot start '%s': %s; %s", child->argv[0], strerror(-code), fix);
}

int child_new(char *const *argv, const char *user, struct child **out, struct error *err)
{
	struct account account = { .uid = geteuid() };
	struct child *child;
	int result;

	if (user && account_find(user, &account, err))
		return -EINVAL;
	child = malloc(sizeof(*child));
	if (!child)
		return error_no_memory(err);
	*child = (struct child){ .argv = argv, .user = user, .pidfd = -1, .socket = -1 };
	child->uid = account.uid;
	result = find_program(argv[0], child->path);
	if (result) {
		result = cannot_start(child, result, err);
		free(child);
		return result;
	}
	*out = child;
	return 0;
}

/* Returns only if it fails, with a negative errno. */
static int become(const struct child *child)
{
	/* execvp, for its fallback to the shell with a script that has no #! line. */
	if (!child->user || account_log_in(child->user))
		execvp(child->path, child->argv);
	return error_code(-errno);
}

int child_become(struct child *child, struct error *err)
{
	int code = become(child);

	child->pid = child->foreign_pid = getpid();
	return cannot_start(child, code, err);
}

void child_adopt(struct child *child, pid_t pid, int pidfd)
{
	child->foreign_pid = pid;
	child->pidfd = pidfd;
}

static _Noreturn void run_child(const struct child *child, int socket, const sigset_t *signal_mask)
{
	char go;
	int code;

	sigprocmask(SIG_SETMASK, signal_mask, NULL);
	if (read(socket, &go, 1) != 1)
		_exit(EXIT_FAILED);
	code = become(child);
	send(socket, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(EXIT_FAILED);
}

int child_fork(struct child *child, const sigset_t *signal_mask, struct error *err)
{
	int sockets[2], code;
	pid_t pid;

	child->pid = child->foreign_pid;
	if (child->pid)
		return 0;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return error_system(err, -errno, "start '%s'", child->argv[0]);
	/* If our parent left SIGCHLD ignored, the exit status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	pid = fork();
	if (!pid) {
		close(sockets[0]);
		run_child(child, sockets[1], signal_mask);
	}
	child->pid = pid > 0 ? pid : 0;
	child->pidfd = pid > 0 ? pidfd_open(pid, 0) : -1;
	code = -errno;
	child->socket = sockets[0];
	close(sockets[1]);
	return child->pidfd < 0 ? error_system(err, code, "start '%s'", child->argv[0]) : 0;
}

int child_exec(struct child *child, struct error *err)
{
	int code = 0;

	if (child->foreign_pid)
		return 0;
	if (send(child->socket, "", 1, MSG_NOSIGNAL) != 1 ||
	    read(child->socket, &code, sizeof(code)) < 0)
		code = -errno;
	return code ? cannot_start(child, code, err) : 0;
}

const char *child_path(const struct child *child)
{
	return child->path;
}

uid_t child_uid(const struct child *child)
{
	return child->uid;
}

pid_t child_pid(const struct child *child)
{
	return child->pid;
}

int child_pidfd(const struct child *child)
{
	return child->pidfd;
}

int child_reap(struct child *child)
{
	int status = 0;

	if (!child->foreign_pid)
		waitpid(child->pid, &status, 0);
	child->pid = 0;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool ends_in_time(const struct child *child)
{
	struct pollfd ended = { .fd = child->pidfd, .events = POLLIN };

	return child->pidfd >= 0 && poll(&ended, 1, GRACE_MS) == 1;
}

void child_linger(const struct child *child)
{
	if (child->pid && !child->foreign_pid)
		ends_in_time(child);
}

void child_free(struct child *child)
{
	if (!child)
		return;
	close_if_open(child->socket);
	if (child->pid && !child->foreign_pid) {
		kill(child->pid, SIGTERM);
		if (!ends_in_time(child))
			kill(child->pid, SIGKILL);
		child_reap(child);
	}
	close_if_open(child->pidfd);
	free(child);
}
