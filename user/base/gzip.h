/* Writes gzip members. A file of several is one whole gzip file. */
#pragma once

#include <stddef.h>

/* `level` is zlib's. Returns the member, for free(), and its size in `*size`. NULL without memory.
 */
char *gzip_member(const char *bytes, size_t *size, int level);
