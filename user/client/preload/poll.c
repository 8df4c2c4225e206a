/*
 * poll, ppoll and the three epoll waits. A spin repeats the program's call with a timeout of zero.
 *
 * An event loop relies on EINTR to look at the flag that its handler set. A handler that ran
 * between two polls of a spin would go unnoticed, so the spin blocks signals. If it is lost, the
 * wait continues in the variant of the call that takes a mask, which unblocks them atomically.
 */
#include <stdlib.h>

#include "client/preload/shim.h"

#define NS_PER_MILLISECOND 1000000

enum poll_function {
	POLL,
	PPOLL,
	EPOLL_WAIT,
	EPOLL_PWAIT,
	EPOLL_PWAIT2
};

struct poll_wait {
	enum poll_function function;
	int epoll;
	void *array;
	nfds_t count;
	const struct timespec *timeout;
	const sigset_t *mask; /* the program's argument */

	sigset_t *thread_mask; /* from before the spin */
	int result;
};

static const struct timespec zero;

/* Whether this thread's last call that was looked into found an event without waiting. */
static THREAD_LOCAL bool was_ready;

/* Rounds up, as a timeout must never end early. */
static int in_ms(const struct timespec *timeout)
{
	if (!timeout)
		return -1;
	return (int)(timeout->tv_sec * 1000 +
		     (timeout->tv_nsec + NS_PER_MILLISECOND - 1) / NS_PER_MILLISECOND);
}

static ALWAYS_INLINE int call_libc(const struct poll_wait *self, const struct timespec *timeout,
				   const sigset_t *mask)
{
	int count = (int)self->count;

	if (self->function == POLL && !mask)
		return shim_libc.poll(self->array, self->count, in_ms(timeout));
	if (self->function == POLL || self->function == PPOLL)
		return shim_libc.ppoll(self->array, self->count, timeout, mask);
	if (self->function == EPOLL_PWAIT2)
		return shim_libc.epoll_pwait2(self->epoll, self->array, count, timeout, mask);
	if (self->function == EPOLL_WAIT && !mask)
		return shim_libc.epoll_wait(self->epoll, self->array, count, in_ms(timeout));
	return shim_libc.epoll_pwait(self->epoll, self->array, count, in_ms(timeout), mask);
}

/*
 * Delivers what is pending under `mask`, and fails with EINTR if a handler ran. epoll cannot do
 * this: with a timeout of zero it looks at no signal, and with another it also fails for an ignored
 * one, which the kernel queues while it is blocked.
 */
static int take_signals(const sigset_t *mask)
{
	return shim_libc.ppoll(NULL, 0, &zero, mask);
}

/* A signal that only the call's mask lets in would starve if every spin was won. */
static bool ready(void *arg)
{
	struct poll_wait *self = arg;

	self->result = call_libc(self, &zero, NULL);
	if (!self->result && self->mask)
		self->result = take_signals(self->mask);
	return self->result;
}

/* A fault with its signal blocked kills the process, so those signals stay as they are. */
static void block_signals(sigset_t *before)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
	sigset_t signals;

	sigfillset(&signals);
	for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++)
		sigdelset(&signals, faults[i]);
	pthread_sigmask(SIG_BLOCK, &signals, before);
}

/* Also runs on cancellation. Handlers run inside it, and errno is the call's, not theirs. */
static void restore_signals(void *before)
{
	int saved_errno = errno;

	pthread_sigmask(SIG_SETMASK, before, NULL);
	errno = saved_errno;
}

static void park_after_spin(struct poll_wait *self, const struct wait *wait)
{
	const sigset_t *mask = self->mask ? self->mask : self->thread_mask;
	struct timespec left;

	self->result = self->function >= EPOLL_WAIT ? take_signals(mask) : 0;
	if (!self->result) {
		if (self->timeout)
			left = shim_time_left(wait, *self->timeout);
		self->result = call_libc(self, self->timeout ? &left : NULL, mask);
	}
	wait_woken(wait, self->result > 0);
}

static int spin_then_park(struct poll_wait *self, struct wait *wait)
{
	struct _pthread_cleanup_buffer cleanup;
	sigset_t thread_mask;

	wait->slow_polls = true;
	shim_limit_budget(wait, self->timeout);
	block_signals(&thread_mask);
	self->thread_mask = &thread_mask;
	_pthread_cleanup_push(&cleanup, restore_signals, &thread_mask);
	if (!wakelat_wait_spin_on(wait, ready, self))
		park_after_spin(self, wait);
	_pthread_cleanup_pop(&cleanup, 1);
	return self->result;
}

/*
 * A call that finds an event at once is no wait, and under load most are such. To know that takes a
 * poll of its own, which a thread that parks pays only for the waits that it times. Those between
 * count as the last of them did.
 */
