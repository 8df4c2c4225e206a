#include "client/preload/shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

struct attribute_bit shim_find_bit(const void *without, const void *with, size_t size)
{
	const unsigned char *a = without;
	const unsigned char *b = with;

	for (size_t i = 0; i < size; i++)
		if (b[i] & ~a[i])
			return (struct attribute_bit){ .offset = i, .mask = b[i] & ~a[i] };
	return (struct attribute_bit){ 0 };
}

void *shim_next(const char *name, const char *version)
{
	int saved_errno = errno;
	void *function = dlvsym(RTLD_NEXT, name, version);

	if (!function)
		abort();
	errno = saved_errno;
	return function;
}

__attribute__((constructor)) static void join_group(void)
{
	wakelat_join(NULL);
}
