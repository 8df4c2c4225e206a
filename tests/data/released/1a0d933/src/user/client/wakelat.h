/*
 * libwakelat: wait for another thread by spinning or by parking, as `wakelat govern` decides.
 *
 * Every function is safe across threads and fork(), leaves errno alone, and never prints or exits.
 * With no governor, or a dead one, every budget is 0 and every wait parks. See libwakelat(3).
 */
#ifndef WAKELAT_H
#define WAKELAT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum wakelat_role {
	WAKELAT_DISPATCHER = 0,
	WAKELAT_WORKER = 1,
	WAKELAT_AUTO = 2 /* the role that the governor found for the calling thread */
};

/*
 * Joins the process to a group. NULL means $WAKELAT_GROUP, or else the program's own name.
 * Waits at most 100 ms for an answer. Returns 0, or:
 *   -ENOENT     no governor runs for this group
 *   -ETIMEDOUT  it did not answer in time
 *   -EACCES     this process is not of its group
 *   -EUSERS     it has too many clients
 *   -EPROTO     it is not root's, or speaks another version
 * After any of those the library works, parks, and joins by itself when it can. Not so after:
 *   -EINVAL     the name is not a group's name
 *   -ENAMETOOLONG  $WAKELAT_DIR is too long for a socket's address
 *   -EISCONN    the process has already named another group
 */
int wakelat_join(const char *group);

/* How long this role should spin before it parks, right now. Reads memory; 0 means park. */
uint32_t wakelat_spin_ns(enum wakelat_role role);

/* A counter to wait on. Zeroed memory is an event too. The field is private. */
struct wakelat_event {
	uint64_t state;
};

/* clang-format off */
#define WAKELAT_EVENT_INIT { 0 }
#define WAKELAT_EVENT_SHARED_INIT { (uint64_t)1 << 33 } /* for memory that processes share */
/* clang-format on */
#define WAKELAT_FOREVER (-1)
#define WAKELAT_ALL INT32_MAX

/*
 * Read the event, then test your condition, then wait. No wake after the read is missed:
 *
 *	for (;;) {
 *		uint32_t seen = wakelat_read(&event);
 *
 *		if (take_work())
 *			break;
 *		wakelat_wait(&event, seen, WAKELAT_WORKER, WAKELAT_FOREVER);
 *	}
 */
uint32_t wakelat_read(const struct wakelat_event *event);

/*
 * Spins for the role's budget and then parks, until the event is no longer `seen`. A negative
 * timeout is none. Returns 0 (at times without a wake, as a futex does), -ETIMEDOUT, or -EINTR
 * if a signal handler ended the park. One that runs during the spin does not end the wait.
 */
int wakelat_wait(struct wakelat_event *event, uint32_t seen, enum wakelat_role role,
		 int64_t timeout_ns);

/* Advances the event and wakes at least `count` waiters. Enters the kernel only for parked ones. */
void wakelat_wake(struct wakelat_event *event, int32_t count);

/*
 * For programs with their own queues: call one of these after each wait that did not end at once.
 * `waited_ns` is the whole wait. `handoff_ns` runs from the work being ready until the spinner saw
 * it, or is 0 if unknown. `spun_ns` is 0 for a wait that parked without spinning.
 */
void wakelat_report_won(enum wakelat_role role, uint64_t waited_ns, uint64_t handoff_ns);
void wakelat_report_parked(enum wakelat_role role, uint64_t waited_ns, uint64_t spun_ns);

/* The wall clock since the epoch, from memory. It never goes backwards, in any thread. */
int64_t wakelat_time(void);
int64_t wakelat_time_ns(void);

/* The most that a reading lags the system clock. */
int64_t wakelat_time_staleness_ns(void);

#ifdef __cplusplus
}
#endif

#endif
