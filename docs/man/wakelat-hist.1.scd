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

_EVENT_ is _SUBSYSTEM_/_NAME_ (also one made by *perf probe*), kprobe:_FUNC_,
kretprobe:_FUNC_, uprobe:_LIB_:_FUNC_ or uretprobe:_LIB_:_FUNC_. Probes have the
fields *arg1* to *arg6*, or *ret*. Every event has *common_pid*, *common_cpu*,
*common_timestamp*, *common_flags*, *common_preempt_count* and *stacktrace*.
With *-p*, *-c* or a workload selected, _LIB_ is the file that those processes
have loaded, also in a container.

# OPTIONS

*-s*, *--synthetic* '_NAME_ _TYPE_ _FIELD_; ...'
	Define the event synthetic/_NAME_. Types are u8 to u64, s8 to s64, char,
	int and long (also unsigned), bool, pid_t, gfp_t, char[N], char[], and
	long[] for a stack.

*--show* _EVENT_
	Print only this event's tables. May be repeated.

*-f*, *--file* _FILE_
	Follow a recipe; see *RECIPES*. With *-*, act on each line of standard
	input as it arrives.

*--list* [_GLOB_]
	Print the events that match, and the fields if only one does.

*-p* _PID_,..., *-t* _TID_,..., *--comm* _GLOB_, *-c* _CGROUP_, *--cpu* _LIST_
	Count only events that these threads hit. They narrow each other.

*--* _CMD_ _ARGS_
	Run _CMD_ and count it and its descendants. *-a* counts the whole machine
	meanwhile, and *--user* _NAME_ runs it as that user.

*-i* _TIME_, *-d* _TIME_
	Report what was counted in each interval; stop after a time.

*--json*, *-o* _FILE_
	Print a JSON line for each table; write to a file.

# TRIGGERS

A trigger is *hist:*_PART_*:*_PART_... [*if* _FILTER_], with these parts:

*keys=*_A_,_B_,_C_
	One to three fields or expressions. Modifiers: .hex, .sym, .sym-offset,
	.syscall, .log2, .buckets=N, .ustring, common_pid.execname and
	common_timestamp.usecs.

*vals=*_A_,_B_
	Up to two sums besides hitcount. Modifiers: .hex, .percent, .graph.

*sort=*_A_,_B_
	Keys or vals, each .ascending or .descending. The default is hitcount.

*size=*_N_
	Rows, from 65 to 131072; 2048 by default. Once they are full, events with
	other keys count as Dropped.

*name=*_N_, *nohitcount*, *clock=*_C_
	Share a table among triggers; hide the hitcount; choose the clock.

_VAR_*=*_EXPR_
	Keep a value in the row. Expressions have up to three of + - \* and /. A
	later trigger reads $_VAR_ from the row with its own key, and ignores the
	event if there is none. Arithmetic on it unsets it.

*onmatch(*_SUBSYSTEM_._EVENT_*)*, *onmax(*$_VAR_*)*, *onchange(*$_VAR_*)*
	Followed by *.trace(*_NAME_,_PARAM_,...*)*, which emits a synthetic event,
	or for the last two by *.save(*_FIELD_,...*)*.

*pause*, *cont*, *clear*
	Act on the identical earlier trigger. *!hist:*... removes it.

*enable_hist:*_SUBSYSTEM_*:*_EVENT_[*:*_COUNT_] [*if* _FILTER_] continues that
event's hist triggers each time that its own event fires, at most _COUNT_ times.
*disable_hist* pauses them.

A filter joins tests by !, && and ||, with parentheses. Numbers take == != < <=
> >= and &. Strings, in quotes, take ==, != and the glob match ~. *comm* is the
event's own field, or else the current thread's name.

Unlike the kernel's, signed sums print signed, division is exact, ties are
ordered by key, and snapshot() only prints a note.

# RECIPES

A recipe has the lines that one would type for the kernel: *echo* to an event's
trigger file or to synthetic_events, *cat* of a hist file, *sleep* and *cd*.
Prompts, continued lines, comments and pasted output are understood. No shell
and no command is ever run: a line that changes no table, such as a workload, is
skipped with a note. A recipe with no *sleep* counts before its first *cat*: for
*-d*, for _CMD_, or on a terminal until Ctrl-C.

# EXIT STATUS

0, or the status of _CMD_; 1 after a failure; 2 for a wrong call, trigger or
recipe, which is found before anything is attached.

# EXAMPLES

System calls by process, read sizes by process, and bytes read:

```
wakelat hist raw_syscalls/sys_enter hist:key=common_pid.execname
wakelat hist syscalls/sys_enter_read hist:key=common_pid.execname,count
wakelat hist syscalls/sys_exit_read \\
    'hist:key=common_pid.execname:values=ret:sort=ret if ret >= 0'
```

Kernel stacks that issue disk I/O, and malloc calls by process:

```
wakelat hist block/block_rq_insert hist:key=stacktrace
wakelat hist uprobe:libc:malloc hist:key=common_pid.execname
```

# SEE ALSO

*wakelat*(1), *wakelat-callers*(1), *perf-probe*(1), and hist.md in the manual,
which has the whole language, the JSON format and the limits.
