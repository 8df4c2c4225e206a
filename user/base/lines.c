#include "base/lines.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/vector.h"

#define BUFFER_SIZE 65536
#define GZIP_MAGIC "\x1f\x8b"
#define GZIP_ONLY (MAX_WBITS + 16)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LONGEST_MAGIC 4
#define MAX_FAULTS 1000 /* each may cost a pass over the rest of the file */

#define bad_data(err, code, ...) (error_set(err, EXIT_BAD_INPUT, __VA_ARGS__), code)

struct bytes {
	char *at;
	size_t size;
};

/* gzread() will not do: it silently drops plain text that follows a compressed file. */
struct line_reader {
	int fd;
	bool at_end;
	bool in_stream; /* a gzip file is one compressed stream, or several */
	bool after_stream;
	bool damaged;
	bool after_cr;
	bool skips_damage;
	unsigned int faults;
	off_t read_offset;
	off_t stream_offset;
	size_t max_length;
	uint64_t number;
	z_stream zlib;
	struct bytes raw;
	struct bytes inflated;
	VECTOR(char) line;
	VECTOR(char) inflated_buffer;
	char raw_buffer[BUFFER_SIZE];
};

static void skip(struct bytes *bytes, size_t size)
{
	bytes->at += size;
	bytes->size -= size;
}

static bool starts_with(const struct bytes *bytes, const char *magic)
{
	return bytes->size >= strlen(magic) && !memcmp(bytes->at, magic, strlen(magic));
}

/* Reads until `wanted` bytes are at hand, or the file ends. */
static int fill_raw(struct line_reader *reader, size_t wanted, struct error *err)
{
	struct bytes *raw = &reader->raw;

	while (raw->size < wanted && !reader->at_end) {
		ssize_t length;

		raw->at = memmove(reader->raw_buffer, raw->at, raw->size);
		length = read(reader->fd, raw->at + raw->size, BUFFER_SIZE - raw->size);
		if (length < 0 && errno != EINTR)
			return bad_data(err, error_code(-errno), "cannot read it: %s; give a file",
					strerror(errno));
		reader->at_end = !length;
		raw->size += MAX(length, 0);
		reader->read_offset += MAX(length, 0);
	}
	return 0;
}

/* Appends to the buffer. The next call reports damage, so that no line before it is lost. */
static int inflate_some(struct line_reader *reader, struct error *err)
{
	z_stream *zlib = &reader->zlib;
	int code = fill_raw(reader, 1, err);

	if (code)
		return code;
	if (reader->damaged)
		return bad_data(err, -EBADMSG,
				"the compressed data is damaged; copy or record it again");
	if (!vector_reserve(&reader->inflated_buffer, BUFFER_SIZE))
		return error_no_memory(err);
	zlib->next_in = (Bytef *)reader->raw.at;
	zlib->avail_in = reader->raw.size;
	zlib->next_out = (Bytef *)reader->inflated_buffer.items + reader->inflated_buffer.count;
	zlib->avail_out = BUFFER_SIZE;
	code = inflate(zlib, Z_NO_FLUSH);
	skip(&reader->raw, reader->raw.size - zlib->avail_in);
	reader->inflated_buffer.count += BUFFER_SIZE - zlib->avail_out;
	if (code == Z_MEM_ERROR)
		return error_no_memory(err);
	if (code == Z_BUF_ERROR)
		return bad_data(err, -ENODATA,
				"the compressed data stops short; its writer is still running or "
				"was killed, or the copy is incomplete");
	reader->in_stream = code != Z_STREAM_END;
	reader->after_stream = !reader->in_stream;
	reader->damaged = code != Z_OK && code != Z_STREAM_END;
	return 0;
}

/* A stream that was cut has swallowed the start of the next, so the search begins inside it. */
static void abandon_stream(struct line_reader *reader)
{
	off_t offset = reader->stream_offset + 1;

	reader->raw.size = reader->line.count = 0;
	reader->in_stream = reader->damaged = false;
	reader->at_end = ++reader->faults >= MAX_FAULTS || lseek(reader->fd, offset, SEEK_SET) < 0;
	reader->read_offset = offset;
}

static int inflate_more(struct line_reader *reader, struct error *err)
{
	int result;

	reader->inflated_buffer.count = 0;
	do
		result = inflate_some(reader, err);
	while (!result && reader->skips_damage && reader->in_stream &&
	       reader->inflated_buffer.count < reader->max_length);
	if (!result)
		reader->inflated = (struct bytes){ reader->inflated_buffer.items,
						   reader->inflated_buffer.count };
	if (!reader->skips_damage || (result != -EBADMSG && result != -ENODATA))
		return result;
	abandon_stream(reader);
	return 0;
}

static int skip_to_stream(struct line_reader *reader, struct error *err)
{
	int result = 0;

	while (!result && reader->raw.size && !starts_with(&reader->raw, GZIP_MAGIC "\x08")) {
		reader->faults = MAX(reader->faults, 1);
		skip(&reader->raw, 1);
		result = fill_raw(reader, LONGEST_MAGIC, err);
	}
	return result;
}

