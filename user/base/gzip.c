#include "base/gzip.h"

#include <stdlib.h>
#include <zlib.h>

enum {
	GZIP_WINDOW = 16 + MAX_WBITS,
	DEFAULT_MEMORY_LEVEL = 8,
};

char *gzip_compress(const char *bytes, size_t *size, int level)
{
	z_stream stream = { .next_in = (Bytef *)bytes, .avail_in = *size };
	Bytef *packed;

	if (deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW, DEFAULT_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return NULL;
	stream.avail_out = deflateBound(&stream, *size);
	stream.next_out = packed = malloc(stream.avail_out);
	/* With that much room it ends in one call. */
	if (packed)
		deflate(&stream, Z_FINISH);
	*size = stream.total_out;
	deflateEnd(&stream);
	return (char *)packed;
}
