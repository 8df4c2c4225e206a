/* Finds where a piece of JSON text ends without parsing it, for the readers of large files. */
#pragma once

#include <stddef.h>

/* What follows the string that starts at `at`. NULL if none does, or it is not closed. */
static inline const char *json_skip_string(const char *at, const char *end)
{
	if (!at || at == end || *at != '"')
		return NULL;
	for (at++; at < end; at++) {
		if (*at == '"')
			return at + 1;
		if (*at == '\\' && ++at == end)
			break;
	}
	return NULL;
}

/* What follows the bracket that closes the one at `at`, or NULL. */
static inline const char *json_skip_brackets(const char *at, const char *end)
{
	size_t depth = 0;

	while (at && at < end) {
		char byte = *at;

		at = byte == '"' ? json_skip_string(at, end) : at + 1;
		depth += byte == '{' || byte == '[';
		if ((byte == '}' || byte == ']') && !--depth)
			return at;
	}
	return NULL;
}
