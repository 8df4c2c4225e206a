wakelat-hist(1)

# NAME

wakelat-hist - ftrace's hist triggers, on any tracepoint or function

# SYNOPSIS

*wakelat hist* [_OPTIONS_] _EVENT_ _TRIGGER_ [_EVENT_ _TRIGGER_]... [*--* _CMD_ _ARGS_]

*wakelat hist* [_OPTIONS_] *-f* _FILE_ [*--* _CMD_ _ARGS_]

*wakelat hist --list* [_GLOB_]

# DESCRIPTION

Counts and sums events by key in BPF, from the text of the kernel's hist
triggers, and prints the same tables. The kernel needs no CONFIG_HIST_TRIGGERS.
The tables are printed on SIGINT or SIGTERM, after *-d*, or when _CMD_ ends.

hist.md in the manual has the events, the language of triggers and recipes, the
JSON format and the limits.

# OPTIONS

Selectors, *-i*, *-d*, *--json*, *-o* and *--* _CMD_ are described in *wakelat*(1).

*-s*, *--synthetic* '_NAME_ _TYPE_ _FIELD_; ...'
	Define the event synthetic/_NAME_.

*--show* _EVENT_
	Print only this event's tables. May be repeated.

*-f*, *--file* _FILE_
	Follow a recipe: the lines that one would type for the kernel. With *-*, act on each line of standard
	input as it arrives.

*--list* [_GLOB_]
	Print the events that match, and the fields if only one does.

# EXIT STATUS

0, or the status of _CMD_; 1 after a failure; 2 for a wrong call, trigger or
recipe, which is found before anything is attached.

# EXAMPLES

```
wakelat hist raw_syscalls/sys_enter hist:key=common_pid.execname
wakelat hist block/block_rq_insert hist:key=stacktrace
wakelat hist --list 'sched/sched_wak*'
```

# SEE ALSO

*wakelat*(1), *wakelat-callers*(1), *perf-probe*(1)
