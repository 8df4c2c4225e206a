wakelat(1)

# NAME

wakelat - who waits for a CPU, why, and should this program spin or park

# SYNOPSIS

*wakelat* [_COMMAND_] [_OPTIONS_] [*--* _CMD_ _ARGS_]

*wakelat* *--help* | *--version*

# DESCRIPTION

A wait, or run-queue latency, is the time that a thread is runnable but not running. wakelat measures
waits with eBPF on a live machine. It needs BTF and the BPF features of Linux 6.1, on
x86-64 or arm64, and root for the commands that trace.

Results go to standard output, flushed at each report. Everything else goes to
standard error, where a line that starts with "Tracing" says that the probes are
live. In names, a backslash, a control byte or a byte that is not valid UTF-8 is
written \\xNN.

# COMMANDS

Each has *--help*, with examples, and a page *wakelat-*_COMMAND_(1).

*watch*
	Tables, histograms and a heat map of waits. The default.

*top*
	A live screen of the workloads that are held up, and by whom.

*why*
	What holds a program up, and who is to blame.

*slow*
	Each long wait, with its cause.

*record*
	A trace for Perfetto, of a run or around each long wait.

*govern*
	Decide whether a group of threads should spin or park, and publish that.

*status*
	Print the published decisions.

*replay*
	Run a policy over recorded periods. No root.

*ping*
	Measure a wakeup between two CPUs, parked or spinning. No root.

*hist*
	ftrace's hist triggers, on any tracepoint or function.

*callers*
	Who calls this function.

*serve*
	Metrics for Prometheus.

*report*
	An HTML page from JSON lines. No root.

*doctor*
	What this kernel allows, and how to get the rest.

# SHARED OPTIONS

These choose the thread that waits, never its waker; in *hist* and *callers*, the
thread that hit the event. Different options narrow each other. A selection by
name or path outlives a restart. One that matches no thread says so, with the
nearest names.

*-p*, *--pid* _PID_,...
	These processes, with all their threads.

*--children*
	With *-p*: also their descendants, present and later.

*-t*, *--tid* _TID_,...
	These threads.

*--comm* _GLOB_
	Threads whose name matches.

*--process* _GLOB_
	Processes whose main thread's name matches, with all their threads.

*--unit* _NAME_
	This systemd unit. A name without a type is a service.

*--pod* [_NAMESPACE_/]_NAME_
	This Kubernetes pod; without a namespace, those of that name in any.

*--container* _NAME_|_ID_
	Containers of this name, or the one whose id starts with these digits.

*--workload* _NAME_
	This workload, by the name that a report or a metric gives it. The name of
	a process selects as *--process* does.

*-c*, *--cgroup* _CGROUP_
	This cgroup and its descendants, also later ones.

*--cpu* _LIST_
	These CPUs, as in 0,2-3.

*--host-root* _DIR_
	Where the host's files are mounted. The names of pods and containers come
	from _DIR_/var/log/pods and _DIR_/var/log/containers.

*--* _CMD_ _ARGS_
	Start _CMD_ once tracing is live, measure it and its descendants, and exit
	with its status. *-a* or *--all* measures the whole machine meanwhile, and
	*--user* _NAME_ runs _CMD_ as that user.

These shape the output. A _TIME_ reads 400us, 10ms, 1.5s, 1m30s or 1d; a bare
number is seconds. Units, keys and other choices may have any case.

*-i*, *--interval* _TIME_
	Report each interval. Without it there is one report, at the end.

*-d*, *--duration* _TIME_
	Stop after this long.

*--json*
	One JSON object a line, each with a type and a version.

*-o*, *--output* _FILE_
	Write the report to _FILE_; *-* is standard output. A path through a symlink
	of another user than root or the caller is refused, and so is one file for
	two outputs. A FIFO's reader is awaited for ten seconds.

*-h*, *--help*
	Print the command's options and examples.

# ENVIRONMENT

*NO_COLOR*
	If not empty, no colour is used.

*WAKELAT_DIR*
	Where governors and their clients meet. Default /run/wakelat.

*WAKELAT_DEBUG*
	If set, libbpf's log is printed.

# FILES

/sys/fs/bpf/wakelat/decisions
	The pinned map of the governors' decisions.

# EXIT STATUS

0 on success, also after SIGINT, SIGTERM, SIGQUIT or another fatal signal that can
be caught, each of which prints the last report first.
1 on a failure. 2 for a wrong call or bad input.

# EXAMPLES

```
sudo wakelat -d 5
sudo wakelat why -p 1617 -d 10
sudo wakelat govern --preload -- ./server
```

# SEE ALSO

The manual in share/doc/wakelat under the installation's prefix.
