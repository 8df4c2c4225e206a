/*
 * LD_PRELOAD is inherited, so the shim also lands in programs built with musl, whose dynamic linker
 * refuses to start a program if one symbol is missing. Whatever only glibc has must therefore be
 * weak. These private stand-ins are for the references that the toolchain makes on our behalf.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "client/preload/libc.h"

extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			     void *library) __attribute__((weak));
extern int glibc_vsnprintf(char *text, size_t size, int level, size_t room, const char *format,
			   va_list list) __asm__("__vsnprintf_chk") __attribute__((weak));

/* glibc's own is linked into its caller, and needs __register_atfork(). We are never unloaded. */
INTERNAL int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
	return __register_atfork ? __register_atfork(prepare, parent, child, NULL) : ENOSYS;
}

/* On arm64, libgcc asks this which atomic instructions there are. */
INTERNAL unsigned long __getauxval(unsigned long type)
{
	return getauxval(type);
}

/* _FORTIFY_SOURCE brings these two. Under musl the shim stays out, and calls neither. */
INTERNAL int shim_snprintf(char *text, size_t size, int level, size_t room, const char *format,
			   ...) __asm__("__snprintf_chk");
INTERNAL void *shim_memcpy(void *to, const void *from, size_t size,
			   size_t room) __asm__("__memcpy_chk");

int shim_snprintf(char *text, size_t size, int level, size_t room, const char *format, ...)
{
	va_list list;
	int length;

	va_start(list, format);
	length = glibc_vsnprintf(text, size, level, room, format, list);
	va_end(list);
	return length;
}

void *shim_memcpy(void *to, const void *from, size_t size, size_t room)
{
	if (size > room)
		abort();
	return memcpy(to, from, size);
}
