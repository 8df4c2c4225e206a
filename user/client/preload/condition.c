/*
 * A waiter claims a spinner slot before it unlocks its mutex, so no signal can miss it. If the spin
 * is lost it moves to the C library's wait. The shim adds no spurious wakeup of its own, but for
 * the one of shim_spinners_retire().
 */
#include "client/preload/shim.h"
#include "client/preload/spinners.h"

struct cond_wait {
	const struct cond_calls *calls;
	pthread_cond_t *cond;
	pthread_mutex_t *mutex;
	const struct timespec *deadline;
	clockid_t clock;
	bool clock_given;

	struct spinner spinner;
	bool signalled;
	int lock_result;
};

static int wait_in_libc(const struct cond_wait *self, pthread_mutex_t *mutex)
{
	if (self->clock_given)
		return shim_libc.cond_clockwait(self->cond, mutex, self->clock, self->deadline);
	if (self->deadline)
		return self->calls->timedwait(self->cond, mutex, self->deadline);
	return self->calls->wait(self->cond, mutex);
}

static int signal_cond(const struct cond_calls *calls, pthread_cond_t *cond, bool all)
{
	if (shim_spinners_signal(cond, all))
		return 0;
	return all ? calls->broadcast(cond) : calls->signal(cond);
}

/* A signal often comes with the mutex held. To block on that would throw the spin away. */
static bool signalled_and_locked(void *arg)
{
	struct cond_wait *self = arg;

	if (!self->signalled) {
		if (!spinner_signalled(&self->spinner))
			return false;
		self->signalled = true;
	}
	self->lock_result = pthread_mutex_trylock(self->mutex);
	return self->lock_result != EBUSY;
}

/* Also runs on cancellation, whose handlers expect to hold the program's mutex. */
static void relock(void *arg)
{
	struct cond_wait *self = arg;

	shim_spinner_end_move(&self->spinner);
	self->lock_result = pthread_mutex_lock(self->mutex);
}

static int park_after_spin(struct cond_wait *self)
{
	pthread_mutex_t *slot_lock = shim_spinner_begin_move(&self->spinner);
	struct _pthread_cleanup_buffer cleanup;
	int result;

	if (!slot_lock)
		return pthread_mutex_lock(self->mutex);
	_pthread_cleanup_push(&cleanup, relock, self);
	result = wait_in_libc(self, slot_lock);
	_pthread_cleanup_pop(&cleanup, 1);
	return self->lock_result ? self->lock_result : result;
}

static int spin_then_park(struct cond_wait *self, struct wait *wait)
{
	int result = pthread_mutex_unlock(self->mutex);

	if (result) {
		/* Not the mutex's owner, so never a waiter: a signal was meant for another. */
		if (shim_spinner_leave(&self->spinner))
			signal_cond(self->calls, self->cond, false);
		return result;
	}
	if (wait_spin(wait, signalled_and_locked, self)) {
		spinner_free_signalled(&self->spinner);
		return self->lock_result;
	}
	result = park_after_spin(self);
	wait_woken(wait, !result);
	return result;
}

static bool is_ours(struct cond_wait *self)
{
	if (!shim_is_active())
		return false;
	if (self->calls == &shim_libc.cond) {
		if (shim_bit_set(self->cond, shim_state.cond_shared))
			return false;
		if (!self->clock_given && self->deadline &&
		    shim_bit_set(self->cond, shim_state.cond_monotonic))
			self->clock = CLOCK_MONOTONIC;
	} else if (self->calls->wait == shim_libc.cond.wait) {
		/* Linked against a wrapper that has no versions, so the layout may be either. */
		return false;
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
	if (wait.budget_ns && shim_spinner_claim(&self.spinner, cond))
		return spin_then_park(&self, &wait);

	wait_parking(&wait);
	result = wait_in_libc(&self, mutex);
	wait_woken(&wait, !result);
	return result;
}

#define DEFINE_VERSION(calls, version)                                                             \
	EXPORTED int shim_##calls##_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)             \
	{                                                                                          \
		return wait_on(&libc()->calls, cond, mutex, NULL, NULL);                           \
	}                                                                                          \
	EXPORTED int shim_##calls##_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,        \
					      const struct timespec *deadline)                     \
	{                                                                                          \
		return wait_on(&libc()->calls, cond, mutex, NULL, deadline);                       \
	}                                                                                          \
	EXPORTED int shim_##calls##_signal(pthread_cond_t *cond)                                   \
	{                                                                                          \
		return signal_cond(&libc()->calls, cond, false);                                   \
	}                                                                                          \
	EXPORTED int shim_##calls##_broadcast(pthread_cond_t *cond)                                \
	{                                                                                          \
		return signal_cond(&libc()->calls, cond, true);                                    \
	}                                                                                          \
	EXPORT_AS(shim_##calls##_wait, "pthread_cond_wait" version);                               \
	EXPORT_AS(shim_##calls##_timedwait, "pthread_cond_timedwait" version);                     \
	EXPORT_AS(shim_##calls##_signal, "pthread_cond_signal" version);                           \
	EXPORT_AS(shim_##calls##_broadcast, "pthread_cond_broadcast" version)

DEFINE_VERSION(cond, "@@" COND_VERSION);
#ifdef HAS_OLD_COND
DEFINE_VERSION(old_cond, "@" FIRST_VERSION);
#endif

EXPORTED int shim_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
			    const struct timespec *deadline)
{
	if (!libc()->cond_clockwait)
		return ENOSYS;
	return wait_on(&shim_libc.cond, cond, mutex, &clock, deadline);
}

EXPORT_AS(shim_clockwait, "pthread_cond_clockwait@GLIBC_2.30");
EXPORT_AS(shim_clockwait, "pthread_cond_clockwait@@GLIBC_2.34");
