#include "cli/output.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/array.h"

enum {
	BUFFER_SIZE = 65536,
	STALLED_READER_MS = 2000,
};

struct output {
	const char *path;
	FILE *stream;
	int fd;
	int stop_fd;
	int failure; /* the first write's negative errno */
	bool is_regular;
	bool created;
	bool begun;
	off_t written;
	off_t whole; /* the end of the last whole report */
	char buffer[BUFFER_SIZE];
};

/* Signals are blocked and read from stop_fd, so a blocking write would never see them. */
static int wait_for_reader(const struct output *output)
{
	struct pollfd fds[] = { { .fd = output->fd, .events = POLLOUT },
				{ .fd = output->stop_fd, .events = POLLIN } };

	if (poll(fds, 2, -1) < 0 || fds[0].revents)
		return 0;
	return poll(fds, 1, STALLED_READER_MS) ? 0 : -ETIMEDOUT;
}

/* Does not block on a descriptor that poll() has found writable. */
static ssize_t write_some(const struct output *output, const char *bytes, size_t size)
{
	ssize_t length;

	if (output->is_regular)
		return write(output->fd, bytes, size);
	length = pwritev2(output->fd, &(struct iovec){ (void *)bytes, size }, 1, -1, RWF_NOWAIT);
	/* Terminals, named pipes and older kernels lack that flag, but have room for this much. */
	return length >= 0 ? length : write(output->fd, bytes, MIN(size, PIPE_BUF));
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
	struct output *output = cookie;
	size_t done = 0;

	while (done < size && !output->failure) {
		ssize_t length;

		if (!output->is_regular && (output->failure = wait_for_reader(output)))
			break;
		length = write_some(output, bytes + done, size - done);
		if (length >= 0)
			done += length;
		else if (errno != EINTR && errno != EAGAIN)
			output->failure = -errno;
	}
	output->written += (off_t)done;
	return (ssize_t)size; /* output_flush() reports a failure */
}

static int open_file(struct output *output, struct error *err)
{
	output->fd = open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_CREAT | O_EXCL, 0666);
	output->created = output->fd >= 0;
	if (!output->created && errno == EEXIST)
		output->fd = open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return output->fd < 0 ? error_system(err, -errno, "write to '%s'", output->path) : 0;
}

int output_new(const char *path, int stop_fd, struct output **out, struct error *err)
{
	struct output *output = calloc(1, sizeof(*output));
	struct stat status;
	int result = 0;

	if (!output)
		return error_no_memory(err);
	output->path = path;
	output->fd = STDOUT_FILENO;
	output->stop_fd = stop_fd;
	if (path)
		result = open_file(output, err);
	if (!result) {
		output->stream =
			fopencookie(output, "w", (cookie_io_functions_t){ .write = write_all });
		result = output->stream ? 0 : error_no_memory(err);
	}
	if (result) {
		output_free(output);
		return result;
	}
	output->is_regular = !fstat(output->fd, &status) && S_ISREG(status.st_mode);
	setvbuf(output->stream, output->buffer, _IOFBF, sizeof(output->buffer));
	*out = output;
	return 0;
}

void output_free(struct output *output)
{
	if (!output)
		return;
	if (output->stream)
		fclose(output->stream);
	if (output->created && (!output->begun || (output->failure && !output->whole)))
		unlink(output->path);
	if (output->path && output->fd >= 0)
		close(output->fd);
	free(output);
}

int output_begin(struct output *output, struct error *err)
{
	output->begun = true;
	if (output->path && output->is_regular && ftruncate(output->fd, 0))
		return error_system(err, -errno, "write to '%s'", output->path);
	return 0;
}

FILE *output_stream(const struct output *output)
{
	return output->stream;
}

int output_fd(const struct output *output)
{
	return output->fd;
}

int output_flush(struct output *output, struct error *err)
{
	fflush(output->stream);
	if (!output->failure) {
		output->whole = output->written;
		return 0;
	}
	if (output->failure == -EPIPE)
		return -EPIPE;
	if (output->failure == -ETIMEDOUT)
		return error_fail(err, -ETIMEDOUT,
				  "the reader of the output has stopped reading, so the last "
				  "report is cut short; write to a file with -o");
	if (!output->path)
		return error_system(err, output->failure, "write to standard output");
	if (output->is_regular && ftruncate(output->fd, output->whole))
		return error_system(err, output->failure,
				    "write to '%s', which now ends in mid-report", output->path);
	return error_system(err, output->failure, "write to '%s'", output->path);
}
