wakelat-record(1)

# NAME

wakelat-record - write a trace for Perfetto, of a run or around each long wait

# SYNOPSIS

*wakelat record -o* _FILE_ [_OPTIONS_] [*--* _CMD_ _ARGS_]++
*wakelat record -o* _DIR_ *--trigger* _MIN_ [_OPTIONS_] [*--* _CMD_ _ARGS_]

# DESCRIPTION

Writes every CPU's switches, wakeups and interrupts as a trace for ui.perfetto.dev.
Each long wait is a slice on its thread, named "wait: CAUSE", with its culprits as
arguments. Each slow request is a slice "request: PART", with its parts. Selectors
choose whose waits and requests are marked, or trip the recorder; the trace
always shows all threads.

Events that were lost are marked on the track "Lost events", and reported on
standard error.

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
	Keep the recent past in memory, and write a trace around each wait of at least
	_MIN_, also one that does not end, and around each request that takes as long. Each trace is named on standard output. After
	a burst of five, at most one starts each second.

*--before* _TIME_, *--after* _TIME_
	How much a trace shows before the wait starts, and after it ends. Default 200ms
	and 50ms; at most 10s.

*--traces* _N_
	Stop after this many traces.

*--buffer* _N_
	The switches that each CPU's log holds, rounded up to a power of two. Default
	65536, and fewer on over 21 CPUs. Raise it if events are lost, or a trace does not reach back far enough.

# EXAMPLES

	wakelat record -o run.pftrace -d 5++
wakelat record -o stalls --trigger 20ms --unit redis-server

# SEE ALSO

*wakelat*(1), *wakelat-slow*(1), *wakelat-serve*(1)
