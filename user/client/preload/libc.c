#include "client/preload/libc.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>

#include "client/raw_syscall.h"

/* musl lacks these: see musl.c. */
#pragma weak dlvsym
#pragma weak gnu_get_libc_version

#define MAX_ERRNO 4095

static long early_syscall(long number, ...)
{
	long args[SYSCALL_ARGS];
	va_list list;
	long result;

	va_start(list, number);
	read_syscall_args(list, args);
	va_end(list);
	result = raw_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
	if (result >= 0 || result < -MAX_ERRNO)
		return result;
	errno = (int)-result;
	return -1;
}

struct libc shim_libc;
long (*shim_libc_syscall)(long number, ...) = early_syscall;

bool shim_libc_is_glibc(void)
{
	return dlvsym && gnu_get_libc_version;
}

dlsym_function *shim_libc_dlsym(void)
{
	static dlsym_function *_Atomic found;

	if (!dlvsym)
		return dlsym;
	if (!found) {
		dlsym_function *glibcs = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");

		/* A later preload may have its own, which has no version. */
		found = (dlsym_function *)glibcs(RTLD_NEXT, "dlsym");
	}
	return found;
}

/* By name alone: dlvsym() would skip the wrappers of a sanitizer, or of another preload. */
static void *next(const char *name)
{
	void *function = shim_libc_dlsym()(RTLD_NEXT, name);

	/* The program must not find our message. */
	if (!function)
		dlerror();
	return function;
}

/*
 * dlsym() gives glibc's default version, or before 2.36 its oldest. Anything else is the wrapper of
 * another library, which takes the calls of every version.
 */
static void *next_cond(const char *name, const char *version)
{
	void *function = next(name);

	if (dlvsym && (function == dlvsym(RTLD_NEXT, name, FIRST_VERSION) ||
		       function == dlvsym(RTLD_NEXT, name, COND_VERSION)))
		return dlvsym(RTLD_NEXT, name, version);
	return function;
}

static struct cond_calls find_cond_calls(const char *version)
{
	return (struct cond_calls){
		.wait = next_cond("pthread_cond_wait", version),
		.timedwait = next_cond("pthread_cond_timedwait", version),
		.signal = next_cond("pthread_cond_signal", version),
		.broadcast = next_cond("pthread_cond_broadcast", version),
	};
}

/* Threads that race here store the same values. */
void shim_find_libc(void)
{
	int saved_errno = errno;

	shim_libc.cond = find_cond_calls(COND_VERSION);
	shim_libc.old_cond = find_cond_calls(FIRST_VERSION);
	shim_libc.cond_clockwait = next("pthread_cond_clockwait");
	shim_libc.sem_wait = next("sem_wait");
	shim_libc.sem_timedwait = next("sem_timedwait");
	shim_libc.sem_clockwait = next("sem_clockwait");
	shim_libc.poll = next("poll");
	shim_libc.ppoll = next("ppoll");
	shim_libc.epoll_wait = next("epoll_wait");
	shim_libc.epoll_pwait = next("epoll_pwait");
	shim_libc.epoll_pwait2 = next("epoll_pwait2");
	shim_libc.prctl = next("prctl");
	shim_libc.dlopen = next("dlopen");
	shim_libc.dlmopen = next("dlmopen");
	shim_libc_syscall = next("syscall");
	shim_libc.found = true;
	errno = saved_errno;
}
