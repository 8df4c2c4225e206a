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
wakes are discarded, and counted on standard error. Only poll needs root.

# OPTIONS

*--idle* _TIME_
	The pause before each wake. Default 10ms.

*--hist*
	Add a histogram.

*--json*
	Print one JSON object.

*--explain*
	Split the median into waking to wakeup, wakeup to running, and the rest.
	Needs root.

# EXAMPLES

	wakelat ping 0 1 park 500++
wakelat ping 0 1 auto 50000 --idle 10us

# SEE ALSO

*wakelat*(1), *wakelat-govern*(1)
