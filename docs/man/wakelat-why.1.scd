wakelat-why(1)

# NAME

wakelat-why - what holds this program up, and who is to blame

# SYNOPSIS

*wakelat why* [_OPTIONS_] [_TARGET_] [_INTERVAL_ [_COUNT_]] [*--* _CMD_ _ARGS_]

# DESCRIPTION

Times the requests that the selected threads answer, and the calls that they make.
It shows where the time of typical and of the slowest requests went. It reads no
payload. A program without requests is judged by its threads' time: running,
waiting for a CPU, and blocked.

It ends with findings, costliest first, each with its culprit and what to change.
why.md in the manual explains each kind.

_TARGET_ is the name of a unit, pod, container or process. postgresql also fits
postgresql@15-main.service. If it fits different workloads, the host's unit of exactly
that name wins; without one, they are listed and the status is 2. With no selection,
the workloads that have findings are listed, worst first.

# OPTIONS

Selectors, *-i*, *-d*, *--json*, *-o* and *--* _CMD_ are described in *wakelat*(1).

*--keys* _LIST_
	An answer for each value of these keys: workload, process, unit, namespace, pod,
	container, cgroup, comm, pid or tid.

*--no-requests*
	Do not time requests, and judge by threads alone. This costs less.

*--stacks*
	Show where blocked threads were, and where culprits were at one timer tick.
	This copies 8 kB each time that a
	selected thread blocks, so select narrowly. Of over 1,024 threads, some get none.

*--from* wakeup|waking
	Where a woken wait starts. waking adds the cross-CPU interrupt and the exit
	from idle.

*--size* _N_
	Threads that the kernel holds at once. Default 16384.

*--since* _TIME_
	Answer from the history that *wakelat-serve*(1) keeps, and load no probe. _TIME_
	is an age (10m), a time of day (14:05) or ISO 8601; without a zone it is local.
	A word then names a unit, pod, container or process. The answer says what part
	of the span was recorded. A local time that daylight saving repeats or leaves
	out needs its offset, such as +02:00.

	A period or stall that overlaps the span counts whole. Every file with .jsonl in
	its name is read, and a line that is in several counts once. A damaged file is
	named, and what is whole in it is used. *--keys* and *--stacks* have no effect.

*--until* _TIME_
	With *--since*: where the span ends. Default now. If *--since* names a day or a
	time of day, a time of day here is on that day, or else on the next.

*--history* _DIR_
	The history's directory. A live answer, too, is set beside what was usual
	there when it started. Default /var/lib/wakelat.

# EXAMPLES

	wakelat why redis-server -d 10++
wakelat why -c /system.slice/nginx.service -i 1m --json

# SEE ALSO

*wakelat*(1), *wakelat-slow*(1)
