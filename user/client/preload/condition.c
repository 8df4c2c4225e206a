/*
 * A waiter takes a seat before it unlocks its mutex, so no signal can miss it. If the spin is lost
 * it moves to the C library's wait. The shim adds no spurious wakeup of its own.
 */
#include <errno.h>
#include <string.h>

#include "client/preload/seats.h"
#include "client/preload/shim.h"

/* One version of the C library's functions. The two must never meet on one variable. */
struct cond_calls {
	int (*wait)(pthread_cond_t *cond, pthread_mutex_t *mutex);
	int (*timedwait)(pthread_cond_t *cond, pthread_mutex_t *mutex,
			 const struct timespec *deadline);
	int (*clockwait)(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
			 const struct timespec *deadline);
	int (*signal)(pthread_cond_t *cond);
	int (*broadcast)(pthread_cond_t *cond);
};

struct cond_wait {
	const struct cond_calls *calls;
	pthread_cond_t *cond;
	pthread_mutex_t *mutex;
	const struct timespec *deadline;
	clockid_t clock;
	bool clock_given;

	struct seat seat;
	bool signalled;
	int lock_result;
};

static struct {
	_Atomic bool ready;
	struct cond_calls current;
	struct cond_calls old; /* the variable is a pointer, and has no attributes */
	struct attribute_bit shared;
	struct attribute_bit monotonic;
} libc;

static void find_calls(struct cond_calls *calls, const char *version)
{
	calls->wait = shim_next("pthread_cond_wait", version);
	calls->timedwait = shim_next("pthread_cond_timedwait", version);
	calls->signal = shim_next("pthread_cond_signal", version);
	calls->broadcast = shim_next("pthread_cond_broadcast", version);
}

static struct attribute_bit find_attribute(int sharing, clockid_t clock)
{
	unsigned char plain[sizeof(pthread_cond_t)] = { 0 };
	pthread_condattr_t attributes;
	pthread_cond_t cond;

	pthread_condattr_init(&attributes);
	pthread_condattr_setpshared(&attributes, sharing);
	pthread_condattr_setclock(&attributes, clock);
	pthread_cond_init(&cond, &attributes);
	return shim_find_bit(plain, &cond, sizeof(cond));
}

static void find_libc(void)
{
	find_calls(&libc.current, COND_VERSION);
	find_calls(&libc.old, FIRST_VERSION);
	libc.current.clockwait = shim_next("pthread_cond_clockwait", "GLIBC_2.30");
	libc.shared = find_attribute(PTHREAD_PROCESS_SHARED, CLOCK_REALTIME);
	libc.monotonic = find_attribute(PTHREAD_PROCESS_PRIVATE, CLOCK_MONOTONIC);
	pthread_atfork(NULL, NULL, shim_seats_reset);
	libc.ready = true;
}

/* Another library's constructor may wait before ours has run. */
__attribute__((constructor)) static void prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!atomic_load_explicit(&libc.ready, memory_order_acquire))
		pthread_once(&once, find_libc);
}

static int wait_in_libc(const struct cond_wait *self, pthread_mutex_t *mutex)
{
	if (self->clock_given)
		return self->calls->clockwait(self->cond, mutex, self->clock, self->deadline);
	if (self->deadline)
		return self->calls->timedwait(self->cond, mutex, self->deadline);
	return self->calls->wait(self->cond, mutex);
}

static int signal_cond(const struct cond_calls *calls, pthread_cond_t *cond, bool all)
{
	prepare();
	if (shim_seats_signal(cond, all))
		return 0;
	return all ? calls->broadcast(cond) : calls->signal(cond);
}

/* A signal often comes with the mutex held. To block on that would throw the spin away. */
static bool signalled_and_locked(void *arg)
{
	struct cond_wait *self = arg;

	if (!self->signalled) {
		if (!seat_signalled(&self->seat))
			return false;
		self->signalled = true;
	}
	self->lock_result = pthread_mutex_trylock(self->mutex);
	return self->lock_result != EBUSY;
}

/* Also runs on cancellation, whose handlers expect to hold the program's mutex. */
static void come_back(void *arg)
{
	struct cond_wait *self = arg;

	self->seat.bench->movers--;
	pthread_mutex_unlock(&self->seat.bench->door);
	self->lock_result = pthread_mutex_lock(self->mutex);
}

