wakelat-record(1)

# NAME

wakelat-record - write a trace for Perfetto, of a run or around each long wait

# SYNOPSIS

*wakelat record -o* _FILE_ [_OPTIONS_] [*--* _CMD_ _ARGS_]++
*wakelat record -o* _DIR_ *--trigger* _MIN_ [_OPTIONS_] [*--* _CMD_ _ARGS_]

# DESCRIPTION

Writes every CPU's switches, wakeups and interrupts as a trace for ui.perfetto.dev.
Selectors choose whose waits and requests are marked, or trip the recorder. The trace
grows until the run ends, and always shows all threads, so only its owner may read it. Its times are CLOCK_MONOTONIC.

A long wait is a slice "wait: _CAUSE_" on its thread, from sched_waking on. Its
arguments are wait_ns, cause_ns, behind (up to five who held the CPU) and open (1 if
it had not ended). The track "Long waits" marks those of 10ms or more.

A slow request is a slice "request: _PART_" on the track "Slow requests". Its arguments
are latency_ns, part_ns, comm, tid, and the leading part's behind and detail.

Where events are missing, the track "Lost events" has a mark, the CPU shows "(not
seen)", and standard error says so. Threads' states cannot be trusted there. A thread whose
name was lost is <...>. A larger *--buffer* helps, unless the kernel did
not run the probes. Perfetto may fold these tracks into "Misc Global Tracks".

# OPTIONS

Selectors, *-d* and *--* _CMD_ are described in *wakelat*(1). *--size* is as in
*wakelat-why*(1).

*-o*, *--output* _PATH_
	The trace, or - for standard output. With *--trigger*, a directory for the
	traces, which is made if it is missing.

*--min* _TIME_
	Mark each wait and request of at least this length. Default 1ms for waits, and
	10ms for requests.

*--keep* _SIZE_
	With *--trigger*: once the traces of this run take more than this, remove the
	oldest of them. Default 1G.

*--no-requests*
	Do not time requests. They then neither have slices nor trip the recorder.

*--trigger* _MIN_
	Keep the recent past in memory, and write a trace around each wait or request of at
	least _MIN_. Each trace is named on standard output. A wait that does not end trips
	it about 100ms after it reaches _MIN_. A request trips it up to a second after it ends.

	After a burst of five traces, of which one process may cause three, at most one
	starts each second. A trace has the last 5s of a longer wait, and about 64 MiB at most.

*--before* _TIME_, *--after* _TIME_
	How much a trace shows before the wait starts, and after it ends. Default 200ms
	and 50ms; at most 10s.

*--traces* _N_
	Stop after this many traces.

*--buffer* _N_
	The switches that each CPU's log holds, rounded up to a power of two. Default
	65536, and fewer on over 21 CPUs. Raise it if events are lost, or a trace does not
	reach back far enough. Each takes 72 bytes for each CPU.

# EXAMPLES

	wakelat record -o run.pftrace -d 5++
wakelat record -o stalls --trigger 20ms --unit redis-server

# SEE ALSO

*wakelat*(1), *wakelat-slow*(1), *wakelat-serve*(1)
