#include "cmd/govern/playback.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/lines.h"
#include "cli/command.h"
#include "fastpath/recording.h"

struct playback {
	struct line_reader *reader;
	const char *name;
	struct line line;
	struct fastpath_settings settings;
	bool has_header;
};

int playback_open(const char *path, struct playback **out, struct error *err)
{
	struct playback *playback = calloc(1, sizeof(*playback));
	int result;

	if (!playback)
		return error_no_memory(err);
	playback->name = input_name(path);
	result = line_reader_open(path, RECORDING_LINE_SIZE - 1, &playback->reader, err);
	if (result) {
		playback_close(playback);
		return result;
	}
	*out = playback;
	return 0;
}

void playback_close(struct playback *playback)
{
	if (playback)
		line_reader_free(playback->reader);
	free(playback);
}

const struct fastpath_settings *playback_settings(const struct playback *playback)
{
	return &playback->settings;
}

/* Gives the next line that says something, in lower case, or leaves *content NULL at the end. */
static int next_content(struct playback *playback, char **content, struct error *err)
{
	struct line *line = &playback->line;

	for (*content = NULL; !*content;) {
		int result = line_reader_next(playback->reader, line, err);

		if (result <= 0)
			return result;
		if (strlen(line->text) != line->length)
			return error_input(err,
					   "it holds a NUL byte; a recording is ASCII or UTF-8 "
					   "text, so convert it if it is UTF-16");
		if (!is_own_message(line->text))
			*content = recording_content(line->text);
	}
	for (char *at = *content; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return 0;
}

static int parse_line(struct playback *playback, char *content, struct period *period,
		      struct error *err)
{
	char cause[sizeof(err->text)];

	if (!playback->has_header || !strncmp(content, "periods", strlen("periods"))) {
		playback->has_header = true;
		return recording_parse_header(content, &playback->settings, err) ? -EINVAL
										 : PLAYBACK_HEADER;
	}
	if (!recording_parse_period(content, &playback->settings, period, err))
		return PLAYBACK_PERIOD;
	memcpy(cause, err->text, sizeof(cause));
	return error_input(err, "%s; mend or remove the line", cause);
}

int playback_next(struct playback *playback, struct period *period, struct error *err)
{
	char *content;
	int result = next_content(playback, &content, err);

	if (content)
		result = parse_line(playback, content, period, err);
	if (result < 0)
		error_prefix(err, "%s: line %" PRIu64 ": ", playback->name, playback->line.number);
	else if (!playback->has_header)
		return error_input(err, "%s is empty; 'wakelat govern --record' makes a recording",
				   playback->name);
	return result;
}
