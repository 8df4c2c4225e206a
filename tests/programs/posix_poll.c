/*
 * posix_poll CASE...: what poll, ppoll and the epoll waits promise, with and without the shim.
 * Each case runs for every one of those calls.
 */
#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "waits.h"

#define FOREVER (-1)
#define TURNS 1000
#define TRIES 10
#define MID_SPIN_NS 300000 /* under a budget of a millisecond */

/* What a program built with _FORTIFY_SOURCE calls. */
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t size);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		const sigset_t *mask, size_t size);

/* Those from PPOLL on take a mask. */
static enum {
	POLL,
	POLL_CHK,
	EPOLL_WAIT,
	PPOLL,
	PPOLL_CHK,
	EPOLL_PWAIT,
	EPOLL_PWAIT2,
	CALLS
} call;

struct source {
	int fd;
	int epoll;
};

static struct source sources[2];
static _Atomic int handled;

static int wait_for(struct source source, int timeout_ms, const sigset_t *mask)
{
	struct timespec time = timespec_from_ns((uint64_t)timeout_ms * NS_PER_MS);
	const struct timespec *timeout = timeout_ms < 0 ? NULL : &time;
	struct pollfd entry = { .fd = source.fd, .events = POLLIN };
	struct epoll_event event = { 0 };
	int result;

	if (call == POLL)
		result = poll(&entry, 1, timeout_ms);
	else if (call == POLL_CHK)
		result = __poll_chk(&entry, 1, timeout_ms, sizeof(entry));
	else if (call == EPOLL_WAIT)
		result = epoll_wait(source.epoll, &event, 1, timeout_ms);
	else if (call == PPOLL)
		result = ppoll(&entry, 1, timeout, mask);
	else if (call == PPOLL_CHK)
		result = __ppoll_chk(&entry, 1, timeout, mask, sizeof(entry));
	else if (call == EPOLL_PWAIT)
		result = epoll_pwait(source.epoll, &event, 1, timeout_ms, mask);
	else
		result = epoll_pwait2(source.epoll, &event, 1, timeout, mask);
	EXPECT((result == 1) == (entry.revents == POLLIN ||
				 (event.events == EPOLLIN && event.data.fd == source.fd)));
	return result;
}

static void post(struct source source)
{
	EXPECT(!eventfd_write(source.fd, 1));
}

static void take(struct source source, const sigset_t *mask)
{
	eventfd_t count;

	errno = EDOM;
	EXPECT(wait_for(source, FOREVER, mask) == 1 && errno == EDOM);
	EXPECT(!eventfd_read(source.fd, &count) && count == 1);
}

static sigset_t only(int number)
{
	sigset_t set;

	sigemptyset(&set);
	if (number)
		sigaddset(&set, number);
	return set;
}

static void set_mask(int number)
{
	sigset_t set = only(number);

	pthread_sigmask(SIG_SETMASK, &set, NULL);
}

static bool mask_is(int number)
{
	sigset_t now = only(0);

	pthread_sigmask(SIG_SETMASK, NULL, &now);
	/* Not the real-time signals, of which glibc blocks one while it cancels a thread. */
	for (int i = SIGHUP; i <= SIGSYS; i++)
		if ((sigismember(&now, i) == 1) != (i == number))
			return false;
	return true;
}

static void count_signal(int number)
{
	(void)number;
	handled++;
}

/* Sends SIGUSR1 soon, and again every `repeat_ns` unless that is 0. */
static timer_t signal_mid_spin(void (*handler)(int), uint64_t repeat_ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	struct itimerspec times = { timespec_from_ns(repeat_ns), timespec_from_ns(MID_SPIN_NS) };
	timer_t timer;

	handled = 0;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART },
		  NULL);
	EXPECT(!timer_create(CLOCK_MONOTONIC, &event, &timer) &&
	       !timer_settime(timer, 0, &times, NULL));
	return timer;
}

static void *echo(void *unused)
{
	unsigned int seed = 1;

	pin_to_nth(1);
	for (int i = 0; i < TURNS; i++) {
		take(sources[0], NULL);
		dawdle(&seed);
		post(sources[1]);
	}
	return unused;
}

static void handoffs(void)
{
	sigset_t none = only(0);
	pthread_t thread;

	pin_to_nth(0);
	thread = start_thread(echo, NULL);
	set_mask(SIGUSR2);
	for (int i = 0; i < TURNS; i++) {
		post(sources[0]);
		take(sources[1], i % 2 ? &none : NULL);
	}
	EXPECT(mask_is(SIGUSR2));
	set_mask(0);
	join_thread(thread);
}

static void timeouts(void)
{
	for (int ms = 0; ms <= 3; ms++) {
		struct timespec end = time_after(CLOCK_MONOTONIC, (uint64_t)ms * NS_PER_MS);

		errno = EDOM;
		EXPECT(!wait_for(sources[0], ms, NULL) && errno == EDOM);
		EXPECT(has_come(CLOCK_MONOTONIC, end) && mask_is(0));
	}
}

/* None of these is a wait. */
static void ready(void)
{
	for (int i = 0; i < 200; i++) {
		EXPECT(!wait_for(sources[0], 0, NULL));
		post(sources[0]);
		take(sources[0], NULL);
	}
}

/*
 * A signal that the spin swallowed would show as a second one. So does one that came before the
 * call, as when the thread lost its CPU for a moment, but that is rare.
 */
