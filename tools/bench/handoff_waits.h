/* The ways to wait that the handoff benchmark compares. */
#pragma once

#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "client/spin.h"

#define FIXED_SPIN_NS 40000
#define HALTPOLL_START_NS 5000

enum way {
	PARK,
	SPIN,
	HALTPOLL,
	FOLLOW,
	SEM,
	SEM_SPIN
};

static const char *const way_names[] = {
	"park", "spin", "haltpoll", "follow", "sem", "sem-spin", NULL,
};

/* The fixed policies get a bare futex of their own, so that they do not pay for the library. */
struct channel {
	_Alignas(128) _Atomic uint32_t count;
	_Atomic uint32_t sleepers;
	struct wakelat_event event;
	sem_t semaphore;
};

struct waiter {
	enum way way;
	enum wakelat_role role;
	uint64_t budget_ns; /* haltpoll's */
};

/* Reads the clock seldom, as a tuned program would. */
#define SPIN_UNTIL(condition, budget_ns)                                                           \
	__extension__({                                                                            \
		uint64_t end_ns = 0;                                                               \
		bool won;                                                                          \
		for (unsigned int polls = 1; !(won = (condition)) && (budget_ns); polls++) {       \
			cpu_relax();                                                               \
			if (polls % 32)                                                            \
				continue;                                                          \
			if (!end_ns)                                                               \
				end_ns = monotonic_ns() + (budget_ns);                             \
			else if (monotonic_ns() >= end_ns)                                         \
				break;                                                             \
		}                                                                                  \
		won;                                                                               \
	})

static inline void channel_post(struct channel *channel, enum way way, int waiters)
{
	if (way == FOLLOW) {
		wakelat_wake(&channel->event, waiters);
	} else if (way == SEM || way == SEM_SPIN) {
		sem_post(&channel->semaphore);
	} else {
		channel->count++;
		if (channel->sleepers)
			syscall(SYS_futex, &channel->count, FUTEX_WAKE_PRIVATE, waiters, NULL);
	}
}

static inline void park(struct channel *channel, uint32_t seen)
{
	channel->sleepers++;
	syscall(SYS_futex, &channel->count, FUTEX_WAIT_PRIVATE, seen, NULL);
	channel->sleepers--;
}

/* Grows on a near miss, and shrinks on a long sleep. */
static inline void park_and_tune(struct channel *channel, uint32_t seen, struct waiter *waiter)
{
	uint64_t start_ns = monotonic_ns() - waiter->budget_ns;

	park(channel, seen);
	if (monotonic_ns() - start_ns <= FIXED_SPIN_NS)
		waiter->budget_ns =
			MIN(MAX(2 * waiter->budget_ns, HALTPOLL_START_NS), FIXED_SPIN_NS);
	else
		waiter->budget_ns =
			waiter->budget_ns < 2 * HALTPOLL_START_NS ? 0 : waiter->budget_ns / 2;
}

/* Waits until the channel is no longer `seen`. A semaphore is taken once. */
static inline void channel_wait(struct channel *channel, uint32_t seen, struct waiter *waiter)
{
	uint64_t budget_ns = waiter->way == SPIN ? FIXED_SPIN_NS : waiter->budget_ns;

	if (waiter->way == SEM || waiter->way == SEM_SPIN) {
		if (waiter->way == SEM ||
		    !SPIN_UNTIL(!sem_trywait(&channel->semaphore), FIXED_SPIN_NS))
			sem_wait(&channel->semaphore);
	} else if (waiter->way == FOLLOW) {
		do
			wakelat_wait(&channel->event, seen, waiter->role, WAKELAT_FOREVER);
		while (wakelat_read(&channel->event) == seen);
	} else {
		while (!SPIN_UNTIL(channel->count != seen, budget_ns)) {
			if (waiter->way == HALTPOLL)
				park_and_tune(channel, seen, waiter);
			else
				park(channel, seen);
		}
	}
}
