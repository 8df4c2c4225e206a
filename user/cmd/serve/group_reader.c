#include "cmd/serve/group_reader.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sys/privileges.h"

struct answer {
	int count; /* or a negative errno, with `err` */
	struct error err;
	struct decision_entry entries[WAKELAT_GROUPS_MAX];
};

struct group_reader {
	pid_t pid;
	int socket;
	struct answer answer;
};

static int read_map(const char *pin_dir, struct answer *answer)
{
	int fd = decisions_open(pin_dir, DECISIONS_READ, &answer->err);
	int count;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	count = decisions_list(fd, answer->entries, &answer->err);
	close(fd);
	return count;
}

/* One answer for each byte, until the parent closes its end or dies. */
static _Noreturn void run_child(int socket, const char *pin_dir, struct answer *answer)
{
	int dropped = capabilities_drop(&answer->err);
	sigset_t all;
	char request;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_NAME, "wakelat-groups");
	while (read(socket, &request, 1) == 1) {
		answer->count = dropped ? dropped : read_map(pin_dir, answer);
		if (send(socket, answer, sizeof(*answer), MSG_NOSIGNAL) < 0)
			break;
	}
	_exit(EXIT_SUCCESS);
}

int group_reader_new(const char *pin_dir, struct group_reader **out, struct error *err)
{
	struct group_reader *reader = calloc(1, sizeof(*reader));
	int ends[2], code;

	if (!reader)
		return error_no_memory(err);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		code = -errno;
		free(reader);
		return error_system(err, code, "start the reader of the pinned map");
	}
	reader->socket = ends[0];
	reader->pid = fork();
	code = reader->pid < 0 ? -errno : 0;
	if (!reader->pid) {
		close(ends[0]);
		run_child(ends[1], pin_dir, &reader->answer);
	}
	close(ends[1]);
	if (code) {
		group_reader_free(reader);
		return error_system(err, code, "start the reader of the pinned map");
	}
	*out = reader;
	return 0;
}

void group_reader_free(struct group_reader *reader)
{
	if (!reader)
		return;
	close(reader->socket);
	if (reader->pid > 0)
		waitpid(reader->pid, NULL, 0);
	free(reader);
}

int group_reader_read(struct group_reader *reader, const struct decision_entry **entries,
		      struct error *err)
{
	struct answer *answer = &reader->answer;
	ssize_t got = send(reader->socket, "?", 1, MSG_NOSIGNAL);

	for (size_t at = 0; got > 0 && at < sizeof(*answer); at += got)
		got = recv(reader->socket, (char *)answer + at, sizeof(*answer) - at, 0);
	if (got <= 0)
		return error_fail(err, -EPIPE,
				  "the process that reads the pinned map has ended; restart serve");
	*entries = answer->entries;
	*err = answer->err;
	return answer->count;
}
