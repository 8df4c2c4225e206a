wakelat-ping(1)

# NAME

wakelat-ping - measure one wakeup between two CPUs: parked, polling or spinning

# SYNOPSIS

*wakelat ping* [_OPTIONS_] _PRODUCER_CPU_ _CONSUMER_CPU_ park|poll|spin|auto _SAMPLES_

# DESCRIPTION

A producer thread pauses, takes the time and wakes a consumer thread, which waits
on a condition variable (park), does so on a CPU that polls while idle (poll),
spins on a word (spin), or does as the adaptive
policy decides (auto). Prints min, p50, p90, p99 and max in nanoseconds. Spurious
wakes are discarded, and counted on standard error. Only poll and *--explain* need root. auto
parks unless *--idle* is within the spin budget. _SAMPLES_ is at most 10,000,000.

# OPTIONS

*--idle* _TIME_
	The pause before each wake. Default 10ms.

*--hist*
	Add a histogram.

*--json*
	Print one object of type "ping", with mode, producer_cpu, consumer_cpu, idle_ns,
	samples, spurious, min_ns, p50_ns, p90_ns, p99_ns, max_ns, log2 and fine. *--explain*
	adds explain, with wakeups, waking_to_wakeup_ns, wakeup_to_running_ns and rest_ns.

*--explain*
	Split the median into waking to wakeup, wakeup to running, and the rest.
	Needs root.

# EXAMPLES

	wakelat ping 0 1 park 500++
wakelat ping 0 1 auto 50000 --idle 10us

# SEE ALSO

*wakelat*(1), *wakelat-govern*(1)
