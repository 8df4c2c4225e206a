#include "govern/playback.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "fastpath/recording.h"

struct playback {
	gzFile file;
	const char *path;
	struct fastpath_settings settings;
	unsigned long line_number;
	char line[RECORDING_LINE_SIZE];
};

static int check_stream(struct playback *playback, struct error *err)
{
	int code = Z_OK;

	gzerror(playback->file, &code);
	if (code == Z_OK)
		return 0;
	if (code == Z_ERRNO)
		return error_input(err,
				   "cannot read it: %s; give a file that 'govern --record' wrote",
				   strerror(errno));
	if (code == Z_BUF_ERROR)
		return error_input(err, "the compressed data stops short; its governor is still "
					"running or was killed, or the copy is incomplete");
	return error_input(err, "the compressed data is damaged; copy or record it again");
}

/* Returns 1, or 0 at the end. A line ends in LF, CRLF or CR. */
static int read_line(struct playback *playback, struct error *err)
{
	size_t length = 0;
	int c;

	playback->line_number++;
	while ((c = gzgetc(playback->file)) >= 0 && c != '\n' && c != '\r') {
		if (!c)
			return error_input(err,
					   "it holds a NUL byte; a recording is ASCII or UTF-8 "
					   "text, so convert it if it is UTF-16");
		if (length == sizeof(playback->line) - 1)
			return error_input(err, "it is longer than %zu bytes; mend or remove it",
					   length);
		playback->line[length++] = (char)c;
	}
	playback->line[length] = '\0';
	if (c == '\r') {
		int next = gzgetc(playback->file);

		if (next >= 0 && next != '\n')
			gzungetc(next, playback->file);
	}
	if (c < 0 && check_stream(playback, err))
		return -EINVAL;
	return c >= 0 || length;
}

/* Leaves *content NULL at the end. */
static int next_content(struct playback *playback, char **content, struct error *err)
{
	int result;

	*content = NULL;
	while (!*content && (result = read_line(playback, err)) > 0)
		*content = recording_content(playback->line);
	return *content ? 0 : result;
}

static int at_line(const struct playback *playback, int result, struct error *err)
{
	error_prefix(err, "%s: line %lu: ", playback->path, playback->line_number);
	return result;
}

static int read_header(struct playback *playback, struct error *err)
{
	char *content;
	int result = next_content(playback, &content, err);

	if (!result && !content)
		return error_input(err, "%s is empty; 'wakelat govern --record' makes a recording",
				   playback->path);
	if (!result)
		result = recording_parse_header(content, &playback->settings, err);
	return result ? at_line(playback, result, err) : 0;
}

int playback_open(const char *path, struct playback **out, struct fastpath_settings *settings,
		  struct error *err)
{
	struct playback *playback = calloc(1, sizeof(*playback));
	bool is_stdin = !strcmp(path, "-");
	int result;

	if (!playback)
		return error_no_memory(err);
	playback->path = is_stdin ? "standard input" : path;
	playback->file = is_stdin ? gzdopen(STDIN_FILENO, "r") : gzopen(path, "re");
	if (playback->file)
		result = read_header(playback, err);
	else
		result = error_input(err, "cannot open %s: %s; check the path and its permissions",
				     playback->path, strerror(errno));
	if (result) {
		playback_close(playback);
		return result;
	}
	*settings = playback->settings;
	*out = playback;
	return 0;
}

void playback_close(struct playback *playback)
{
	if (playback && playback->file)
		gzclose(playback->file);
	free(playback);
}

int playback_next(struct playback *playback, struct period *period, struct error *err)
{
	char *content;
	int result = next_content(playback, &content, err);

	if (result)
		return at_line(playback, result, err);
	if (!content)
		return 0;
	if (recording_parse_period(content, &playback->settings, period, err)) {
		char cause[sizeof(err->text)];

		memcpy(cause, err->text, sizeof(cause));
		return at_line(playback, error_input(err, "%s; mend or remove the line", cause),
			       err);
	}
	return 1;
}