static void interrupted(void)
{
	int by_the_first = 0;

	for (int i = 0; i < 2 * TRIES; i++) {
		timer_t timer = signal_mid_spin(count_signal, 20 * NS_PER_MS);

		EXPECT(wait_for(sources[0], FOREVER, NULL) == -1 && errno == EINTR);
		by_the_first += handled == 1;
		timer_delete(timer);
		EXPECT(mask_is(0));
	}
	EXPECT(by_the_first >= TRIES);
}

static void masks(void)
{
	sigset_t none = only(0);
	sigset_t blocking = only(SIGUSR1);
	timer_t timer;

	if (call < PPOLL)
		return;
	set_mask(SIGUSR1);
	timer = signal_mid_spin(count_signal, 0);
	EXPECT(wait_for(sources[0], FOREVER, &none) == -1 && errno == EINTR && handled == 1);
	timer_delete(timer);
	raise(SIGUSR1);
	EXPECT(wait_for(sources[0], FOREVER, &none) == -1 && errno == EINTR && handled == 2);
	EXPECT(mask_is(SIGUSR1));

	set_mask(0);
	timer = signal_mid_spin(count_signal, 0);
	EXPECT(!wait_for(sources[0], 3, &blocking) && handled == 1 && mask_is(0));
	timer_delete(timer);
}

static void ignored(void)
{
	timer_t timer = signal_mid_spin(SIG_IGN, 0);

	EXPECT(!wait_for(sources[0], 3, NULL));
	timer_delete(timer);
}

static sigjmp_buf way_out;

static void jump_out(int number)
{
	siglongjmp(way_out, number);
}

/* pthread_exit() would trip over a cancellation handler that the jump had left registered. */
static void *jump_then_exit(void *unused)
{
	static timer_t timer;

	set_mask(0);
	if (!sigsetjmp(way_out, 1)) {
		set_mask(SIGUSR1);
		timer = signal_mid_spin(jump_out, 0);
		set_mask(0);
		wait_for(sources[0], FOREVER, NULL);
		EXPECT(false);
	}
	timer_delete(timer);
	EXPECT(mask_is(0));
	pthread_exit(unused);
}

static void jumps(void)
{
	set_mask(SIGUSR1);
	join_thread(start_thread(jump_then_exit, NULL));
	set_mask(0);
}

static void check_mask(void *unused)
{
	(void)unused;
	EXPECT(mask_is(0));
	handled++;
}

static void *wait_for_ever(void *unused)
{
	pthread_cleanup_push(check_mask, NULL);
	wait_for(sources[0], FOREVER, NULL);
	pthread_cleanup_pop(0);
	return unused;
}

static void cancelled(void)
{
	handled = 0;
	for (unsigned int i = 0; i < TRIES; i++) {
		pthread_t thread = start_thread(wait_for_ever, NULL);

		usleep(i * 150);
		pthread_cancel(thread);
		EXPECT(join_thread(thread) == PTHREAD_CANCELED);
	}
	EXPECT(handled == TRIES);
}

static void expect_overflow_aborts(void)
{
	struct pollfd entries[2] = { { .fd = -1 }, { .fd = -1 } };
	pid_t child = fork();
	int status = 0;

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		close(STDERR_FILENO);
		_exit(call == POLL_CHK ? __poll_chk(entries, 2, 1, sizeof(entries[0]))
				       : __ppoll_chk(entries, 2, NULL, NULL, sizeof(entries[0])));
	}
	EXPECT(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGABRT);
}

static void errors(void)
{
	const struct timespec bad = { .tv_nsec = -1 };
	void *unmapped = shared_memory(4096);
	struct epoll_event event;

	munmap(unmapped, 4096);
	if (call == POLL)
		EXPECT(poll(unmapped, 1, 5) == -1 && errno == EFAULT);
	if (call == PPOLL)
		EXPECT(ppoll(&(struct pollfd){ 0 }, 1, &bad, NULL) == -1 && errno == EINVAL);
	if (call == EPOLL_WAIT)
		EXPECT(epoll_wait(-1, &event, 1, 5) == -1 && errno == EBADF);
	if (call == EPOLL_PWAIT2)
		EXPECT(epoll_pwait2(sources[0].epoll, &event, 1, &bad, NULL) == -1 &&
		       errno == EINVAL);
	if (call == PPOLL || call == EPOLL_PWAIT)
		EXPECT(wait_for(sources[0], 5, unmapped) == -1 && errno == EFAULT);
	if (call == POLL_CHK || call == PPOLL_CHK)
		expect_overflow_aborts();
	EXPECT(mask_is(0));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "handoffs", handoffs },   { "timeouts", timeouts },
		{ "ready", ready },	    { "interrupted", interrupted },
		{ "masks", masks },	    { "ignored", ignored },
		{ "cancelled", cancelled }, { "jumps", jumps },
		{ "errors", errors },	    { 0 },
	};

	(void)argc;
	for (int i = 0; i < 2; i++) {
		int fd = eventfd(0, EFD_NONBLOCK);

		sources[i] = (struct source){ fd, epoll_create1(0) };
		EXPECT(!epoll_ctl(sources[i].epoll, EPOLL_CTL_ADD, fd,
				  &(struct epoll_event){ .events = EPOLLIN, .data.fd = fd }));
	}
	set_mask(0);
	for (call = 0; call < CALLS; call++) {
		/* qemu-user may lack the newest call. */
		if (call == EPOLL_PWAIT2 && wait_for(sources[0], 0, NULL) && errno == ENOSYS)
			break;
		run_cases(cases, argv + 1);
	}
	return 0;
}
