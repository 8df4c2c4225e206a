/*
 * A job is one message on a socket, with its bytes in a memfd. The child sends each back when it
 * is done, from which the parent knows how much memory is still held, and what was lost.
 */
#include "history/writer.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "cli/command.h"
#include "history/files.h"
#include "history/store.h"
#include "sys/directory.h"
#include "sys/helper.h"
#include "sys/privileges.h"

/* Of each kind of job, so that lines still find room behind traces. */
#define MAX_WAITING_BYTES (UINT64_C(16) << 20)

enum {
	PATIENCE_MS = 2000,
	LOCK_RETRY_MS = 20,
};

enum job_kind {
	JOB_LINES,
	JOB_TRACE,
	JOB_KINDS
};

struct job {
	uint64_t kind;
	uint64_t size;
	uint64_t realtime_ns;
	struct tally {
		uint64_t jobs;
		uint64_t bytes;
	} sent; /* of its kind, up to and with this one */
	uint64_t was_kept;
};

union rights {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

/* The jobs that have failed since one of their kind last succeeded. */
struct failures {
	uint64_t counts[JOB_KINDS];
};

struct history_writer {
	const char *path;
	struct helper child;
	struct tally sent[JOB_KINDS];
	struct tally answered[JOB_KINDS];
	uint64_t lost[JOB_KINDS];
	struct failures failures;
};

static const char *way_out(int code)
{
	switch (-code) {
	case EMSGSIZE:
		return "they would take over a quarter of it; raise --history-size";
	case ENOSPC:
		return "its disk is full; free some space, or lower --history-size";
	case EAGAIN:
		return "its disk does not keep up";
	case EINVAL:
	case EBUSY:
		return "another directory that cannot be used has taken its place";
	default:
		return strerror(-code);
	}
}

/* One line when a run of failures starts, and one when it ends. */
static void report(struct failures *failures, const char *path, enum job_kind kind, int code)
{
	uint64_t *count = &failures->counts[kind];

	if (code && !(*count)++)
		note("the history in %s is losing %s: %s", path,
		     kind == JOB_TRACE ? "traces" : "lines", way_out(code));
	if (code || !*count)
		return;
	note("the history in %s is written again; it lost %" PRIu64 " of its %s", path, *count,
	     kind == JOB_TRACE ? "traces" : "batches of lines");
	*count = 0;
}

/* Returns the job's memfd, or -1 once the parent has gone. */
static int receive_job(int socket, struct job *job)
{
	union rights rights = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ job, sizeof(*job) },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights) };
	ssize_t length = recvmsg(socket, &message, 0);
	int fd;

	/* A parent that died with answers unread causes one error, ahead of its last jobs. */
	if (length < 0 && errno == ECONNRESET)
		length = recvmsg(socket, &message, 0);
	if (length != sizeof(*job) || job->kind >= JOB_KINDS ||
	    rights.header.cmsg_type != SCM_RIGHTS)
		return -1;
	memcpy(&fd, CMSG_DATA(&rights.header), sizeof(fd));
	return fd;
}

static int do_job(struct store *store, const struct job *job, int fd)
{
	char *bytes = mmap(NULL, job->size, PROT_READ, MAP_PRIVATE, fd, 0);
	int result;

	if (bytes == MAP_FAILED)
		return -errno;
	result = job->kind == JOB_TRACE
			 ? store_add_trace(store, bytes, job->size, job->realtime_ns)
			 : store_add_lines(store, bytes, job->size, job->realtime_ns);
	munmap(bytes, job->size);
	return result;
}

/* The writer of a serve that was just killed may need a moment more. */
static int lock_directory(int fd, const char *path, struct error *err)
{
	for (int waited_ms = 0; flock(fd, LOCK_EX | LOCK_NB); waited_ms += LOCK_RETRY_MS) {
		if (errno != EWOULDBLOCK)
			return error_system(err, -errno, "lock the directory %s", path);
		if (waited_ms >= PATIENCE_MS)
			return error_fail(err, -EBUSY,
					  "another serve keeps its history in %s; "
					  "stop that one, or give --history another directory",
					  path);
		poll(NULL, 0, LOCK_RETRY_MS);
	}
	return 0;
}

