#include "governor/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "cli/output.h"
#include "fastpath/recording.h"

#define BUFFER_SIZE 65536
#define COMMENT_SIZE 64
#define GZIP_FORMAT (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8 /* its default */

/* Lines are gathered here and written whole, so that a killed governor leaves no half line. */
struct recorder {
	const char *path;
	struct output *output;
	z_stream zlib;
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

static bool is_compressed(const char *path)
{
	const char *extension = strrchr(path, '.');

	return extension && !strcmp(extension, ".gz");
}

int recorder_open(const char *path, struct recorder **out, struct error *err)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	int result = -ENOMEM;

	if (!recorder)
		return error_no_memory(err);
	recorder->path = path;
	recorder->compressed = is_compressed(path);
	if (!recorder->compressed ||
	    deflateInit2(&recorder->zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_FORMAT, ZLIB_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) == Z_OK)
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

static void write_gzip_member(struct recorder *recorder, FILE *out)
{
	z_stream *zlib = &recorder->zlib;
	Bytef piece[BUFSIZ];
	int code;

	deflateReset(zlib);
	zlib->next_in = (Bytef *)recorder->buffer;
	zlib->avail_in = recorder->used;
	do {
		zlib->next_out = piece;
		zlib->avail_out = sizeof(piece);
		code = deflate(zlib, Z_FINISH);
		fwrite(piece, 1, sizeof(piece) - zlib->avail_out, out);
	} while (code == Z_OK);
}

/* Each flush ends a gzip member, so the file is a whole one, also after the disk has filled. */
int recorder_flush(struct recorder *recorder, struct error *err)
{
	int result;

	if (!recorder->used)
		return 0;
	if (recorder->compressed)
		write_gzip_member(recorder, output_stream(recorder->output));
	else
		fwrite(recorder->buffer, 1, recorder->used, output_stream(recorder->output));
	recorder->used = 0;
	result = output_flush(recorder->output, err);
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
	deflateEnd(&recorder->zlib);
	free(recorder);
	return result;
}
