/* Any bytes, as a file and as the text in one, give only lines that are safe to pick apart. */
#include <stdlib.h>
#include <zlib.h>

#include "history/reader.h"

static void check_inside(struct field part, struct field whole)
{
	if (part.at && (part.at < whole.at || part.at + part.length > whole.at + whole.length))
		abort();
}

static void pick_apart(struct field object)
{
	struct field list = field_member(object, "findings"), element = { 0 };
	char text[16];

	check_inside(list, object);
	while (field_next(list, &element)) {
		check_inside(element, list);
		field_number(field_member(element, "ns"));
		if (strlen(field_text(field_member(element, "text"), text, sizeof(text))) >=
		    sizeof(text))
			abort();
	}
}

static int check_line(const struct history_line *line, void *context)
{
	(void)context;
	if (line->span.start_ns > line->span.end_ns || line->type >= HISTORY_TYPES)
		abort();
	for (size_t i = 0; i < line->text.length; i++)
		if ((unsigned char)line->text.at[i] < ' ')
			abort();
	pick_apart(line->text);
	return 0;
}

static void check_problem(const char *path, const char *problem, void *context)
{
	(void)context;
	if (!*path || !*problem)
		abort();
}

static void read_file(const uint8_t *bytes, size_t size)
{
	const struct history_visitor visitor = { check_line, check_problem, NULL };
	struct error err;

	if (history_read_bytes("fuzz", bytes, size, ALL_TIME, &visitor, &err))
		abort();
}

static void read_as_text(const uint8_t *bytes, size_t size)
{
	z_stream stream = { .next_in = (Bytef *)bytes, .avail_in = size };
	uint8_t *member;

	deflateInit2(&stream, Z_NO_COMPRESSION, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY);
	stream.avail_out = deflateBound(&stream, size);
	stream.next_out = member = malloc(stream.avail_out);
	deflate(&stream, Z_FINISH);
	read_file(member, stream.total_out);
	deflateEnd(&stream);
	free(member);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = strndup((const char *)bytes, size);
	struct error err;
	uint64_t ns;

	if (size && bytes[0] == 0x1f)
		read_file(bytes, size);
	else
		read_as_text(bytes, size);
	pick_apart((struct field){ (const char *)bytes, size });
	parse_moment(text, UINT64_C(1800000000) * 1000000000, &ns, &err);
	free(text);
	return 0;
}
