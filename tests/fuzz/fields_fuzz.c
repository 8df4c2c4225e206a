/* On any bytes the scanner stays inside them. In a checked object, every walk reaches the end. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "lines/reader.h"

static void check_string(struct field value)
{
	size_t size = value.length + 1;
	char *exact = malloc(size), *roomy = malloc(4 * size), cut[5];

	assert(!strcmp(field_text(value, exact, size), field_text(value, roomy, 4 * size)));
	assert(!strcmp(field_bytes(value, exact, size), field_bytes(value, roomy, 4 * size)));
	field_bytes(value, cut, sizeof(cut));
	assert(!strncmp(cut, exact, strlen(cut)));
	free(roomy);
	free(exact);
}

static void walk(struct field value, bool is_checked, int depth)
{
	enum field_type type = field_type(value);
	struct field key, part = { 0 };
	uint64_t number;

	check_string(value);
	if (field_is_whole(value, &number) && value.length < 20)
		assert(field_real(value) == (double)number);
	if (depth > 40 || (type != FIELD_ARRAY && type != FIELD_OBJECT))
		return;
	while (type == FIELD_ARRAY ? field_next(value, &part)
				   : field_next_pair(value, &key, &part)) {
		assert(part.at > value.at && part.at + part.length <= value.at + value.length);
		walk(part, is_checked, depth + 1);
	}
	if (is_checked) {
		const char *rest = part.at ? part.at + part.length : value.at + 1;

		assert(rest[strspn(rest, ", \t\r\n")] == (type == FIELD_ARRAY ? ']' : '}'));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct field text = { (const char *)bytes, size };
	char *copy = calloc(1, size + 1);
	struct error err = { 0 };
	struct json_line line;

	walk(text, false, 0);
	assert(!line_parse(text, &line, &err) || *err.text);
	if (!field_check(text, &err))
		walk((struct field){ memcpy(copy, bytes, size), size }, true, 0);
	free(copy);
	return 0;
}
