#include "cmd/govern/exec.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/vector.h"

/* Those that would survive an exec, above the standard three. NULL if they cannot be listed. */
static int *list_inherited(void)
{
	VECTOR(int) list = { 0 };
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;
	int fd;

	while (directory && (entry = readdir(directory))) {
		fd = (int)strtol(entry->d_name, NULL, 10);
		if (fd > STDERR_FILENO && !fcntl(fd, F_GETFD))
			vector_push(&list, fd);
	}
	if (directory)
		closedir(directory);
	fd = -1;
	if (vector_push(&list, fd))
		return list.items;
	free(list.items);
	return NULL;
}

/* The intermediate child may have left a SIGCHLD pending, which the command must not find. */
static void reap(pid_t child)
{
	sigset_t set;

	while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigtimedwait(&set, NULL, &(struct timespec){ 0 });
}

/*
 * Two forks, so that the command's wait() never finds the governor. A session of its own keeps the
 * terminal's signals, and those for the command's process group, away from it.
 */
int exec_split(struct exec_link *link, struct error *err)
{
	int sockets[2];
	pid_t child;

	*link = (struct exec_link){ .pid = getpid(), .socket = -1 };
	link->pidfd = pidfd_open(link->pid, 0);
	if (link->pidfd < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return error_system(err, -errno, "start the governor's process");
	child = fork();
	if (child < 0)
		return error_system(err, -errno, "start the governor's process");
	link->is_governor = !child;
	link->socket = sockets[link->is_governor];
	close(sockets[!link->is_governor]);
	if (!link->is_governor) {
		reap(child);
		return 0;
	}
	if (setsid() < 0 || fork())
		_exit(EXIT_SUCCESS);
	link->inherited = list_inherited();
	return 0;
}

void exec_receive(const struct exec_link *link, struct exec_message *message)
{
	if (TEMP_FAILURE_RETRY(recv(link->socket, message, sizeof(*message), 0)) ==
	    sizeof(*message))
		return;
	*message = (struct exec_message){ 0 };
	message->result = error_fail(&message->err, -ECHILD, "the governor ended as it started");
}

void exec_report_failure(const struct exec_link *link)
{
	send(link->socket, "", 1, MSG_NOSIGNAL);
}

bool exec_send(struct exec_link *link, const struct exec_message *message)
{
	char failure;
	bool started = send(link->socket, message, sizeof(*message), MSG_NOSIGNAL) > 0 &&
		       !recv(link->socket, &failure, 1, 0);

	close(link->socket);
	link->socket = -1;
	return started;
}

void exec_release_descriptors(struct exec_link *link)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (const int *fd = link->inherited; fd && *fd >= 0; fd++)
		close(*fd);
	free(link->inherited);
	link->inherited = NULL;
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	close_if_open(null);
}
