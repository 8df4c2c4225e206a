/* Moves the time of day back by a day, and a semaphore's deadline forward again, as libfaketime
 * does. */
#include <dlfcn.h>
#include <semaphore.h>
#include <time.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum {
	SHIFT_S = 86400
};

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = NEXT(clock_gettime)(clock, time);

	time->tv_sec -= clock == CLOCK_REALTIME ? SHIFT_S : 0;
	return result;
}

int sem_timedwait(sem_t *sem, const struct timespec *deadline)
{
	return NEXT(sem_timedwait)(
		sem, &(struct timespec){ deadline->tv_sec + SHIFT_S, deadline->tv_nsec });
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