static ALWAYS_INLINE int poll_wait(struct poll_wait *self)
{
	struct wait wait;
	int result;

	wait_begin(&wait, WAKELAT_AUTO);
	if (wait.budget_ns || wait.timed) {
		result = call_libc(self, &zero, self->mask);
		was_ready = result;
		if (result)
			return result;
	}
	if (wait.budget_ns)
		return spin_then_park(self, &wait);
	wait_parking(&wait);
	result = call_libc(self, self->timeout, self->mask);
	if (result <= 0 || !was_ready)
		wait_woken(&wait, result > 0);
	return result;
}

static ALWAYS_INLINE int poll_wait_ms(struct poll_wait self, int timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * NS_PER_MILLISECOND };

	self.timeout = timeout_ms < 0 ? NULL : &timeout;
	return poll_wait(&self);
}

int shim_poll(struct pollfd *fds, nfds_t count, int timeout_ms) EXPORTED_AS("poll");
int shim_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
	       const sigset_t *mask) EXPORTED_AS("ppoll");
int shim_poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t size)
	EXPORTED_AS("__poll_chk");
int shim_ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		   const sigset_t *mask, size_t size) EXPORTED_AS("__ppoll_chk");
int shim_epoll_wait(int epoll, struct epoll_event *events, int count, int timeout_ms)
	EXPORTED_AS("epoll_wait");
int shim_epoll_pwait(int epoll, struct epoll_event *events, int count, int timeout_ms,
		     const sigset_t *mask) EXPORTED_AS("epoll_pwait");
int shim_epoll_pwait2(int epoll, struct epoll_event *events, int count,
		      const struct timespec *timeout, const sigset_t *mask)
	EXPORTED_AS("epoll_pwait2");

/* With no descriptor, a poll is a sleep. */
int shim_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	if (!shim_is_active() || !count || !timeout_ms)
		return libc()->poll(fds, count, timeout_ms);
	return poll_wait_ms((struct poll_wait){ .function = POLL, .array = fds, .count = count },
			    timeout_ms);
}

int shim_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
	       const sigset_t *mask)
{
	if (!shim_is_active() || !count || !shim_timeout_blocks(timeout))
		return libc()->ppoll(fds, count, timeout, mask);
	return poll_wait(&(struct poll_wait){
		.function = PPOLL,
		.array = fds,
		.count = count,
		.timeout = timeout,
		.mask = mask,
	});
}

/* How glibc reports an overflow to a program built with _FORTIFY_SOURCE. */
extern void __chk_fail(void) __attribute__((weak));

static void check_size(nfds_t count, size_t size)
{
	if (count <= size / sizeof(struct pollfd))
		return;
	if (__chk_fail)
		__chk_fail();
	abort();
}

int shim_poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t size)
{
	check_size(count, size);
	return shim_poll(fds, count, timeout_ms);
}

int shim_ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		   const sigset_t *mask, size_t size)
{
	check_size(count, size);
	return shim_ppoll(fds, count, timeout, mask);
}

static struct poll_wait on_epoll(enum poll_function function, int epoll, struct epoll_event *events,
				 int count, const sigset_t *mask)
{
	return (struct poll_wait){
		.function = function,
		.epoll = epoll,
		.array = events,
		.count = (nfds_t)count,
		.mask = mask,
	};
}

int shim_epoll_wait(int epoll, struct epoll_event *events, int count, int timeout_ms)
{
	struct poll_wait self = on_epoll(EPOLL_WAIT, epoll, events, count, NULL);

	if (!shim_is_active() || !timeout_ms)
		return libc()->epoll_wait(epoll, events, count, timeout_ms);
	return poll_wait_ms(self, timeout_ms);
}

int shim_epoll_pwait(int epoll, struct epoll_event *events, int count, int timeout_ms,
		     const sigset_t *mask)
{
	struct poll_wait self = on_epoll(EPOLL_PWAIT, epoll, events, count, mask);

	if (!shim_is_active() || !timeout_ms)
		return libc()->epoll_pwait(epoll, events, count, timeout_ms, mask);
	return poll_wait_ms(self, timeout_ms);
}

int shim_epoll_pwait2(int epoll, struct epoll_event *events, int count,
		      const struct timespec *timeout, const sigset_t *mask)
{
	struct poll_wait self = on_epoll(EPOLL_PWAIT2, epoll, events, count, mask);

	if (!libc()->epoll_pwait2)
		return shim_fail(ENOSYS);
	if (!shim_is_active() || !shim_timeout_blocks(timeout))
		return shim_libc.epoll_pwait2(epoll, events, count, timeout, mask);
	self.timeout = timeout;
	return poll_wait(&self);
}
