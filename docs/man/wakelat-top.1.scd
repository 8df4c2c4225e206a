wakelat-top(1)

# NAME

wakelat-top - a live screen of the workloads that are held up, and by whom

# SYNOPSIS

*wakelat top* [_OPTIONS_] [_TARGET_]

# DESCRIPTION

Shows a line for each workload over the last five seconds, worst first: its requests
a second and their p99, its share of waiting and longest wait, the leading cause and culprit, and a plot
of the last minute. A *!* marks a workload that has findings, as *wakelat-why*(1)
gives them. _TARGET_ is a unit, pod, container or process name.

It needs a terminal of 80 columns. Without one, use *wakelat why -i*.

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
