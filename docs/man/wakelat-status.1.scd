wakelat-status(1)

# NAME

wakelat-status - print the decisions in the pinned map

# SYNOPSIS

*wakelat status* [*--json*] [*--pin-dir* _DIR_] [_NAME_]

# DESCRIPTION

Prints each governed group, or only _NAME_: its state, how long each role may spin
before it parks, its periods so far, what is left of its lease, its governor's
pid, and whether its idle CPUs poll. An expired lease means that the governor died or is stopped, and that both
roles park. It needs root.

# OPTIONS

*--json*
	One object a group, of type "decision", with name, state, dispatcher_spin_ns,
	worker_spin_ns, idle_poll, period, valid_until_ns, expired and owner_pid. The budgets are
	as they were last written, also when expired.

*--pin-dir* _DIR_
	Where the map is pinned; default /sys/fs/bpf/wakelat.

# EXIT STATUS

0, also with no map or an empty one. 1 if _NAME_ is not there, or the map cannot be
read or has another layout.

# SEE ALSO

*wakelat*(1), *wakelat-govern*(1)
