/* The functions that the shim wraps, as the program would have found them without it. */
#pragma once

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/epoll.h>

#include "client/link.h"

#if defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#define COND_VERSION "GLIBC_2.3.2"
#define HAS_OLD_COND 1
#elif defined(__aarch64__)
#define FIRST_VERSION "GLIBC_2.17"
#define COND_VERSION "GLIBC_2.17"
#else
#error "the shim needs to know this architecture's symbol versions"
#endif

/* One version of the C library's functions. The two must never meet on one variable. */
struct cond_calls {
	int (*wait)(pthread_cond_t *cond, pthread_mutex_t *mutex);
	int (*timedwait)(pthread_cond_t *cond, pthread_mutex_t *mutex,
			 const struct timespec *deadline);
	int (*signal)(pthread_cond_t *cond);
	int (*broadcast)(pthread_cond_t *cond);
};

struct libc {
	_Atomic bool found;

	struct cond_calls cond;
	struct cond_calls old_cond; /* the variable is a pointer, and has no attributes */
	int (*sem_wait)(sem_t *sem);
	int (*sem_timedwait)(sem_t *sem, const struct timespec *deadline);
	int (*poll)(struct pollfd *fds, nfds_t count, int timeout_ms);
	int (*ppoll)(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		     const sigset_t *mask);
	int (*epoll_wait)(int epoll, struct epoll_event *events, int count, int timeout_ms);
	int (*epoll_pwait)(int epoll, struct epoll_event *events, int count, int timeout_ms,
			   const sigset_t *mask);
	int (*prctl)(int option, ...);
	void *(*dlopen)(const char *file, int mode);

	/* NULL where the C library lacks them: musl, and for the last, glibc 2.34. */
	void *(*dlmopen)(long namespace, const char *file, int mode);
	int (*cond_clockwait)(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
			      const struct timespec *deadline);
	int (*sem_clockwait)(sem_t *sem, clockid_t clock, const struct timespec *deadline);
	int (*epoll_pwait2)(int epoll, struct epoll_event *events, int count,
			    const struct timespec *timeout, const sigset_t *mask);
};

extern INTERNAL struct libc shim_libc;

/* Usable at any time: an allocator may call syscall() before dlsym() can be. */
extern INTERNAL long (*shim_libc_syscall)(long number, ...);

#define SYSCALL_ARGS 6

/*
 * Reads all six, however many were passed, as the C library does. They cannot be plain parameters:
 * x86-64 has the last on the caller's stack, and a compiler may write over a parameter.
 */
static inline void read_syscall_args(va_list list, long args[SYSCALL_ARGS])
{
	for (int i = 0; i < SYSCALL_ARGS; i++)
		args[i] = va_arg(list, long);
}

INTERNAL void shim_find_libc(void);
INTERNAL bool shim_libc_is_glibc(void);

/* Another library's constructor may wait before ours has run. */
static inline const struct libc *libc(void)
{
	if (!atomic_load_explicit(&shim_libc.found, memory_order_acquire))
		shim_find_libc();
	return &shim_libc;
}

/*
 * What glibc itself uses for cancellation handlers in its waits. Unlike pthread_cleanup_push(), it
 * stays sound if a signal handler leaves the wait by longjmp(), and musl has the same names.
 */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*handler)(void *),
			   void *arg);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

typedef void *dlsym_function(void *handle, const char *name);

/* The one behind the shim's own. It can be called at any time. */
dlsym_function *shim_libc_dlsym(void);