static int refuse_other_forms(const struct bytes *raw, struct error *err)
{
	static const struct {
		const char *magic, *form, *fix;
	} forms[] = {
		{ "\x28\xb5\x2f\xfd", "compressed with zstd", "zstdcat" },
		{ "\xfd\x37\x7a\x58", "compressed with xz", "xzcat" },
		{ "BZh", "compressed with bzip2", "bzcat" },
		{ "PK\x03\x04", "a zip archive", "unzip -p" },
		{ "\xff\xfe", "UTF-16, not UTF-8", "iconv -f UTF-16 -t UTF-8" },
		{ "\xfe\xff", "UTF-16, not UTF-8", "iconv -f UTF-16 -t UTF-8" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (starts_with(raw, forms[i].magic))
			return bad_data(err, -EBADMSG, "it is %s; pass it through '%s'",
					forms[i].form, forms[i].fix);
	return 0;
}

/* Another file may start where a line starts, or where a compressed one ends. */
static int look_for_stream(struct line_reader *reader, struct error *err)
{
	int result = fill_raw(reader, LONGEST_MAGIC, err);

	reader->after_stream = false;
	if (!result && reader->skips_damage)
		result = skip_to_stream(reader, err);
	if (result)
		return result;
	if (!starts_with(&reader->raw, GZIP_MAGIC))
		return reader->number == 1 ? refuse_other_forms(&reader->raw, err) : 0;
	inflateReset(&reader->zlib);
	reader->in_stream = true;
	reader->stream_offset = reader->read_offset - (off_t)reader->raw.size;
	return 0;
}

/* The text that comes next, which is empty only at the end. */
static int next_text(struct line_reader *reader, struct bytes **text, struct error *err)
{
	int result = 0;

	*text = &reader->inflated;
	while (!result && !reader->inflated.size) {
		if (!reader->in_stream && (reader->after_stream || !reader->line.count))
			result = look_for_stream(reader, err);
		if (!result && !reader->in_stream) {
			*text = &reader->raw;
			return fill_raw(reader, 1, err);
		}
		if (!result)
			result = inflate_more(reader, err);
	}
	return result;
}

static size_t length_of_line(const struct bytes *text)
{
	const char *end = memchr(text->at, '\n', text->size);
	size_t length = end ? (size_t)(end - text->at) : text->size;

	end = memchr(text->at, '\r', length);
	return end ? (size_t)(end - text->at) : length;
}

/* Moves text to the line. Returns 1 if the line has ended. */
static int take_text(struct line_reader *reader, struct bytes *text, struct error *err)
{
	size_t length = length_of_line(text);
	bool rest_of_crlf = reader->after_cr && *text->at == '\n';

	if (length > reader->max_length - reader->line.count) {
		bool large = reader->max_length >= 1 << 20;

		return bad_data(err, -E2BIG, "it is longer than %zu %s; mend or remove it",
				reader->max_length >> (large ? 20 : 0), large ? "MB" : "bytes");
	}
	if (!vector_reserve(&reader->line, length + 1))
		return error_no_memory(err);
	memcpy(reader->line.items + reader->line.count, text->at, length);
	reader->line.count += length;
	skip(text, length);
	reader->after_cr = text->size && *text->at == '\r';
	if (!text->size)
		return 0;
	skip(text, 1);
	return !rest_of_crlf;
}

int line_reader_next(struct line_reader *reader, struct line *line, struct error *err)
{
	struct bytes *text, taken;
	int result;

	reader->line.count = 0;
	*line = (struct line){ .number = ++reader->number };
	do
		result = next_text(reader, &text, err);
	while (!result && text->size && !(result = take_text(reader, text, err)));
	if (result < 0 || (!result && !reader->line.count))
		return result;

	taken = (struct bytes){ reader->line.items, reader->line.count };
	if (starts_with(&taken, BYTE_ORDER_MARK))
		skip(&taken, strlen(BYTE_ORDER_MARK));
	taken.at[taken.size] = '\0';
	line->text = taken.at;
	line->length = taken.size;
	line->whole = result;
	return 1;
}

int line_reader_new(int fd, size_t max_length, struct line_reader **out, struct error *err)
{
	struct line_reader *reader = calloc(1, sizeof(*reader));

	if (!reader || inflateInit2(&reader->zlib, GZIP_ONLY) != Z_OK) {
		free(reader);
		close(fd);
		return error_no_memory(err);
	}
	reader->fd = fd;
	reader->max_length = max_length;
	reader->raw.at = reader->raw_buffer;
	*out = reader;
	return 0;
}

void line_reader_skip_damage(struct line_reader *reader)
{
	reader->skips_damage = true;
}

bool line_reader_met_damage(const struct line_reader *reader)
{
	return reader->faults;
}

const char *input_name(const char *path)
{
	return strcmp(path, "-") != 0 ? path : "standard input";
}

int line_reader_open(const char *path, size_t max_length, struct line_reader **out,
		     struct error *err)
{
	int fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
					: fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return error_input(err, "cannot open %s: %s; check the path and its permissions",
				   input_name(path), strerror(errno));
	return line_reader_new(fd, max_length, out, err);
}

void line_reader_free(struct line_reader *reader)
{
	if (!reader)
		return;
	inflateEnd(&reader->zlib);
	close(reader->fd);
	free(reader->inflated_buffer.items);
	free(reader->line.items);
	free(reader);
}
