#include "history/members.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <zlib.h>

#define GZIP_MAGIC "\x1f\x8b\x08"

enum {
	GZIP_WINDOW = 16 + MAX_WBITS,
	MAX_FAULTS = 1000, /* each may cost a pass over the rest */
};

/* Hands out the whole lines, or with `is_end` all, and moves the rest to the buffer's start. */
static int take_lines(struct member_reader *reader, size_t *filled, bool is_end)
{
	const char *at = reader->buffer, *end = at + *filled, *newline;
	int result = 0;

	for (; !result && (newline = memchr(at, '\n', end - at)); at = newline + 1)
		result = reader->on_line(at, newline - at, reader->context);
	if (!result && is_end && at < end)
		return reader->on_line(at, end - at, reader->context);
	*filled = end - at;
	memmove(reader->buffer, at, *filled);
	return result;
}

static int read_member(struct member_reader *reader, z_stream *stream, bool *is_whole)
{
	size_t filled = 0;
	int status, result;

	do {
		stream->next_out = (Bytef *)reader->buffer + filled;
		stream->avail_out = reader->buffer_size - filled;
		status = inflate(stream, Z_FINISH);
		filled = reader->buffer_size - stream->avail_out;
		*is_whole = status == Z_STREAM_END;
		if (!*is_whole && (status != Z_BUF_ERROR || stream->avail_out))
			return status == Z_MEM_ERROR ? -ENOMEM : 0;
		result = take_lines(reader, &filled, *is_whole);
	} while (!result && !*is_whole && filled < reader->buffer_size);
	return result;
}

int members_read(struct member_reader *reader, const uint8_t *bytes, size_t size)
{
	const uint8_t *at = bytes, *end = bytes + size;
	z_stream stream = { 0 };
	int result = 0;

	if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
		return -ENOMEM;
	while (!result && at && at < end && reader->faults < MAX_FAULTS) {
		bool is_whole;

		inflateReset(&stream);
		stream.next_in = (Bytef *)at;
		stream.avail_in = end - at;
		result = read_member(reader, &stream, &is_whole);
		reader->faults += !is_whole;
		at = is_whole ? stream.next_in
			      : memmem(at + 1, end - at - 1, GZIP_MAGIC, strlen(GZIP_MAGIC));
	}
	inflateEnd(&stream);
	return result;
}
