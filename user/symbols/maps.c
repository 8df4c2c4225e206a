#include "symbols/maps.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#define DELETED " (deleted)"

/* Reads a number and the one byte that must follow it; the line's end will do for a space. */
static bool take_number(char **text, int base, char separator, uint64_t *value)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	*value = strtoull(*text, text, base);
	if (!**text)
		return separator == ' ';
	return *(*text)++ == separator;
}

void maps_trim_deleted(char *path)
{
	size_t length = strlen(path);

	if (length > strlen(DELETED) && !strcmp(path + length - strlen(DELETED), DELETED))
		path[length - strlen(DELETED)] = '\0';
}

/* "7f1c2a028000-7f1c2a17d000 r-xp 00026000 fe:00 1573                 /usr/lib/libc.so.6\n" */
bool maps_parse_line(char *line, struct code_region *out)
{
	uint64_t major;
	uint64_t minor;

	line[strcspn(line, "\n")] = '\0';
	if (!take_number(&line, 16, '-', &out->start) || !take_number(&line, 16, ' ', &out->end))
		return false;
	if (strnlen(line, 5) < 5 || line[2] != 'x' || out->end <= out->start)
		return false;
	line += 5;
	if (!take_number(&line, 16, ' ', &out->offset) || !take_number(&line, 16, ':', &major) ||
	    !take_number(&line, 16, ' ', &minor) || !take_number(&line, 10, ' ', &out->inode))
		return false;
	line += strspn(line, " ");
	maps_trim_deleted(line);
	out->device = makedev(major, minor);
	out->generation = 0;
	out->path = line;
	return true;
}
