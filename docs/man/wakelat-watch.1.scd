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
Discarded counts waits whose start or end was not seen. A wait is filed when it
ends, under the name, CPU and cgroup that its thread has then. Threads that have been
waiting for 100ms are listed under the table.

In a run of many thousands of short processes without *-i*, those that waited least
share rows with the id 0. A thread that lives keeps its row.

# OPTIONS

Selectors, *-i*, *-d*, *--json*, *-o* and *--* _CMD_ are described in *wakelat*(1).

*--keys* _LIST_
	Any of comm, pid, tid, cpu, cgroup, kind, waker, process, workload, unit,
	namespace, pod and container; or none. Default comm,pid. The names that ps and
	ftrace use, such as tgid, psr and execname, work too. A waker is _NAME_[_PID_],
	<interrupt>, or - for a preempted wait.

*--kind* woken|preempted
	Count one kind of wait.

*--from* wakeup|waking
	Where a woken wait starts. waking adds the cross-CPU interrupt and the exit
	from idle.

*--size* _N_
	Rows that the kernel holds at once, one for each live thread and set of key
	values. Default 16384, at most 1048576; each takes about 1.4 kB. The keys cpu and
	waker need more.

*--hist* log2|linear
	Print each row's histogram. A log2 line holds its upper bound, and a linear one
	its lower.

*--bucket* _TIME_
	The width of the 80 linear buckets, with a unit. Default 1024ns.

*--sort* _FIELD_[.descending]
	wait (default), hitcount, wait%, run, p50, p90, p99, p999, max, or a key.

*--top* _N_
	The largest _N_ rows of a table; 0 is all. A terminal gets 20.

*--heatmap*
	Draw latency against time, a line for each interval. A cell is half a doubling
	of the wait's length, from 256ns to 1s, and the scale of counts is fixed.

*-P*, *--pids*; *-L*, *--tids*; *-m*, *--milliseconds*; *-T*, *--timestamp*
	As in runqlat: a histogram for each process or thread, in milliseconds, and
	the time above each table. Plain runqlat is *--keys none --hist log2*. Buckets are
	powers of two in nanoseconds, so their edges lie 2.4% above runqlat's.

# EXAMPLES

	wakelat watch -d 5++
wakelat watch -p 1617 -L 1 10++
wakelat watch -i 1s --json -o run.jsonl

# SEE ALSO

*wakelat*(1), *wakelat-why*(1), *wakelat-report*(1)
