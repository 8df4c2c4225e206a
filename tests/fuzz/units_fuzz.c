/* Any text is a time, size, count or date within its range, or an error with a text. */
#include <stdlib.h>
#include <string.h>

#include "base/timestamp.h"
#include "base/units.h"

static void check(int code, const uint64_t *value, uint64_t min, uint64_t max, struct error *err)
{
	if (code ? !err->text[0] : *value < min || *value > max)
		abort();
	err->text[0] = '\0';
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = strndup((const char *)bytes, size);
	struct error err = { 0 };
	uint64_t value = 0;

	check(parse_duration(text, NS_PER_S, &value, &err), &value, 1, DURATION_MAX_NS, &err);
	check(parse_size(text, 2, INT64_MAX, &value, &err), &value, 2, INT64_MAX, &err);
	check(parse_count(text, 2, UINT32_MAX, &value, &err), &value, 2, UINT32_MAX, &err);
	check(parse_utc_timestamp(text, &value, &err), &value, 0, INT64_MAX, &err);
	free(text);
	return 0;
}
