wakelat-callers(1)

# NAME

wakelat-callers - count the calls of a function by call site or by stack

# SYNOPSIS

*wakelat callers* [_OPTIONS_] [_LIB_:]_FUNC_ [_INTERVAL_ [_COUNT_]] *-p* _PID_

*wakelat callers* [_OPTIONS_] [_LIB_:]_FUNC_ *--* _CMD_ [_ARG_...]

*wakelat callers* [_OPTIONS_] *kernel:*_FUNC_

# DESCRIPTION

Counts every call of _FUNC_ in the kernel, and prints the busiest call sites as
_module_\`_function_+0x_offset_, the busiest last, then the call rate and the
time that tracing added. Calls through pointers count, and so do calls of IFUNCs
such as *memcpy* and of vDSO functions such as *time*. The probe, a uprobe, a
hardware breakpoint or a kprobe, is chosen automatically.

_FUNC_ is looked for in the program and its libraries. A C++ name without
parameters stands for all its overloads. _LIB_ narrows the search: a library's
name such as *libc*, the path of a file that may be loaded later, *vdso* or
*kernel*.

A stripped function is shown as _module_\`0x_address_, unless
_/usr/lib/debug/.build-id_ has its debug file. Nothing is fetched from the
network. JIT code is named from _/tmp/perf-PID.map_, as the process sees that
file.

# OPTIONS

*--top* _N_
	Print _N_ rows. The default is 10, or all with *--folded* or *--json*.

*--stacks*
	Count whole stacks. Frame pointers are not needed. Past 1,024 calls a second
	from one site, stacks are sampled and scaled to the site's exact count, and the
	summary says so.

*--folded*
	As *--stacks*, a line each, for flame graph tools. The summary goes to standard
	error.

*--size* _N_
	Call sites that the kernel has room for: 16384 by default, at most 1048576.
	Calls from further ones are counted as dropped.

*-p*, *--pid* _PID_,...; *-t*, *--tid* _TID_,...; *--comm* _GLOB_; *-c*, *--cgroup* _PATH_; *--cpu* _LIST_
	Count only the calls that these threads make. Different flags narrow each other.

*-a*, *--all*
	Count the calls of every process.

*--user* _NAME_
	Run _CMD_ as this user.

*-i*, *--interval* _TIME_; *-d*, *--duration* _TIME_
	Report each interval; stop after a duration.

*--json*; *-o*, *--output* _FILE_
	Print one JSON object a line; write the report to a file.

# EXIT STATUS

That of _CMD_ if it ended; otherwise 0, 1 on a failure, or 2 for a wrong call,
such as an unknown function.

# NOTES

A tail call hides its caller: a function that ends by jumping to _FUNC_ is not
seen, and the call is counted where that function was called. Inlined calls are
not seen at all.

Each call traps into the kernel. With *-p* or *-t*, for up to eight processes,
only those pay for a uprobe; otherwise every process that maps the file does.

For an IFUNC or a vDSO function, a process started by *--* _CMD_ is stopped for a
moment while its probe goes in. No other process is ever stopped. A second
process, *callers-guard*, lets it go on if wakelat is killed in that moment.

# EXAMPLES

```
wakelat callers time -p 1617 -d 10
wakelat callers --stacks malloc -- ./server
wakelat callers --folded memcpy -p 1617 -d 5 | flamegraph.pl > memcpy.svg
wakelat callers kernel:vfs_read -d 2
```

# SEE ALSO

*wakelat*(1), *wakelat-doctor*(1), *wakelat-hist*(1), *wakelat_time*(3)
