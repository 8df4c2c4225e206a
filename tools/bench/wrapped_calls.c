/*
 * wrapped_calls: run under the shim. For each kind of call that it wraps, prints the nanoseconds
 * that one takes in the C library itself, and through the shim. No call has to wait, as on a
 * loaded server. Each figure is the least of many interleaved rounds.
 */
#include <dlfcn.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "programs/waits.h"

#define ROUNDS 100
#define CALLS 1300

static int ready_fd;
static int epoll;

static void call_epoll_wait(void *function)
{
	((__typeof__(&epoll_wait))function)(epoll, &(struct epoll_event){ 0 }, 1, 100);
}

static void call_poll(void *function)
{
	((__typeof__(&poll))function)(&(struct pollfd){ .fd = ready_fd, .events = POLLIN }, 1, 100);
}

static void call_futex(void *function)
{
	((__typeof__(&syscall))function)(SYS_futex, &(int){ 0 }, FUTEX_WAIT_PRIVATE, 1, NULL);
}

static void call_getppid(void *function)
{
	((__typeof__(&syscall))function)(SYS_getppid);
}

static void call_signal(void *function)
{
	static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;

	((__typeof__(&pthread_cond_signal))function)(&cond);
}

static void call_sem_wait(void *function)
{
	static sem_t sem;

	sem_post(&sem);
	((__typeof__(&sem_wait))function)(&sem);
}

static const struct call {
	const char *label;
	const char *symbol;
	void (*make)(void *function);
} calls[] = {
	{ "epoll_wait", "epoll_wait", call_epoll_wait },
	{ "poll", "poll", call_poll },
	{ "syscall(futex)", "syscall", call_futex },
	{ "syscall(getppid)", "syscall", call_getppid },
	{ "pthread_cond_signal", "pthread_cond_signal", call_signal },
	{ "sem_post+sem_wait", "sem_wait", call_sem_wait },
};

static void compare(const struct call *call, void *libc)
{
	void *functions[2] = { dlsym(libc, call->symbol), dlsym(RTLD_DEFAULT, call->symbol) };
	uint64_t least_ns[2] = { UINT64_MAX, UINT64_MAX };

	EXPECT(functions[0] && functions[0] != functions[1]);
	for (int round = 0; round < 2 * ROUNDS; round++) {
		uint64_t start_ns = monotonic_ns();
		uint64_t took_ns;

		for (int i = 0; i < CALLS; i++)
			call->make(functions[round % 2]);
		took_ns = monotonic_ns() - start_ns;
		least_ns[round % 2] = MIN(least_ns[round % 2], took_ns);
	}
	printf("%-20s %8.1f %8.1f %8.2f\n", call->label, (double)least_ns[0] / CALLS,
	       (double)least_ns[1] / CALLS, (double)least_ns[1] / (double)least_ns[0]);
}

int main(void)
{
	void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);

	limit_lifetime();
	ready_fd = eventfd(1, 0);
	epoll = epoll_create1(0);
	EXPECT(libc && !epoll_ctl(epoll, EPOLL_CTL_ADD, ready_fd,
				  &(struct epoll_event){ .events = EPOLLIN }));
	await_shim();
	printf("%-20s %8s %8s %8s\n", "call", "libc/ns", "shim/ns", "ratio");
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		compare(&calls[i], libc);
	return 0;
}
