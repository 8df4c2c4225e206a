/* futex_calls CASE...: what syscall() promises for futex and others, with and without the shim. */
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "waits.h"

#define TURNS 10000
#define ANY FUTEX_BITSET_MATCH_ANY

static _Atomic uint32_t words[2];

static long futex(void *word, int operation, uint32_t value, const void *timeout, uint32_t bitset)
{
	return syscall(SYS_futex, word, operation, value, timeout, NULL, bitset);
}

/* Rust waits with a private bitset; libstdc++ with the plain, shared operation. */
static void play(int player, int wait, int wake)
{
	unsigned int seed = (unsigned int)player;

	pin_to_nth(player);
	for (uint32_t turn = 0; turn < TURNS; turn++) {
		while (words[player] == turn) {
			errno = EDOM;
			EXPECT(futex(&words[player], wait, turn, NULL, ANY) ? errno == EAGAIN
									    : errno == EDOM);
		}
		dawdle(&seed);
		words[!player]++;
		EXPECT(futex(&words[!player], wake, 1, NULL, 0) >= 0);
	}
}

static void *play_second(void *unused)
{
	play(1, FUTEX_WAIT, FUTEX_WAKE_PRIVATE);
	return unused;
}

static void handoffs(void)
{
	pthread_t thread;

	pin_to_nth(0);
	words[0] = 1;
	thread = start_thread(play_second, NULL);
	play(0, FUTEX_WAIT_BITSET_PRIVATE, FUTEX_WAKE);
	join_thread(thread);
}

static void timeouts(void)
{
	uint32_t word = 0;

	for (uint64_t ns = 0; ns < 10 * NS_PER_MS; ns = 4 * ns + 1000) {
		struct timespec relative = timespec_from_ns(ns);
		struct timespec end = time_after(CLOCK_MONOTONIC, ns);

		EXPECT(futex(&word, FUTEX_WAIT_PRIVATE, 0, &relative, 0) == -1);
		EXPECT(errno == ETIMEDOUT && has_come(CLOCK_MONOTONIC, end));
		EXPECT(!relative.tv_sec && (uint64_t)relative.tv_nsec == ns);
		end = time_after(CLOCK_MONOTONIC, ns);
		EXPECT(futex(&word, FUTEX_WAIT_BITSET, 0, &end, ANY) == -1);
		EXPECT(errno == ETIMEDOUT && has_come(CLOCK_MONOTONIC, end));
		end = time_after(CLOCK_REALTIME, ns);
		EXPECT(futex(&word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &end, ANY) == -1);
		EXPECT(errno == ETIMEDOUT && has_come(CLOCK_REALTIME, end));
	}
}

/* None of these is a wait. */
static void errors(void)
{
	const struct timespec bad = { .tv_nsec = -1 };
	void *unmapped = shared_memory(4096);
	uint32_t word[2] = { 0 };

	munmap(unmapped, 4096);
	EXPECT(futex(word, FUTEX_WAIT, 1, NULL, 0) == -1 && errno == EAGAIN);
	EXPECT(futex(unmapped, FUTEX_WAIT_PRIVATE, 0, NULL, 0) == -1 && errno == EFAULT);
	EXPECT(futex(word, FUTEX_WAIT_PRIVATE, 0, unmapped, 0) == -1 && errno == EFAULT);
	EXPECT(futex((char *)word + 1, FUTEX_WAIT, 0, NULL, 0) == -1 && errno == EINVAL);
	EXPECT(futex(word, FUTEX_WAIT, 0, &bad, 0) == -1 && errno == EINVAL);
	EXPECT(futex(word, FUTEX_WAIT_BITSET, 0, NULL, 0) == -1 && errno == EINVAL);
}

static _Atomic bool ended;

static void *wait_once(void *error)
{
	long result = futex(&words[0], FUTEX_WAIT_PRIVATE, words[0], NULL, 0);

	EXPECT(error ? result == -1 && errno == *(int *)error : !result);
	ended = true;
	return NULL;
}

static void ignore(int number)
{
	(void)number;
}

/* A wake that leaves the word alone ends the wait, and so does a signal. Cancellation does not. */
static void woken(void)
{
	pthread_t thread = start_thread(wait_once, NULL);

	pthread_cancel(thread);
	while (!futex(&words[0], FUTEX_WAKE_PRIVATE, 1, NULL, 0))
		usleep(100);
	EXPECT(!join_thread(thread));

	ended = false;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	thread = start_thread(wait_once, &(int){ EINTR });
	while (!ended) {
		pthread_kill(thread, SIGUSR1);
		usleep(1000);
	}
	join_thread(thread);
}

static void others(void)
{
	int fd = memfd_create("pages", 0);
	uint32_t word = 0;
	long result;

	errno = EDOM;
	EXPECT(syscall(SYS_getpid) == getpid() && errno == EDOM);
	EXPECT(syscall(SYS_close, -1) == -1 && errno == EBADF);
	EXPECT(syscall(100000) == -1 && errno == ENOSYS);

	/* The sixth argument, which x86-64 passes on the stack. */
	EXPECT(pwrite(fd, "x", 1, 1 << 16) == 1);
	result = syscall(SYS_mmap, NULL, 1L, PROT_READ, MAP_SHARED, fd, 1L << 16);
	EXPECT(result != -1 && *(char *)result == 'x');
	EXPECT(syscall(SYS_futex, &word, FUTEX_CMP_REQUEUE, 1, 1, &words[0], 7) == -1);
	EXPECT(errno == EAGAIN &&
	       !syscall(SYS_futex, &word, FUTEX_CMP_REQUEUE, 1, 1, &words[0], 0));
	EXPECT(!futex(&word, FUTEX_LOCK_PI, 0, NULL, 0) && word == (uint32_t)gettid());

	result = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!result)
		_exit(0);
	expect_child_succeeds((pid_t)result);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "handoffs", handoffs }, { "timeouts", timeouts }, { "errors", errors },
		{ "woken", woken },	  { "others", others },	    { 0 },
	};

	(void)argc;
	return run_cases(cases, argv + 1);
}
