/* Compresses a buffer. Several results, one after another, are one whole gzip file. */
#pragma once

#include <stddef.h>

/* `level` is zlib's. Returns the bytes, for free(), and sets `*size`. NULL without memory. */
char *gzip_compress(const char *bytes, size_t *size, int level);
