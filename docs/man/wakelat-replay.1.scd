wakelat-replay(1)

# NAME

wakelat-replay - run a policy over recorded periods

# SYNOPSIS

*wakelat replay* [*--policy* _NAME_] [*--json*] _FILE_

# DESCRIPTION

Runs the state machine over a recording of *wakelat govern --record*, plain or
compressed, and gives the decisions of the live run. _FILE_ may be "-" for standard
input. Recordings that were joined by *cat* are replayed one after the other, each
from the start. It needs no root.

adaptive always means today's policy. If another policy made the recording, as is so
for versions 1 to 3, the decisions differ from the live run's, and a note says so.

Each line has the period and the state after it, then pairs with the dispatcher
first: whether it may spin, the window's median before the step, the baseline's
median after it (both in buckets, 0 if unknown), backoff and failures. adaptive adds
both budgets and the next period in nanoseconds, and why the state last changed.
After *--idle-poll*, the last word is whether idle CPUs poll.

# OPTIONS

*--policy* adaptive|systrap
	By default the recording's, or adaptive if it names none. Another policy shows how
	it reads the periods, and not what would have happened under it.

*--json*
	One object a period, of type "period". Under adaptive it also has the slow loop's
	phase (ready, starting, block or hold), its arm (spin or park), and its pairs, gain
	and latency so far. idle_poll has on, wanted, and the same five for polling.

# EXIT STATUS

2 for a damaged line, which is named by its number after the lines before it have
been replayed.

# EXAMPLES

	wakelat replay run.periods.gz++
wakelat replay --policy systrap run.periods

# SEE ALSO

*wakelat*(1), *wakelat-govern*(1)
