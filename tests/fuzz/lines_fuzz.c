/* Any bytes give lines within the limit, and then the end or an error with a text. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/lines.h"

#define MAX_LENGTH 200

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int fd = memfd_create("fuzz", 0), result;
	struct line_reader *reader;
	struct error err = { 0 };
	uint64_t number = 0;
	struct line line;

	if (pwrite(fd, bytes, size, 0) != (ssize_t)size ||
	    line_reader_new(fd, MAX_LENGTH, &reader, &err))
		abort();
	while ((result = line_reader_next(reader, &line, &err)) > 0)
		if (line.length > MAX_LENGTH || line.text[line.length] || line.number != ++number ||
		    memchr(line.text, '\n', line.length) || memchr(line.text, '\r', line.length))
			abort();
	if (result && !err.text[0])
		abort();
	line_reader_free(reader);
	return 0;
}
