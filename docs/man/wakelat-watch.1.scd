wakelat-watch(1)

# NAME

wakelat-watch - tables and histograms of the time that threads wait for a CPU

# SYNOPSIS

*wakelat* [*watch*] [_OPTIONS_] [_INTERVAL_ [_COUNT_]] [*--* _CMD_ _ARGS_]

# DESCRIPTION

A wait is the time that a thread is runnable but not running. It is _woken_ if it
began at a wakeup or a fork, and _preempted_ if the thread lost its CPU. Each row
shows the count of waits, their sum, the sum's share of wait plus run time, and
percentiles within 7%.

Hits is always the rows' counts plus Dropped, the waits with no room for a row.
Discarded counts waits whose start or end was not seen.

# OPTIONS

Selectors, *-i*, *-d*, *--json*, *-o* and *--* _CMD_ are described in *wakelat*(1).

*--keys* _LIST_
	Any of comm, pid, tid, cpu, cgroup, kind, waker, process, workload, unit,
	namespace, pod and container; or none. Default comm,pid.

*--kind* woken|preempted
	Count one kind of wait.

*--from* wakeup|waking
	Where a woken wait starts. waking adds the cross-CPU interrupt and the exit
	from idle.

*--size* _N_
	Rows that the kernel holds at once, one for each live thread and set of key
	values. Default 16384.

*--hist* log2|linear
	Print each row's histogram.

*--bucket* _TIME_
	The width of the 80 linear buckets, with a unit. Default 1024ns.

*--sort* _FIELD_[.descending]
	wait (default), hitcount, wait%, run, p50, p90, p99, p999, max, or a key.

*--top* _N_
	The largest _N_ rows of a table; 0 is all. A terminal gets 20.

*--heatmap*
	Draw latency against time, a line for each interval.

*-P*, *--pids*; *-L*, *--tids*; *-m*, *--milliseconds*; *-T*, *--timestamp*
	As in runqlat: a histogram for each process or thread, in milliseconds, and
	the time above each table.

# EXAMPLES

	wakelat watch -d 5++
wakelat watch -p 1617 -L 1 10++
wakelat watch -i 1s --json -o run.jsonl

# SEE ALSO

*wakelat*(1), *wakelat-why*(1), *wakelat-report*(1)
