#include "governor/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/gzip.h"
#include "base/text.h"
#include "cli/output.h"
#include "fastpath/recording.h"

#define BUFFER_SIZE 65536
#define COMMENT_SIZE 64

/* Lines are gathered here and written whole, so that a killed governor leaves no half line. */
struct recorder {
	const char *path;
	struct output *output;
	bool compressed;
	bool failed;
	struct fastpath_settings settings;
	struct machine_status last;
	size_t used;
	char buffer[BUFFER_SIZE];
};

/* Says which of the governor's two files it was, unless the output has more to say than errno. */
static int write_failed(const char *path, int code, struct error *err)
{
	if (code == -EINVAL || code == -EBADF || code == -ENXIO || code == -ETIMEDOUT)
		return code;
	return error_system(err, code, "write the recording %s", path);
}

int recorder_open(const char *path, struct recorder **out, struct error *err)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	int result;

	if (!recorder)
		return error_no_memory(err);
	recorder->path = path;
	recorder->compressed = length_before(path, ".gz");
	result = output_new(path, "--record", &recorder->output, err);
	if (result) {
		recorder_close(recorder, true, err);
		return write_failed(path, result, err);
	}
	*out = recorder;
	return 0;
}

int recorder_begin(struct recorder *recorder, const struct fastpath_settings *settings,
		   struct error *err)
{
	int result = output_begin(recorder->output, err);

	if (result)
		return result;
	recorder->settings = *settings;
	recorder->used = recording_format_header(recorder->buffer, settings);
	recorder->buffer[recorder->used++] = '\n';
	return recorder_flush(recorder, err);
}

/* Each flush is compressed by itself, so the file is whole, also after the disk has filled. */
int recorder_flush(struct recorder *recorder, struct error *err)
{
	size_t size = recorder->used;
	char *packed = NULL;
	int result = -ENOMEM;

	if (!size)
		return 0;
	recorder->used = 0;
	if (!recorder->compressed ||
	    (packed = gzip_compress(recorder->buffer, &size, Z_BEST_SPEED))) {
		fwrite(packed ?: recorder->buffer, 1, size, output_stream(recorder->output));
		result = output_flush(recorder->output, err);
	}
	free(packed);
	recorder->failed = result;
	return result ? write_failed(recorder->path, result, err) : 0;
}

int recorder_add(struct recorder *recorder, const struct period *period,
		 const struct machine_status *after, struct error *err)
{
	char *out = recorder->buffer + recorder->used;

	out += recording_format_period(out, &recorder->settings, period);
	if (!machine_same_decision(after, &recorder->last))
		out += snprintf(out, COMMENT_SIZE, " # %s %u %u%s", state_name(after->state),
				after->roles[DISPATCHER].spin_ns, after->roles[WORKER].spin_ns,
				after->idle_poll.is_on ? " polls" : "");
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
	if (!recorder->failed)
		result = recorder_flush(recorder, err);
	if (failed_start)
		output_discard(recorder->output);
	else
		output_free(recorder->output);
	free(recorder);
	return result;
}
