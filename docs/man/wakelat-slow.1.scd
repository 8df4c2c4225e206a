wakelat-slow(1)

# NAME

wakelat-slow - print each long wait, or slow request, with its cause

# SYNOPSIS

*wakelat slow* [_OPTIONS_] [_MIN_ [_INTERVAL_ [_COUNT_]]] [*--* _CMD_ _ARGS_]

# DESCRIPTION

Prints each wait for a CPU of at least _MIN_, with its cause, who woke the thread,
and who held the CPU meanwhile and for how long. _MIN_ defaults to 1ms; a bare
number is microseconds. Each interval, and the run, ends with the answer of
*wakelat-why*(1), which also counts the waits that came too fast to be printed.

The first columns are runqslower's, whose default is 10ms. *slow 0* lists every wait, as
*perf sched timehist* does. Trust BEHIND, since the thread that ran last is
often a bystander. A wakeup from a timer or a packet shows as <interrupt>.

# OPTIONS

Selectors, *-i*, *-d*, *--json*, *-o* and *--* _CMD_ are described in *wakelat*(1).
*--keys*, *--no-requests*, *--from* and *--size* are as in *wakelat-why*(1).

*--requests*
	Print each request of at least _MIN_, with its leading part and culprit, and no
	waits. _MIN_ then defaults to 10ms. A request is printed at its connection's next
	request or close, or a second after its reply.

*--stacks*
	Print the waker's kernel and user stack. This copies 8 kB at each wakeup of a
	selected thread.

*-P*, *--previous*
	Also show the thread that ran last.

*-v*, *--verbose*
	Show libbpf's log.

*--since* _TIME_, *--until* _TIME_, *--history* _DIR_
	List the stalls in the history, as in *wakelat-why*(1). It has only the waits that
	reached the *--stall* of *wakelat-serve*(1).

# EXAMPLES

	wakelat slow 10000 -P -p 1617++
wakelat slow --requests 50ms --unit nginx++
wakelat slow 5ms --comm redis-server --stacks

# SEE ALSO

*wakelat*(1), *wakelat-why*(1)
