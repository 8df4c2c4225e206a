wakelat-doctor(1)

# NAME

wakelat-doctor - say which commands work here, and how to get the rest

# SYNOPSIS

*wakelat doctor* [*--json*]

# DESCRIPTION

Tries each thing that the other commands need: the kernel's BPF helpers, BTF,
capabilities, lockdown, loading BPF, bpffs, tracefs, perf events, uprobes,
kprobes, hardware breakpoints, kernel addresses, other users' processes, the
cgroup mode, containers and idle polling. It also plants a wait and a request on its own
threads, and checks their CPU, waker, culprit and length. Each gets a line marked *ok*, *NO* with the cause and
the fix, or *-* if it could not be tried. A command that fails for that cause
prints the same sentence. The last lines list the commands that work and those
that do not. The kernel is judged by what it has, and never by its version.

Run it as you would run the other commands: as the same user, in the same
container or unit. It leaves nothing mounted or attached.

# OPTIONS

*--json*
	Print one object of type *doctor*, version 1. Its *checks* each have a *name*, a
	*verdict* (*ok*, *no* or *untried*) and a *text*. Its *commands* each have a
	*name*, *works*, and the names of the checks that it *lacks*.

# EXIT STATUS

0 if the scheduler can be traced, even if something else is missing; 1 if it
cannot; 2 for a wrong call.

# EXAMPLES

```
sudo wakelat doctor
sudo wakelat doctor --json | jq -r '.commands[] | select(.works).name'
```

# SEE ALSO

*wakelat*(1), *capabilities*(7), *kernel_lockdown*(7)
