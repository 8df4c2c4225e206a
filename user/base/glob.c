#include "base/glob.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static unsigned char read_byte(const char **cursor)
{
	const unsigned char *at = (const unsigned char *)*cursor;

	if (at[0] == '\\' && at[1] == 'x' && isxdigit(at[2]) && isxdigit(at[3])) {
		*cursor += 4;
		return strtoul((char[]){ (char)at[2], (char)at[3], '\0' }, NULL, 16);
	}
	if (at[0] == '\\' && at[1])
		at++;
	*cursor = (const char *)at + 1;
	return *at;
}

/* Reads what follows a '['. Returns false if no ']' closes it. */
static bool read_class(const char **cursor, bool allowed[256])
{
	bool negated = **cursor == '!' || **cursor == '^';
	const char *at = *cursor + negated;

	memset(allowed, negated, 256);
	do {
		unsigned int low, high;

		if (!*at)
			return false;
		low = high = read_byte(&at);
		if (at[0] == '-' && at[1] && at[1] != ']') {
			at++;
			high = read_byte(&at);
		}
		for (; low <= high; low++)
			allowed[low] = !negated;
	} while (*at != ']');
	*cursor = at + 1;
	return true;
}

int name_glob_compile(const char *pattern, struct name_glob *glob, struct error *err)
{
	const char *at = pattern;

	*glob = (struct name_glob){ .accepts = 1 };
	while (*at) {
		bool allowed[256] = { false };

		if (*at == '*') {
			glob->stars |= glob->accepts;
			at++;
			continue;
		}
		if (glob->accepts == 1 << (COMM_SIZE - 1))
			return error_input(err,
					   "'%s' can match nothing, as the kernel cuts names at %d "
					   "bytes; shorten it",
					   pattern, COMM_SIZE - 1);
		if (*at == '?') {
			memset(allowed, true, sizeof(allowed));
			at++;
		} else if (*at == '[') {
			at++;
			if (!read_class(&at, allowed))
				return error_input(err,
						   "'%s' has a '[' with no ']'; write \\[ for the "
						   "character itself",
						   pattern);
		} else {
			allowed[read_byte(&at)] = true;
		}
		for (int byte = 0; byte < 256; byte++)
			glob->advances[byte] |= allowed[byte] ? glob->accepts : 0;
		glob->accepts <<= 1;
	}
	return 0;
}
