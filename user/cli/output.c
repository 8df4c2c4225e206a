#include "cli/output.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "cli/command.h"
#include "cli/live_line.h"
#include "cli/outfile.h"
#include "cli/signals.h"

enum {
	BUFFER_SIZE = 65536,
	STALLED_READER_MS = 2000,
};

struct output {
	struct outfile file;
	FILE *stream;
	int stop_fd;
	int failure; /* the first write's negative errno */
	bool begun;
	off_t written;
	off_t whole; /* the end of the last whole report */
	char buffer[BUFFER_SIZE];
};

/* Signals are blocked and read from stop_fd, so a blocking write would never see them. */
static int wait_for_reader(const struct output *output)
{
	struct pollfd fds[] = { { .fd = output->file.fd, .events = POLLOUT },
				{ .fd = output->stop_fd, .events = POLLIN } };

	if (poll(fds, 2, -1) < 0 || fds[0].revents)
		return 0;
	return poll(fds, 1, STALLED_READER_MS) ? 0 : -ETIMEDOUT;
}

/* Does not block on a descriptor that poll() has found writable. */
static ssize_t write_some(const struct output *output, const char *bytes, size_t size)
{
	ssize_t length;

	if (output->file.is_regular)
		return write(output->file.fd, bytes, size);
	length = pwritev2(output->file.fd, &(struct iovec){ (void *)bytes, size }, 1, -1,
			  RWF_NOWAIT);
	/* Terminals, named pipes and older kernels lack that flag, but have room for this much. */
	return length >= 0 ? length : write(output->file.fd, bytes, MIN(size, PIPE_BUF));
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
	struct output *output = cookie;
	size_t done = 0;

	if (!output->file.is_regular)
		live_line_retire();
	while (done < size && !output->failure) {
		ssize_t length;

		if (!output->file.is_regular && (output->failure = wait_for_reader(output)))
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

int output_new(const char *path, const char *option, struct output **out, struct error *err)
{
	struct output *output = calloc(1, sizeof(*output));
	int result;

	if (!output)
		return error_no_memory(err);
	output->stop_fd = stop_signals_fd();
	result = outfile_open(&output->file, path, option, err);
	if (!result && output->stop_fd < 0)
		result = error_system(err, output->stop_fd, "set up the wait for signals");
	if (!result) {
		output->stream =
			fopencookie(output, "w", (cookie_io_functions_t){ .write = write_all });
		result = output->stream ? 0 : error_no_memory(err);
	}
	if (result) {
		output_free(output);
		return result;
	}
	setvbuf(output->stream, output->buffer, _IOFBF, sizeof(output->buffer));
	*out = output;
	return 0;
}

int output_new_private(const char *path, const char *option, struct output **out, struct error *err)
{
	mode_t mask = umask(S_IRWXG | S_IRWXO);
	int result = output_new(path, option, out, err);

	umask(mask);
	if (!result && (*out)->file.created && fchown((*out)->file.fd, calling_user(), -1))
		note("%s stays ours alone: %s", (*out)->file.label, strerror(errno));
	return result;
}

void output_free(struct output *output)
{
	if (!output)
		return;
	if (output->stream)
		fclose(output->stream);
	outfile_close(&output->file, !output->begun || (output->failure && !output->whole));
	close_if_open(output->stop_fd);
	free(output);
}

void output_discard(struct output *output)
{
	if (output)
		output->begun = false;
	output_free(output);
}

int output_begin(struct output *output, struct error *err)
{
	int code = outfile_truncate(&output->file, 0);

	output->begun = true;
	return code ? error_system(err, code, "write to %s", output->file.label) : 0;
}

FILE *output_stream(const struct output *output)
{
	return output->stream;
}

int output_fd(const struct output *output)
{
	return output->file.fd;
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
	return error_system(err, output->failure, "write to %s%s", output->file.label,
			    outfile_truncate(&output->file, output->whole)
				    ? ", which now ends in mid-report"
				    : "");
}
