/*
 * An event is one 64-bit word: the count of wakes, which is also the futex; the number of parked
 * waiters; and a flag by which a spinner offers to take the next wake in their place.
 *
 * Whoever stops spinning clears the flag, with the count unchanged in the same step, and any other
 * spinner sets it again. So a set flag always stands for a thread that will see the next wake, and
 * one inherited through fork() is gone before anybody in the child parks. An event that processes
 * share never has it set, as a spinner may be killed.
 */
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "client/raw_syscall.h"
#include "client/spin.h"

#define SPINNING (UINT64_C(1) << 32)
#define SHARED (UINT64_C(1) << 33) /* as in WAKELAT_EVENT_SHARED_INIT */
#define SLEEPER (UINT64_C(1) << 34)
#define COUNT_MASK UINT64_C(0xffffffff)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the futex is the word's first half");

struct event_waiter {
	_Atomic uint64_t *state;
	uint32_t seen;
};

static _Atomic uint64_t *state_of(const struct wakelat_event *event)
{
	return (_Atomic uint64_t *)&event->state;
}

static int futex_flags(uint64_t state)
{
	return state & SHARED ? 0 : FUTEX_PRIVATE_FLAG;
}

/* Under the shim, syscall() would spin and report this wait a second time. */
static int futex(_Atomic uint64_t *word, int operation, uint32_t value,
		 const struct timespec *deadline)
{
	long result = raw_syscall(SYS_futex, (long)word, operation, value, (long)deadline, 0,
				  FUTEX_BITSET_MATCH_ANY);

	return result < 0 ? (int)result : 0;
}

uint32_t wakelat_read(const struct wakelat_event *event)
{
	return (uint32_t)atomic_load_explicit(state_of(event), memory_order_acquire);
}

/* With nobody parked the flag is of no use, and the spinner leaves the cache line shared. */
static bool advanced(void *arg)
{
	const struct event_waiter *waiter = arg;
	uint64_t state = atomic_load_explicit(waiter->state, memory_order_acquire);

	if ((uint32_t)state != waiter->seen)
		return true;
	if (state >= SLEEPER && !(state & (SPINNING | SHARED)))
		atomic_compare_exchange_strong(waiter->state, &state, state | SPINNING);
	return false;
}

static bool become_sleeper(const struct event_waiter *waiter)
{
	uint64_t state = atomic_load(waiter->state);

	while ((uint32_t)state == waiter->seen)
		if (atomic_compare_exchange_weak(waiter->state, &state,
						 (state & ~SPINNING) + SLEEPER))
			return true;
	return false;
}

static struct timespec deadline_after(int64_t timeout_ns)
{
	uint64_t ns = link_clock_ns(CLOCK_MONOTONIC) + (uint64_t)timeout_ns;

	return (struct timespec){ (time_t)(ns / 1000000000U), (long)(ns % 1000000000U) };
}

int wakelat_wait(struct wakelat_event *event, uint32_t seen, enum wakelat_role role,
		 int64_t timeout_ns)
{
	struct event_waiter waiter = { .state = state_of(event), .seen = seen };
	struct timespec deadline;
	struct wait wait;
	int result = 0;

	if (wakelat_read(event) != seen)
		return 0;
	if (!timeout_ns)
		return -ETIMEDOUT;
	wait_begin(&wait, role);
	if (timeout_ns > 0) {
		deadline = deadline_after(timeout_ns);
		wait.deadline = &deadline;
		wait.deadline_clock = CLOCK_MONOTONIC;
	}
	if (wait_spin(&wait, advanced, &waiter))
		return 0;

	wait_parking(&wait);
	if (become_sleeper(&waiter)) {
		result = futex(waiter.state, FUTEX_WAIT_BITSET | futex_flags(*waiter.state), seen,
			       wait.deadline);
		atomic_fetch_sub(waiter.state, SLEEPER);
	}
	if (result == -EAGAIN)
		result = 0;
	wait_woken(&wait, !result);
	return result;
}

void wakelat_wake(struct wakelat_event *event, int32_t count)
{
	_Atomic uint64_t *word = state_of(event);
	/* A guess. To read the word first would move its cache line twice, and halve the rate. */
	static THREAD_LOCAL uint64_t left_last_time;
	uint64_t state = left_last_time;
	uint64_t next;

	do
		next = (state & ~(COUNT_MASK | SPINNING)) | (uint32_t)(state + 1);
	while (!atomic_compare_exchange_weak(word, &state, next));
	left_last_time = next;

	/* A woken spinner may free the event at once, so nothing of it is read from here on. */
	if (count > 0 && (state & SPINNING))
		count--;
	if (count > 0 && state >= SLEEPER)
		futex(word, FUTEX_WAKE | futex_flags(state), (uint32_t)count, NULL);
}
