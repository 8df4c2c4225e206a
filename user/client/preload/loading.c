/*
 * Code that is loaded in some ways calls the C library past the shim. Its signals would miss a
 * thread that spins on a condition variable, so from then on no thread of the process does.
 */
#include <dlfcn.h>
#include <string.h>

#include "client/preload/shim.h"
#include "client/preload/spinners.h"

/*
 * The C library takes the search path and the namespace from whom it returns to. That must be the
 * program, so these wrappers end in a jump, however they are compiled.
 */
#if __has_attribute(musttail)
#define WITH_TAIL_CALL
#define TAIL_CALL __attribute__((musttail))
#else
#define WITH_TAIL_CALL __attribute__((optimize("O2")))
#define TAIL_CALL
#endif

void *shim_dlopen(const char *file, int mode) EXPORTED_AS("dlopen");
void *shim_dlmopen(Lmid_t namespace, const char *file, int mode) EXPORTED_AS("dlmopen");

void *shim_dlsym(void *handle, const char *name) EXPORTED;
void *shim_old_dlsym(void *handle, const char *name) EXPORTED;

/* Neither is a default version, so musl, where the real one could not be found, passes them by. */
EXPORT_AS(shim_dlsym, "dlsym@GLIBC_2.34");
EXPORT_AS(shim_old_dlsym, "dlsym@" FIRST_VERSION);

/* A handle of the C library gives its own functions to dlsym(). */
static bool is_c_library(const char *file)
{
	const char *slash = file ? strrchr(file, '/') : NULL;
	const char *name = slash ? slash + 1 : file;

	return name && (!strncmp(name, "libc.so", strlen("libc.so")) ||
			!strncmp(name, "libpthread.so", strlen("libpthread.so")));
}

static __attribute__((noinline)) const struct libc *before_load(const char *file, bool binds_apart)
{
	if (binds_apart || is_c_library(file))
		shim_spinners_retire();
	return libc();
}

WITH_TAIL_CALL void *shim_dlopen(const char *file, int mode)
{
	TAIL_CALL return before_load(file, mode & RTLD_DEEPBIND)->dlopen(file, mode);
}

WITH_TAIL_CALL void *shim_dlmopen(Lmid_t namespace, const char *file, int mode)
{
	const struct libc *next =
		before_load(file, namespace != LM_ID_BASE || mode & RTLD_DEEPBIND);

	if (!next->dlmopen)
		return NULL;
	TAIL_CALL return next->dlmopen(namespace, file, mode);
}

/* A sanitizer has its own strcmp(), which it has yet to look up. */
static bool is_same(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return *a == *b;
}

/* A sanitizer calls dlsym() before anything is set up, so this needs nothing else of the shim. */
static __attribute__((noinline)) dlsym_function *before_lookup(const void *handle, const char *name)
{
	/* The handle of any library leads to the C library too, as that depends on it. */
	if (handle != RTLD_DEFAULT &&
	    (is_same(name, "pthread_cond_signal") || is_same(name, "pthread_cond_broadcast")))
		shim_spinners_retire();
	return shim_libc_dlsym();
}

WITH_TAIL_CALL void *shim_dlsym(void *handle, const char *name)
{
	TAIL_CALL return before_lookup(handle, name)(handle, name);
}

WITH_TAIL_CALL void *shim_old_dlsym(void *handle, const char *name)
{
	TAIL_CALL return before_lookup(handle, name)(handle, name);
}
