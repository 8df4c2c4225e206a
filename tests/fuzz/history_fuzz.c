/* Any bytes, as a file and as the text in one, give an answer without a control character. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "history/digest_print.h"

static int add_line(const struct past_line *line, void *digest)
{
	if (line->span.start_ns > line->span.end_ns || line->json.type >= LINE_OTHER)
		abort();
	return digest_add(digest, line);
}

static void check_answer(struct digest *digest)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	digest_finish(digest);
	if (digest_print(out, digest, "/nonexistent") || fclose(out))
		abort();
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)text[i] < ' ' && text[i] != '\n')
			abort();
	free(text);
}

static void check_problem(const char *path, const char *problem, void *context)
{
	(void)context;
	if (!*path || !*problem)
		abort();
}

static void read_file(const uint8_t *bytes, size_t size)
{
	static const struct selection whom = { .target = "postgres" };
	struct digest digest;
	const struct history_visitor visitor = { add_line, check_problem, &digest };
	int fd = memfd_create("fuzz", 0);
	struct matcher matcher;
	struct error err;

	matcher_init(&matcher, &whom, &err);
	digest_init(&digest, (struct time_span){ 1, INT64_MAX }, size % 2 ? &matcher : NULL);
	if (pwrite(fd, bytes, size, 0) != (ssize_t)size ||
	    history_read_file("fuzz.gz", fd, ALL_TIME, &visitor, &err))
		abort();
	check_answer(&digest);
	digest_release(&digest);
}

static void read_as_text(const uint8_t *bytes, size_t size)
{
	z_stream stream = { .next_in = (Bytef *)bytes, .avail_in = size };
	uint8_t *packed;

	deflateInit2(&stream, Z_NO_COMPRESSION, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY);
	stream.avail_out = deflateBound(&stream, size);
	stream.next_out = packed = malloc(stream.avail_out);
	deflate(&stream, Z_FINISH);
	read_file(packed, stream.total_out);
	deflateEnd(&stream);
	free(packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = strndup((const char *)bytes, size);
	struct error err;
	struct time_span span;

	if (size && bytes[0] == 0x1f)
		read_file(bytes, size);
	else
		read_as_text(bytes, size);
	parse_span(text, text + strlen(text) / 2, UINT64_C(1800000000) * 1000000000, &span, &err);
	free(text);
	return 0;
}
