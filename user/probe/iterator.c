#include "probe/iterator.h"

#include <errno.h>
#include <unistd.h>

#include "base/array.h"

enum {
	READ_SIZE = 65536
};

int iterator_read(int fd, iterator_output *output)
{
	for (output->count = 0;;) {
		ssize_t size;

		if (!vector_reserve(output, READ_SIZE))
			return -ENOMEM;
		size = read(fd, output->items + output->count, READ_SIZE);
		if (!size)
			return 0;
		/* EAGAIN: it has passed a million threads, and goes on at the next call. */
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		output->count += MAX(size, 0);
	}
}