/* Whether a directory holds nothing but a history, so that closing it takes nothing from others. */
static bool is_only_history(int fd)
{
	struct dirent **entries;
	history_files files = { 0 };
	int count = scandirat(fd, ".", &entries, NULL, NULL), others = count;

	for (int i = 0; i < count; i++) {
		others -= entries[i]->d_name[0] == '.' || !strcmp(entries[i]->d_name, "lost+found");
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	history_list(fd, LIST_KEPT, &files);
	free(files.items);
	return count >= 0 && (size_t)others <= files.count;
}

/* A directory that a container runtime or mkdir has made is open to all. */
static int claim_directory(int fd, const char *path, struct error *err)
{
	struct stat status;
	bool is_open;

	if (fstat(fd, &status))
		return error_system(err, -errno, "use the directory %s", path);
	is_open = status.st_mode & (S_IRWXG | S_IRWXO);
	if (status.st_uid != geteuid() || status.st_mode & S_ISVTX ||
	    (is_open && !is_only_history(fd)))
		return error_input(err,
				   "other users use %s too; give --history a directory of its own, "
				   "such as %s/wakelat",
				   path, path);
	if (is_open && fchmod(fd, S_IRWXU))
		return error_system(err, -errno, "close the directory %s to other users", path);
	return lock_directory(fd, path, err);
}

/* Returns its descriptor, which holds the lock, or an error. */
static int open_directory(const char *path, struct error *err)
{
	int fd = directory_open_private(path, "--history", err);
	int result = fd < 0 ? fd : claim_directory(fd, path, err);

	if (result)
		close_if_open(fd);
	return result ? result : fd;
}

struct destination {
	const char *path;
	int dir_fd;
	uint64_t max_size;
	struct store *store; /* NULL until the first job */
};

/* Readers go by the path, so a directory that was removed or renamed is begun anew. */
static int follow_path(struct destination *to)
{
	struct stat named, ours;
	struct error err;

	if (stat(to->path, &named) || fstat(to->dir_fd, &ours) || named.st_dev != ours.st_dev ||
	    named.st_ino != ours.st_ino) {
		int fd = open_directory(to->path, &err);

		if (fd < 0)
			return fd;
		store_free(to->store);
		close(to->dir_fd);
		*to = (struct destination){ to->path, fd, .max_size = to->max_size };
		note("the history in %s was removed or renamed, and is begun anew", to->path);
	}
	if (!to->store)
		to->store = store_new(to->dir_fd, to->max_size);
	return to->store ? 0 : -ENOMEM;
}

/* It outlasts a stop of the whole service, and writes the last lines. */
static int do_jobs(int socket, struct destination *to)
{
	struct failures failures = { 0 };
	struct job job;
	int fd;

	while ((fd = receive_job(socket, &job)) >= 0) {
		int result = follow_path(to);

		if (!result)
			result = do_job(to->store, &job, fd);
		report(&failures, to->path, job.kind, result);
		close(fd);
		job.was_kept = !result;
		send(socket, &job, sizeof(job), MSG_NOSIGNAL);
	}
	return EXIT_SUCCESS;
}

/* serve has given up root by the time that a writer is killed, so this process starts the next. */
static int keep_a_writer(int socket, void *to)
{
	struct error err;
	int status = 0;
	pid_t pid;

	if (capabilities_drop(&err))
		return EXIT_FAILED;
	while ((pid = fork()) > 0 && waitpid(pid, &status, 0) == pid && WIFSIGNALED(status))
		note("the writer of the history was killed, and is started again");
	if (pid)
		return pid < 0 ? EXIT_FAILED : EXIT_SUCCESS;
	prctl(PR_SET_NAME, "wakelat-writer");
	return do_jobs(socket, to);
}

static int start_child(struct history_writer *writer, int dir_fd, uint64_t max_size,
		       struct error *err)
{
	const struct helper_opts opts = {
		.name = "wakelat-history",
		.keeps_messages_apart = true,
		.kept_fds = { STDERR_FILENO, dir_fd },
		.kept_count = 2,
		.run = keep_a_writer,
		.context = &(struct destination){ writer->path, dir_fd, .max_size = max_size },
	};
	int result = helper_start(&writer->child, &opts);

	return result ? error_system(err, result, "start the writer of the history") : 0;
}

int history_writer_new(const char *path, uint64_t max_size, struct history_writer **out,
		       struct error *err)
{
	struct history_writer *writer = malloc(sizeof(*writer));
	int dir_fd, result;

	if (!writer)
		return error_no_memory(err);
	*writer = (struct history_writer){ .path = path };
	dir_fd = open_directory(path, err);
	result = dir_fd < 0 ? dir_fd : start_child(writer, dir_fd, max_size, err);
	close_if_open(dir_fd);
	if (result) {
		history_writer_free(writer);
		return result;
	}
	*out = writer;
	return 0;
}

/* False if the other end is gone. A job that was passed over went with a writer that was killed. */
static bool take_answers(struct history_writer *writer)
{
	struct job done;
	ssize_t size;

	while ((size = recv(writer->child.socket, &done, sizeof(done), MSG_DONTWAIT)) ==
	       sizeof(done)) {
		writer->lost[done.kind] +=
			done.sent.jobs - writer->answered[done.kind].jobs - done.was_kept;
		writer->answered[done.kind] = done.sent;
	}
	return size < 0 && errno == EAGAIN;
}

int history_writer_check(struct history_writer *writer, struct history_losses *losses,
			 struct error *err)
{
	if (!take_answers(writer))
		return error_fail(err, -ECHILD,
				  "the processes that write the history in %s have been killed; "
				  "start serve again",
				  writer->path);
	losses->writes = writer->lost[JOB_LINES];
	losses->traces = writer->lost[JOB_TRACE];
	return 0;
}

static bool child_ends_in_time(struct history_writer *writer)
{
	struct pollfd end = { .fd = writer->child.socket, .events = POLLRDHUP };

	take_answers(writer);
	shutdown(writer->child.socket, SHUT_WR);
	return poll(&end, 1, PATIENCE_MS) > 0;
}

void history_writer_free(struct history_writer *writer)
{
	if (!writer)
		return;
	if (!writer->child.pid || child_ends_in_time(writer)) {
		helper_stop(&writer->child);
	} else {
		note("the disk of %s does not answer; process %d has the rest written when it does",
		     writer->path, writer->child.pid);
		close(writer->child.socket);
	}
	free(writer);
}

static int send_job(int socket, struct job *job, int fd)
{
	union rights rights = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ job, sizeof(*job) },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights) };

	memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static int copy_and_send(int socket, struct job *job, const char *bytes)
{
	int fd = memfd_create("history", MFD_CLOEXEC);
	int result = fd < 0 ? -errno : write_at(fd, bytes, job->size, 0);

	if (!result)
		result = send_job(socket, job, fd);
	close_if_open(fd);
	return result;
}

static void submit(struct history_writer *writer, struct job job, const char *bytes)
{
	struct tally *sent = &writer->sent[job.kind];
	int result = -EAGAIN;

	take_answers(writer);
	job.sent = (struct tally){ sent->jobs + 1, sent->bytes + job.size };
	if (sent->bytes - writer->answered[job.kind].bytes <= MAX_WAITING_BYTES)
		result = copy_and_send(writer->child.socket, &job, bytes);
	if (result)
		writer->lost[job.kind]++;
	else
		*sent = job.sent;
	report(&writer->failures, writer->path, job.kind, result);
}

void history_write_lines(struct history_writer *writer, const char *text, size_t size)
{
	if (size)
		submit(writer,
		       (struct job){ JOB_LINES, size, .realtime_ns = clock_ns(CLOCK_REALTIME) },
		       text);
}

void history_write_trace(struct history_writer *writer, const char *bytes, size_t size,
			 uint64_t realtime_ns)
{
	submit(writer, (struct job){ JOB_TRACE, size, .realtime_ns = realtime_ns }, bytes);
}
