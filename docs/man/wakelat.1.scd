wakelat(1)

# NAME

wakelat - why a service is slow, who is to blame, and how to make it faster

# SYNOPSIS

*wakelat* [_COMMAND_] [_OPTIONS_] [*--* _CMD_ _ARGS_]

*wakelat* *--help* | *--version*

# DESCRIPTION

wakelat times a service's requests and its threads' waits for a CPU, with eBPF on a
live machine. The commands that trace need root, or CAP_BPF and CAP_PERFMON.

Results go to standard output, flushed at each report. Everything else goes to
standard error, where a line that starts with "Tracing" says that the probes are
live.

# COMMANDS

Each has *--help*, with examples, and a page *wakelat-*_COMMAND_(1).

*watch*
	Tables, histograms and a heat map of waits. The default.

*top*
	A live screen of the workloads that are held up, and by whom.

*why*
	What holds a program up, and who is to blame.

*slow*
	Each long wait or slow request, with its cause.

*record*
	A trace for Perfetto, of a run or around each long wait.

*govern*
	Let a service's idle CPUs poll, or its threads spin, while that pays.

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
	Metrics for Prometheus, and a history.

*report*
	An HTML page from JSON lines. No root.

*doctor*
	What this kernel allows, and how to get the rest.

# SELECTORS

These choose the thread that waits, never its waker. In *hist* and *callers* they
choose the thread that hit the event. Different selectors narrow each other. A
name may be given as wakelat prints it.

A selection by name or path outlives a restart. One that matches no thread says
so, with the nearest names, and the run goes on.

*-p*, *--pid* _PID_,...
	Up to 256 processes, with all their threads. The run ends when they all have.

*--children*
	With *-p*: also their descendants, present and later.

*-t*, *--tid* _TID_,...
	Up to 256 threads.

*--comm* _GLOB_
	Threads whose name matches. A glob has \*, ?, [a-z] and [!a], and \\xNN for a
	byte. The kernel cuts names at 15 bytes.

*--process* _GLOB_
	Processes whose main thread's name matches, with all their threads.

*--unit* _NAME_
	A systemd unit, with all below its cgroup. A name without a type is a
	service. If the host has no such unit, those of guests and users count.

*--pod* [_NAMESPACE_/]_NAME_
	A Kubernetes pod; without a namespace, those of that name in any.

*--container* _NAME_|_ID_
	Containers or guests of this name, or the one whose id starts with these four
	or more digits. A new one is selected within 100ms of its name's appearing.
	*--unit*, *--pod* and *--container* follow at least 500 cgroups at once.

*--workload* _NAME_
	A workload, by the name that a report or a metric gives it. The name of a
	bare process selects as *--process* does.

*-c*, *--cgroup* _CGROUP_
	A cgroup and its descendants down to 31 levels, also later ones. Give its
	directory, or its path from /proc/PID/cgroup. That is looked up in v2, and then under
	v1's cpu controller. It must exist, except for *serve*.

*--cpu* _LIST_
	Waits that end on these CPUs, as in 0,2-3.

*--host-root* _DIR_
	Where the host's files are mounted. The names of pods and containers come
	from _DIR_/var/log/pods and _DIR_/var/log/containers.

*--* _CMD_ _ARGS_
	Start _CMD_ once tracing is live, measure it and its descendants, and exit
	with its status. If wakelat ends first, _CMD_ gets SIGTERM, and SIGKILL five
	seconds later. *-a* or *--all* measures the whole machine meanwhile, and
	*--user* _NAME_ runs _CMD_ as that user.

# OUTPUT

*-i*, *--interval* _TIME_
	Report each interval, from 1ms. Without it there is one report, at the end.

*-d*, *--duration* _TIME_
	Stop after this long.

*--json*
	One JSON object a line, each with a type and a version.

*-o*, *--output* _FILE_
	Write the report to _FILE_, which is emptied only once the run has started.
	*-* is standard output, and /dev/stdout or /dev/fd/N is that descriptor. A
	FIFO's reader is awaited for ten seconds.

	Root, wakelat's own user and the caller of sudo are trusted. A path is refused
	if it leads through another user's symlink, or through any below /proc/PID/root.
	So is a hard link that another user could have made, and one file for two
	outputs.

*-h*, *--help*
	Print the command's options and examples.

# VALUES

A time reads 400us, 10 ms, 1.5sec, 1m30s, 2 hours, 1d or 1w, up to a year. A bare
number is seconds, unless the command says otherwise. In a size such as 16k or
1.5GiB, k is 1,024; in a count it is 1,000. A date is ISO 8601, and local if it has
no zone. A list is joined by commas, spaces or newlines. Units, keys and other
choices may have any case. What can be read in two ways, such as 1,5s or 1m30, is
refused.

*report* and *replay* read a file, or *-* for standard input. It may be plain or gzip,
joined from several by *cat*, and saved with any line ending or a byte order mark.
The messages of wakelat, sudo and nohup may be among its lines.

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

0 on success, 1 on a failure, and 2 for a wrong call or bad input. With _CMD_, its status.

SIGINT, SIGTERM, and any other fatal signal that can be caught print the last report
first, and give 0. One that was ignored at the start, as under nohup, stays so. After
a signal, a reader or a terminal that takes nothing for two seconds is given up on.

# EXAMPLES

```
sudo wakelat -d 5
sudo wakelat why -p 1617 -d 10
sudo wakelat govern --preload -- ./server
```

# SEE ALSO

The manual in share/doc/wakelat under the installation's prefix.
