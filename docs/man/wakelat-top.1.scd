wakelat-top(1)

# NAME

wakelat-top - a live screen of the workloads that are held up, and by whom

# SYNOPSIS

*wakelat top* [_OPTIONS_] [_TARGET_]

# DESCRIPTION

Shows a line for each workload over the last five seconds, worst first, with a culprit
above those that it delays. _TARGET_ is a unit, pod, container or process name. It needs a
terminal of 80 columns and 8 lines. Without one, use *wakelat why -i*.

*!*
	It has findings, as *wakelat-why*(1) gives them, that are not usual for it.

*REQ/S*, *P99*
	Its requests. If none ended, *P99* is the age of the oldest open one.

*WAIT%*, *MAX*
	Its waiting for a CPU, as a share of waiting plus running; and its longest wait.

*CAUSE*, *CULPRIT*
	The leading part of its slowest requests, or else of its waiting; and who is
	behind that. A name that is cut ends in +.

*LAST MINUTE*
	Its threads' waiting in each second, on a fixed scale from 1ms to 1s.

A second process, *wakelat-tty*, puts the terminal back if *top* is killed.

# OPTIONS

Selectors and *-d* are described in *wakelat*(1).

*--sort* worst|wait%|p99|max|name
	The order at the start.

*--no-requests*
	Do not time requests, and judge by threads alone. This costs less.

*--history* _DIR_
	The history that says what is usual, which gets no *!*. Default
	/var/lib/wakelat, if it is there.

*--size* _N_
	Threads that the kernel holds at once. Default 16384.

# KEYS

*Up*, *Down*, *PgUp*, *PgDn*, *Home*, *End*, *j*, *k*
	Move, or scroll.

*Enter*
	Open the workload: its findings, histogram and threads.

*Esc*
	Go back, or clear the filter.

*s*
	Sort by the next order.

*/*
	Show only the workloads whose name contains a text.

*a*
	Also show kernel threads, and workloads that hardly run.

*p*, *Space*
	Pause the screen. Measuring goes on.

*t*
	Save a trace of the last moments in the working directory, for
	ui.perfetto.dev.

*?*, *h*
	Help.

*q*
	Quit.

# EXAMPLES

	wakelat top++
wakelat top --unit system.slice

# SEE ALSO

*wakelat*(1), *wakelat-why*(1), *wakelat-record*(1)
