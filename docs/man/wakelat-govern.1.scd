wakelat-govern(1)

# NAME

wakelat-govern - let a service's idle CPUs poll, or its threads spin, while that pays

# SYNOPSIS

*wakelat govern* [_OPTIONS_] [_INTERVAL_ [_COUNT_]] *-p* _PID_ | *-c* _CGROUP_ | *--* _CMD_ _ARGS_

# DESCRIPTION

Watches a dispatcher and its workers, and lets each role spin before it parks for
as long as that pays. Each decision is a lease of at most a second. It goes to a
pinned BPF map, and to the group's programs that use *libwakelat*(3) or run under
*--preload*.

With *--idle-poll* the group's idle CPUs also poll instead of sleeping, which reaches
any running service.

Either is on while it is tested, and afterwards only if it proved a gain. govern.md in the manual
explains that, and each verdict.

A report is the table of *wakelat-watch*(1), then the group's state, its roles,
and why the state last changed. The last one gives the gain and the latencies with
their intervals, and a verdict.

# OPTIONS

Selectors, *-i*, *-d*, *--json*, *-o* and *--user* are described in *wakelat*(1),
and the table's options in *wakelat-watch*(1). *-a* is refused. *--unit*, *--pod* and
*--container* name a group as *-c* does.

*--preload*
	Make _CMD_ and its descendants follow the decisions in *epoll_wait*(2),
	*poll*(2), *sem_wait*(3), *pthread_cond_wait*(3), their variants, and futex
	waits through *syscall*(2). It cannot reach a static, setuid or Go program.

*--idle-poll*
	Ask the CPUs on which the group wakes to poll while idle, for as long as that
	pays. It needs a cpuidle driver, which an ordinary KVM guest lacks. Polling ends
	within a second of the governor's end, unless its guard process is killed too. Not with *--never* or
	*--policy systrap*.

	If the group may run on all CPUs and there are at most eight, a zero is held in
	/dev/cpu_dma_latency. Otherwise those on which it wakes get n/a in their
	power/pm_qos_resume_latency_us, unless that has somebody else's setting. In a
	container, give a *--run-dir* that outlives it.

*--restore-idle*
	Restore the CPUs that were left polling because a governor was killed together
	with its guard process, and exit. Of the other options only *--run-dir* counts.

*--exec*
	Put the governor in a process of its own, and become _CMD_. So _CMD_ has the
	pid, the signals and the exit status that it has without wakelat, as a service
	manager needs. The governor reports and ends when _CMD_ ends, and _CMD_ outlives
	it. A wrong option starts nothing. If the governor cannot start for another
	reason, _CMD_ runs without one, after a warning.

	The unit must run as root, with *--user* in place of User=, and _CMD_ must not
	daemonize. A script that reads the report must wait for it. With *--idle-poll*, add ExecStopPost=-wakelat govern --restore-idle.
	Without *--exec*, a signal that ends wakelat ends _CMD_ too.

*--never*
	Measure and advise, but let nobody spin.

*--exact*
	Trace every wait. Otherwise, while a program has over 5,000 wakeups a second,
	the probes are on for only a sample of the time.
	*-i*, *--never* and *--policy systrap* imply it. The probes slow parking more than
	spinning, so the gain then looks larger.

*--name* _NAME_
	Up to 31 letters, digits and "\_.-", not starting with a dot or a dash. By
	default the program's, with the pid added if that is taken; or the unit's or cgroup's.

*--dispatcher* _SEL_, *--worker* _SEL_
	tid:_N_, pid:_N_ or comm:_GLOB_, up to eight times each. By default the dispatcher is the
	thread that waits as WAKELAT_DISPATCHER, or else the one that wakes the others most. The
	rest work. If both are given, a thread that matches neither never spins.

*--policy* adaptive|systrap
	adaptive, the default, goes by spins won and lost and by who waits behind
	them, and must prove a gain. systrap is gVisor's algorithm, and goes by median latencies.
	It runs no experiment, so it never says yes.

*--period* _TIME_
	Between decisions, from 50us to 250ms; default 400us. adaptive stretches it
	to 10ms while its decision is stable.

*--max-spin* _TIME_
	The longest spin, from 1us to 1ms; default 40us.

*--bucket* _TIME_
	The width of the buckets in which latencies are judged; default 1024ns.

*--record* _FILE_
	Write each period, for *wakelat-replay*(1). A name that ends in .gz is
	compressed.

*--pin-dir* _DIR_
	A directory of root's on a bpffs; default /sys/fs/bpf/wakelat.

*--run-dir* _RUN_
	A directory of root's; default $WAKELAT_DIR, or /run/wakelat. No other user may be
	able to rename either directory, or one above it.

# ENVIRONMENT

_CMD_ gets *WAKELAT_GROUP* and *WAKELAT_DIR*, and with *--preload* one more entry
in *LD_PRELOAD*. It may also get *WAKELAT_SECCOMP*, the number of seccomp filters
that wakelat itself runs under, and an addition to *ASAN_OPTIONS*. Under more filters
than that the shim stays out, unless *WAKELAT_SECCOMP* is all.

A client that *govern* did not start finds its group by *WAKELAT_GROUP*, or else by its
own name.

# FILES

_DIR_/decisions
	The pinned map, which governors share. It is pinned again if it is unlinked. One of
	another layout is refused, and never changed.

_RUN_/_NAME_.sock, _RUN_/_NAME_.lock
	Where clients join, and the lock on the name.

_RUN_/cpu_N_.poll, _RUN_/cpus.poll
	The record of who has asked a CPU to poll, and the lock on those records.

wakelat-govern@_NAME_.service
	Governs _NAME_.service from beside it, with the options in ARGS of
	/etc/default/wakelat-govern-_NAME_. Give that service the shim in *LD_PRELOAD*,
	and *WAKELAT_GROUP*=_NAME_.

# EXAMPLES

	wakelat govern --idle-poll --unit redis++
wakelat govern --preload -- java -jar app.jar++
wakelat govern --preload --never -- ./server++
wakelat govern --preload --exec -- redis-server++
wakelat govern -p 1617 -i 1s

In a unit:

```
Type=notify
ExecStart=/usr/bin/wakelat govern --preload --exec --user redis -- \\
    redis-server --supervised systemd
```

# SEE ALSO

*wakelat*(1), *wakelat-status*(1), *wakelat-replay*(1), *libwakelat*(3)
