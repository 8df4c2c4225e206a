libwakelat(3)

# NAME

libwakelat - wait by spinning or by parking, as the wakelat governor decides

# SYNOPSIS

```
#include <wakelat.h>

int wakelat_join(const char *group);

uint32_t wakelat_read(const struct wakelat_event *event);
int wakelat_wait(struct wakelat_event *event, uint32_t seen,
                 enum wakelat_role role, int64_t timeout_ns);
void wakelat_wake(struct wakelat_event *event, int32_t count);

uint32_t wakelat_spin_ns(enum wakelat_role role);
void wakelat_report_won(enum wakelat_role role, uint64_t waited_ns,
                        uint64_t handoff_ns);
void wakelat_report_parked(enum wakelat_role role, uint64_t waited_ns,
                           uint64_t spun_ns);

void wakelat_progress(uint64_t count);
```

Build with *pkg-config --cflags --libs wakelat*.

# DESCRIPTION

The library needs no privilege and starts no thread. Its functions are safe across
threads and *fork*(2), leave errno alone, and are not cancellation points. With no
governor, or a dead one, every budget is 0 and every wait parks.

A _role_ is *WAKELAT_DISPATCHER*, *WAKELAT_WORKER*, or *WAKELAT_AUTO* for the one
that the governor found for the calling thread.

## Joining

*wakelat_join*() names the process's group, and waits at most 100 ms for its
governor. NULL means $WAKELAT_GROUP, or else the program's name. The socket is in
$WAKELAT_DIR, or /run/wakelat. A setuid program ignores both variables.

While there is no governor, a wait tries again up to five times a second, without
blocking. A forked child shares its parent's place, and opens no socket while the
parent lives. For its *WAKELAT_DISPATCHER* thread to be known as such, it must call
*wakelat_join*() itself.

## Events

An event is a counter to wait on. Start it as zeros or *WAKELAT_EVENT_INIT*, or as
*WAKELAT_EVENT_SHARED_INIT* in memory that processes share. Read it, then test your
condition, then wait: no wake after the read is missed.

```
for (;;) {
	uint32_t seen = wakelat_read(&event);

	if (take_work())
		break;
	wakelat_wait(&event, seen, WAKELAT_WORKER, WAKELAT_FOREVER);
}
```

*wakelat_wait*() spins for the role's budget and then parks, until the event is no
longer _seen_. The timeout is relative, on the monotonic clock; a negative one is
none.

*wakelat_wake*() advances the event, and wakes at least _count_ waiters, or
*WAKELAT_ALL*. It makes no system call if nobody is parked, or if _count_ is 1 and a
waiter is spinning. What was written before it is visible to a thread that sees the
event advanced.

## Your own queues

*wakelat_spin_ns*() gives the role's budget, from memory. Spin for that long, park
if you must, and then report the wait, unless it ended at once.

_waited_ns_ is the whole wait. _handoff_ns_ runs from the work being ready until the
spinner saw it, or is 0 if unknown. _spun_ns_ is 0 for a wait that parked without
spinning. Report parked waits too: they tell the governor when to try spinning.

## Progress

*wakelat_progress*() adds _count_ to the program's finished work, in any one unit:
requests, rows or bytes. The governor then judges spinning by this count, in place
of the group's writes and sends. Call it as the work is done, not in large batches.

It never blocks, and once joined makes no system call. It needs no *wakelat_join*():
the first call begins to join the default group, so it also serves a program whose
waits go through the preload shim. What is counted before the governor has answered
is left out. Its symbol version is *WAKELAT_1.1*.

# RETURN VALUE

*wakelat_wait*() returns 0, at times without a wake; *-ETIMEDOUT*; or *-EINTR* if a
signal handler ended the park. One that runs during the spin does not end the wait,
nor does one with *SA_RESTART* end a wait that has no timeout.

*wakelat_join*() returns 0 or a negative errno. After these it keeps trying:

*-ENOENT*, *-ETIMEDOUT*
	There is no governor, or it did not answer in time.

*-EACCES*, *-EUSERS*
	The process is not of its group, or it has too many clients.

*-EPROTO*
	It is not root's, or speaks another version.

After these it does not:

*-EINVAL*, *-ENAMETOOLONG*
	The name is not a group's, or $WAKELAT_DIR is too long.

*-EISCONN*
	The process has already named another group, and stays with that.

# SEE ALSO

*wakelat-govern*(1), *wakelat_time*(3)
