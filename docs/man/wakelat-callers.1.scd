wakelat-callers(1)

# NAME

wakelat-callers - count the calls of a function by call site or by stack

# SYNOPSIS

*wakelat callers* [_OPTIONS_] [_LIB_:]_FUNC_ [_INTERVAL_ [_COUNT_]] *-p* _PID_

*wakelat callers* [_OPTIONS_] [_LIB_:]_FUNC_ *--* _CMD_ [_ARG_...]

*wakelat callers* [_OPTIONS_] *kernel:*_FUNC_

# DESCRIPTION

Counts every call of _FUNC_ in the kernel, and prints the busiest call sites as
_module_\`_function_+0x_offset_, the busiest last, then the call rate and an estimate of the
time that tracing added. Calls through pointers count, and so do calls of IFUNCs
such as *memcpy* and of vDSO functions such as *time*. The probe, a uprobe, a
hardware breakpoint or a kprobe, is chosen automatically.

_FUNC_ is looked for in the program and its libraries. Programs that _CMD_'s first 16
arguments name are searched too. A C++ name without parameters stands for up to 64
overloads. _LIB_ narrows the search: a library's name such as *libc*, the path of a
file that may be loaded later, *vdso* or *kernel*.

Addresses are named for the moment of the call, from the files as the process saw them.
A stripped function is shown as _module_\`0x_address_, unless _/usr/lib/debug/.build-id_
has its debug file, as from a -dbgsym or -debuginfo package. *addr2line -f -e* _FILE_ takes that
address. Nothing is fetched from the network.

JIT code is named from _/tmp/perf-PID.map_. Java 17 or later writes that on *jcmd PID
Compiler.perfmap*, which you run before you trace. It needs -XX:+PreserveFramePointer for stacks. Node writes it
with --perf-basic-prof. A map is not used if it is a link, belongs to another user, is older
than the process or has over 128 MiB.

# OPTIONS

Selectors, *-i*, *-d*, *-o* and *--* _CMD_ are described in *wakelat*(1).

*--top* _N_
	Print _N_ rows. The default is 10, or all with *--folded* or *--json*.

*--stacks*
	Count whole stacks. Frame pointers are not needed. Past 1,024 calls a second
	from one site, stacks are sampled and scaled to the site's exact count, and the
	summary says so. One of over 256 frames or 64 KiB ends in [cut].

*--folded*
	As *--stacks*, a line each, for flame graph tools. The summary goes to standard
	error.

*--size* _N_
	Call sites that the kernel has room for: 16384 by default, at most 1048576.
	Calls from further ones are counted as dropped.

*-a*, *--all*
	Count the calls of every process.

*--json*
	One object of type "callers" for each interval, with start_ns, end_ns, time,
	function, mechanism (uprobe, breakpoint or kprobe), calls, dropped, calls_per_s,
	cost_ns and rows. A row has count, and site or stack. *--stacks* adds sampled and
	stacks_taken.

# EXIT STATUS

That of _CMD_ if it ended; otherwise 0, 1 on a failure, or 2 for a wrong call,
such as an unknown function.

# LIMITS

Each call traps into the kernel. *In production, use -p*: with up to eight processes,
only those pay for a uprobe. Otherwise every process that maps the file does. On a very
hot function, start with *-d 100ms* and read the line Cost.

A tail call hides its caller, unless the program is built with
\-fno-optimize-sibling-calls, and an inlined call is not seen. Names that share their
code, such as glibc's memcpy and memmove, share their count. A function that loops
back to its first instruction counts at each turn. Only 64-bit programs are traced.

For an IFUNC or a vDSO function, a process started by *--* _CMD_ is stopped for a
moment. A second process, *callers-guard*, lets it go on if wakelat is killed then.
Killing both, as *pkill -9 -f wakelat* does, leaves it stopped. No
other process is stopped, so one that calls exec or first binds the IFUNC loses a few
calls, and a note says so.

An IFUNC that a running process reached only through dlsym may be missed, outside libc.
On x86-64 with Linux 6.11 to 6.12.13, or 6.13 to 6.13.2, an IFUNC needs *-p*.

A breakpoint can miss threads that each start the next and exit at once, a process that
comes to match *-c* or *--comm* without a fork or exec, and a CPU's first second online.

The kernel skips a kprobe while that CPU is in another probe. From Linux 6.7 a note
counts those calls.

# EXAMPLES

```
wakelat callers time -p 1617 -d 10
wakelat callers --stacks malloc -- ./server
wakelat callers --folded memcpy -p 1617 -d 5 | flamegraph.pl > memcpy.svg
wakelat callers kernel:vfs_read -d 2
```

# SEE ALSO

*wakelat*(1), *wakelat-doctor*(1), *wakelat-hist*(1), *wakelat_time*(3)
