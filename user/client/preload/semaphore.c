/*
 * A spinner is not among a semaphore's waiters, so sem_post() makes no system call for it and
 * needs no wrapper.
 */
#include "client/preload/shim.h"

static bool is_ours(const sem_t *sem)
{
	return shim_is_active() && !shim_bit_set(sem, shim_state.sem_shared);
}

/* sem_trywait() only reads until there is something to take. */
static bool taken(void *sem)
{
	return !sem_trywait(sem);
}

/* It parks in the call that the program made, as a library after us may have wrapped only that. */
static int wait_for(sem_t *sem, bool names_clock, clockid_t clock, const struct timespec *deadline)
{
	int saved_errno = errno;
	struct wait wait;
	bool done;
	int result;

	pthread_testcancel();
	done = taken(sem);
	if (!done) {
		wait_begin(&wait, WAKELAT_AUTO);
		wait.deadline = deadline;
		wait.deadline_clock = clock;
		done = wait_spin(&wait, taken, sem);
	}
	errno = saved_errno;
	if (done)
		return 0;

	wait_parking(&wait);
	result = names_clock ? shim_libc.sem_clockwait(sem, clock, deadline)
		 : deadline  ? shim_libc.sem_timedwait(sem, deadline)
			     : shim_libc.sem_wait(sem);
	wait_woken(&wait, !result);
	return result;
}

EXPORTED int shim_sem_wait(sem_t *sem);
EXPORTED int shim_sem_timedwait(sem_t *sem, const struct timespec *deadline);
EXPORTED int shim_sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *deadline);

int shim_sem_wait(sem_t *sem)
{
	return is_ours(sem) ? wait_for(sem, false, CLOCK_REALTIME, NULL) : libc()->sem_wait(sem);
}

int shim_sem_timedwait(sem_t *sem, const struct timespec *deadline)
{
	if (!is_ours(sem) || !shim_deadline_ok(CLOCK_REALTIME, deadline))
		return libc()->sem_timedwait(sem, deadline);
	return wait_for(sem, false, CLOCK_REALTIME, deadline);
}

int shim_sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *deadline)
{
	if (!libc()->sem_clockwait)
		return shim_fail(ENOSYS);
	if (!is_ours(sem) || !shim_deadline_ok(clock, deadline))
		return shim_libc.sem_clockwait(sem, clock, deadline);
	return wait_for(sem, true, clock, deadline);
}

EXPORT_AS(shim_sem_wait, "sem_wait@" FIRST_VERSION);
EXPORT_AS(shim_sem_wait, "sem_wait@@GLIBC_2.34");
EXPORT_AS(shim_sem_timedwait, "sem_timedwait@" FIRST_VERSION);
EXPORT_AS(shim_sem_timedwait, "sem_timedwait@@GLIBC_2.34");
EXPORT_AS(shim_sem_clockwait, "sem_clockwait@GLIBC_2.30");
EXPORT_AS(shim_sem_clockwait, "sem_clockwait@@GLIBC_2.34");
