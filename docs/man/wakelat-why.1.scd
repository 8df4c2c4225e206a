wakelat-why(1)

# NAME

wakelat-why - is this program held up by the scheduler, and by whom

# SYNOPSIS

*wakelat why* [_OPTIONS_] [_INTERVAL_ [_COUNT_]] [*--* _CMD_ _ARGS_]

# DESCRIPTION

Prints the share of time that the selected threads waited for a CPU, the causes
(contention, throttled, idle or unknown), the processes and cgroups that held the
CPU meanwhile, weighted by the time that they held it, and a verdict.

# OPTIONS

Selectors, *-i*, *-d*, *--json*, *-o* and *--* _CMD_ are described in *wakelat*(1).

*--from* wakeup|waking
	Where a woken wait starts. waking adds the cross-CPU interrupt and the exit
	from idle.

*--size* _N_
	Threads that the kernel holds at once. Default 16384.

*--since* _TIME_
	Answer from the history that *wakelat-serve*(1) keeps, and load no probe. _TIME_
	is an age (10m), a time of day (14:05) or ISO 8601; without a zone it is local.
	A word then names a unit, pod, container or process. The answer says what part
	of the span was recorded.

*--until* _TIME_
	With *--since*: where the span ends. Default now.

*--history* _DIR_
	With *--since*: the history's directory. Default /var/lib/wakelat.

# EXAMPLES

	wakelat why -p 1617 -d 10++
wakelat why -c /system.slice/nginx.service -i 1m --json

# SEE ALSO

*wakelat*(1), *wakelat-slow*(1)
