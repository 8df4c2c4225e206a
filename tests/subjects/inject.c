/*
 * Preloaded, it counts the process's calls of the kind $INJECT_INTO, and at number $INJECT_AT makes
 * the call fail, or with $INJECT_KILL kills the process. It then says "injected" on descriptor 9.
 * The kinds are "bpf" (with perf_event_open), "mmap", and allocations by "libraries" or our "own".
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static long (*real_syscall)(long number, ...);
static const char *target = "";
static _Atomic long countdown;
static pid_t process;
static void *program;

static void *file_of(void *address)
{
	struct dl_find_object found;

	return _dl_find_object(address, &found) ? NULL : found.dlfo_map_start;
}

__attribute__((constructor)) static void set_up(void)
{
	const char *at = getenv("INJECT_AT"), *into = getenv("INJECT_INTO");

	real_syscall = dlsym(RTLD_NEXT, "syscall");
	countdown = at ? strtol(at, NULL, 10) : 0;
	process = getpid();
	program = file_of((void *)getauxval(AT_PHDR));
	target = into ? into : "";
}

static bool fails(const char *call)
{
	if (strcmp(call, target) || getpid() != process || --countdown)
		return false;
	if (write(9, "injected\n", 9) < 0)
		abort();
	if (getenv("INJECT_KILL"))
		raise(SIGKILL);
	errno = ENOMEM;
	return true;
}

#define ALLOCATION_FAILS()                                                                         \
	fails(file_of(__builtin_return_address(0)) == program ? "own" : "libraries")

/* glibc names the parameters of these in its own reserved way. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

long syscall(long number, ...)
{
	long args[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);
	if (!real_syscall)
		real_syscall = dlsym(RTLD_NEXT, "syscall");
	if ((number == SYS_bpf || number == SYS_perf_event_open) && fails("bpf"))
		return -1;
	return real_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return fails("mmap")
		       ? MAP_FAILED
		       : (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
	__attribute__((alias("mmap")));

void *malloc(size_t size)
{
	return ALLOCATION_FAILS() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return ALLOCATION_FAILS() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	return ALLOCATION_FAILS() ? NULL : __libc_realloc(block, size);
}

void *reallocarray(void *block, size_t count, size_t size)
{
	return ALLOCATION_FAILS() ? NULL : __libc_realloc(block, count * size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATION_FAILS() ? NULL : __libc_memalign(alignment, size);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
