#include "govern/recorder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "fastpath/recording.h"

#define BUFFER_SIZE 65536
#define COMMENT_SIZE 64

/* Lines are gathered here and written whole, so that a killed governor leaves no half line. */
struct recorder {
	const char *path;
	int fd;
	gzFile file;
	bool created;
	bool begun;
	bool failed;
	off_t good_size;
	struct fastpath_settings settings;
	struct machine_status last;
	size_t used;
	char buffer[BUFFER_SIZE];
};

static int write_failed(struct recorder *recorder, int code, struct error *err)
{
	recorder->failed = true;
	return error_system(err, -code, "write the recording %s", recorder->path);
}

int recorder_open(const char *path, struct recorder **out, struct error *err)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder)
		return error_no_memory(err);
	recorder->path = path;
	recorder->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	recorder->created = recorder->fd >= 0;
	if (!recorder->created && errno == EEXIST)
		recorder->fd = open(path, O_WRONLY | O_CLOEXEC);
	if (recorder->fd < 0) {
		int result = write_failed(recorder, errno, err);

		free(recorder);
		return result;
	}
	*out = recorder;
	return 0;
}

static bool is_compressed(const char *path)
{
	const char *extension = strrchr(path, '.');

	return extension && !strcmp(extension, ".gz");
}

int recorder_begin(struct recorder *recorder, const struct fastpath_settings *settings,
		   struct error *err)
{
	int copy = fcntl(recorder->fd, F_DUPFD_CLOEXEC, 0);
	int result;

	if (copy < 0)
		return write_failed(recorder, errno, err);
	recorder->file = gzdopen(copy, is_compressed(recorder->path) ? "w1" : "wT");
	if (!recorder->file) {
		close(copy);
		return error_no_memory(err);
	}
	/* A pipe or a device cannot be truncated, and need not be. */
	if (ftruncate(recorder->fd, 0) && errno != EINVAL)
		return write_failed(recorder, errno, err);
	recorder->settings = *settings;
	recorder->used = recording_format_header(recorder->buffer, settings);
	recorder->buffer[recorder->used++] = '\n';
	result = recorder_flush(recorder, err);
	recorder->begun = !result;
	return result;
}

/* Each flush ends a gzip member, so that the file is always a whole one. */
int recorder_flush(struct recorder *recorder, struct error *err)
{
	size_t size = recorder->used;

	recorder->used = 0;
	if (!size)
		return 0;
	if (!gzwrite(recorder->file, recorder->buffer, (unsigned int)size) ||
	    gzflush(recorder->file, Z_FINISH) != Z_OK)
		return write_failed(recorder, errno, err);
	recorder->good_size = lseek(recorder->fd, 0, SEEK_CUR);
	return 0;
}

int recorder_add(struct recorder *recorder, const struct period *period,
		 const struct machine_status *after, struct error *err)
{
	char *out = recorder->buffer + recorder->used;

	out += recording_format_period(out, &recorder->settings, period);
	if (!machine_same_decision(after, &recorder->last))
		out += snprintf(out, COMMENT_SIZE, " # %s %u %u", state_name(after->state),
				after->roles[DISPATCHER].spin_ns, after->roles[WORKER].spin_ns);
	*out++ = '\n';
	recorder->last = *after;
	recorder->used = (size_t)(out - recorder->buffer);
	if (BUFFER_SIZE - recorder->used < RECORDING_LINE_SIZE + COMMENT_SIZE)
		return recorder_flush(recorder, err);
	return 0;
}

int recorder_close(struct recorder *recorder, bool failed_start, struct error *err)
{
	int result = 0;

	if (!recorder)
		return 0;
	if (recorder->begun && !recorder->failed)
		result = recorder_flush(recorder, err);
	if (recorder->file && gzclose(recorder->file) != Z_OK && !recorder->failed)
		result = write_failed(recorder, errno, err);
	/* What was recorded before the disk filled stays good to replay. */
	if (recorder->failed && recorder->begun && recorder->good_size > 0)
		(void)!ftruncate(recorder->fd, recorder->good_size);
	if (recorder->created && failed_start)
		unlink(recorder->path);
	close(recorder->fd);
	free(recorder);
	return result;
}