static int park_after_spin(struct cond_wait *self)
{
	volatile int result = 0;

	pthread_mutex_lock(&self->seat.bench->door);
	self->seat.bench->movers++;
	pthread_cleanup_push(come_back, self);
	if (!shim_seat_leave(&self->seat))
		result = wait_in_libc(self, &self->seat.bench->door);
	pthread_cleanup_pop(1);
	return self->lock_result ? self->lock_result : result;
}

static int wait_seated(struct cond_wait *self, struct wait *wait)
{
	int result = pthread_mutex_unlock(self->mutex);

	if (result) {
		/* Not the mutex's owner, so never a waiter: a signal was meant for another. */
		if (shim_seat_leave(&self->seat))
			signal_cond(self->calls, self->cond, false);
		return result;
	}
	if (wait_spin(wait, signalled_and_locked, self)) {
		/* Nobody else writes a signalled seat. */
		atomic_store_explicit(self->seat.word, 0, memory_order_release);
		return self->lock_result;
	}
	result = park_after_spin(self);
	wait_woken(wait, !result);
	return result;
}

static bool is_ours(struct cond_wait *self)
{
	prepare();
	if (self->calls == &libc.current) {
		if (!libc.shared.mask || !libc.monotonic.mask ||
		    shim_bit_set(self->cond, libc.shared))
			return false;
		if (!self->clock_given && self->deadline &&
		    shim_bit_set(self->cond, libc.monotonic))
			self->clock = CLOCK_MONOTONIC;
	}
	return !self->deadline || shim_deadline_ok(self->clock, self->deadline);
}

static int wait_on(const struct cond_calls *calls, pthread_cond_t *cond, pthread_mutex_t *mutex,
		   const clockid_t *clock, const struct timespec *deadline)
{
	struct cond_wait self = {
		.calls = calls,
		.cond = cond,
		.mutex = mutex,
		.deadline = deadline,
		.clock = clock ? *clock : CLOCK_REALTIME,
		.clock_given = clock,
	};
	struct wait wait;
	int result;

	if (!is_ours(&self))
		return wait_in_libc(&self, mutex);
	pthread_testcancel();
	wait_begin(&wait, WAKELAT_AUTO);
	wait.deadline = deadline;
	wait.deadline_clock = self.clock;
	if (wait.budget_ns && shim_seat_take(&self.seat, cond))
		return wait_seated(&self, &wait);

	wait_parking(&wait);
	result = wait_in_libc(&self, mutex);
	wait_woken(&wait, !result);
	return result;
}

#define DEFINE_VERSION(calls, version)                                                             \
	EXPORTED int shim_##calls##_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)             \
	{                                                                                          \
		return wait_on(&libc.calls, cond, mutex, NULL, NULL);                              \
	}                                                                                          \
	EXPORTED int shim_##calls##_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,        \
					      const struct timespec *deadline)                     \
	{                                                                                          \
		return wait_on(&libc.calls, cond, mutex, NULL, deadline);                          \
	}                                                                                          \
	EXPORTED int shim_##calls##_signal(pthread_cond_t *cond)                                   \
	{                                                                                          \
		return signal_cond(&libc.calls, cond, false);                                      \
	}                                                                                          \
	EXPORTED int shim_##calls##_broadcast(pthread_cond_t *cond)                                \
	{                                                                                          \
		return signal_cond(&libc.calls, cond, true);                                       \
	}                                                                                          \
	EXPORT_AS(shim_##calls##_wait, "pthread_cond_wait" version);                               \
	EXPORT_AS(shim_##calls##_timedwait, "pthread_cond_timedwait" version);                     \
	EXPORT_AS(shim_##calls##_signal, "pthread_cond_signal" version);                           \
	EXPORT_AS(shim_##calls##_broadcast, "pthread_cond_broadcast" version)

DEFINE_VERSION(current, "@@" COND_VERSION);
#ifdef HAS_OLD_COND
DEFINE_VERSION(old, "@" FIRST_VERSION);
#endif

EXPORTED int shim_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
			    const struct timespec *deadline)
{
	return wait_on(&libc.current, cond, mutex, &clock, deadline);
}

EXPORT_AS(shim_clockwait, "pthread_cond_clockwait@GLIBC_2.30");
EXPORT_AS(shim_clockwait, "pthread_cond_clockwait@@GLIBC_2.34");
