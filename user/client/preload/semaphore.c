/*
 * A spinner is not among a semaphore's waiters, so sem_post() makes no system call for it and
 * needs no wrapper.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "client/preload/shim.h"

static struct {
	_Atomic bool ready;
	int (*wait)(sem_t *sem);
	int (*timedwait)(sem_t *sem, const struct timespec *deadline);
	int (*clockwait)(sem_t *sem, clockid_t clock, const struct timespec *deadline);
	struct attribute_bit shared;
} libc;

static void find_libc(void)
{
	sem_t private = { 0 };
	sem_t shared = { 0 };

	libc.wait = shim_next("sem_wait", FIRST_VERSION);
	libc.timedwait = shim_next("sem_timedwait", FIRST_VERSION);
	libc.clockwait = shim_next("sem_clockwait", "GLIBC_2.30");
	sem_init(&private, 0, 0);
	sem_init(&shared, 1, 0);
	libc.shared = shim_find_bit(&private, &shared, sizeof(shared));
	libc.ready = true;
}

/* Another library's constructor may wait before ours has run. */
__attribute__((constructor)) static void prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!atomic_load_explicit(&libc.ready, memory_order_acquire))
		pthread_once(&once, find_libc);
}

static bool is_ours(const sem_t *sem)
{
	prepare();
	return libc.shared.mask && !shim_bit_set(sem, libc.shared);
}

/* sem_trywait() only reads until there is something to take. */
static bool taken(void *sem)
{
	return !sem_trywait(sem);
}

static int wait_for(sem_t *sem, clockid_t clock, const struct timespec *deadline)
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
	result = deadline ? libc.clockwait(sem, clock, deadline) : libc.wait(sem);
	wait_woken(&wait, !result);
	return result;
}

EXPORTED int shim_sem_wait(sem_t *sem);
EXPORTED int shim_sem_timedwait(sem_t *sem, const struct timespec *deadline);
EXPORTED int shim_sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *deadline);

int shim_sem_wait(sem_t *sem)
{
	return is_ours(sem) ? wait_for(sem, CLOCK_REALTIME, NULL) : libc.wait(sem);
}

int shim_sem_timedwait(sem_t *sem, const struct timespec *deadline)
{
	if (!is_ours(sem) || !shim_deadline_ok(CLOCK_REALTIME, deadline))
		return libc.timedwait(sem, deadline);
	return wait_for(sem, CLOCK_REALTIME, deadline);
}

int shim_sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *deadline)
{
	if (!is_ours(sem) || !shim_deadline_ok(clock, deadline))
		return libc.clockwait(sem, clock, deadline);
	return wait_for(sem, clock, deadline);
}

EXPORT_AS(shim_sem_wait, "sem_wait@" FIRST_VERSION);
EXPORT_AS(shim_sem_wait, "sem_wait@@GLIBC_2.34");
EXPORT_AS(shim_sem_timedwait, "sem_timedwait@" FIRST_VERSION);
EXPORT_AS(shim_sem_timedwait, "sem_timedwait@@GLIBC_2.34");
EXPORT_AS(shim_sem_clockwait, "sem_clockwait@GLIBC_2.30");
EXPORT_AS(shim_sem_clockwait, "sem_clockwait@@GLIBC_2.34");
