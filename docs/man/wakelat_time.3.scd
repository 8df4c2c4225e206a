wakelat_time(3)

# NAME

wakelat_time, wakelat_time_ns, wakelat_time_staleness_ns - a cheap wall clock that never goes backwards

# SYNOPSIS

```
#include <wakelat.h>

int64_t wakelat_time(void);
int64_t wakelat_time_ns(void);
int64_t wakelat_time_staleness_ns(void);
```

Link with *-lwakelat*.

# DESCRIPTION

*wakelat_time*() returns the seconds since the epoch, and *wakelat_time_ns*()
the nanoseconds. Both read the kernel's *CLOCK_REALTIME_COARSE*, which moves once
a timer tick (1 to 10 ms). They need no governor, thread, signal or system call,
cannot fail, and may be called from a signal handler.

No reading is less than one that any thread of the process took before it. When
the system clock is stepped back, this clock stands still until the system clock
has caught up; a step forwards is followed at once. Measure timeouts with
*CLOCK_MONOTONIC*, which neither stands still nor jumps.

*wakelat_time_staleness_ns*() returns the most that *wakelat_time_ns*() lags the
system clock: seven ticks. The lag is normally under two. The other five are how
long the kernel waits for a stalled timekeeping CPU before another takes over. No
bound holds just after a hypervisor has paused the machine.

# NOTES

On Linux *time*(2) is already cheap: it reads the same coarse clock without
entering the kernel, and is a little faster than *wakelat_time*(). What these
functions add is that they never go back. They save time only in place of
*clock_gettime*(2) with *CLOCK_REALTIME*, or *gettimeofday*(2).

A child of *fork*(2) carries on from its parent's latest reading. Other
processes are independent.

# SEE ALSO

*wakelat-callers*(1), which finds where a program asks for the time;
*clock_gettime*(2), *time*(2)
