wakelat-report(1)

# NAME

wakelat-report - make an HTML page from saved JSON lines or a history

# SYNOPSIS

*wakelat report* _RUN_ [_AFTER_] [*-o* _FILE_]

# DESCRIPTION

Writes one page that needs no other file and no network. For the lines of
*watch* and *govern*, it shows a heat map, percentiles over time, the governor's
verdict and states, and a sortable table with each row's histogram. For those of
*why* and *slow*, and for a history, it shows the findings, causes over time, who
was behind whom, and the stalls. The page works with a mouse or with keys alone.

_RUN_ is the directory of *serve --history*, a file of JSON lines, or *-* for
standard input. Record with *-i*, and for *why* on the whole machine with *--keys
workload*. Join the files of *watch* and *slow* to see both on one time axis. An end
that is cut short, and a damaged part of a history, are left out with a warning. Any
other bad line is an error, and so are two reports of the same time.

Times are UTC, and hatching marks time that was not recorded. A blue frame in the heat
map bounds a wait of 50ms or more. A history has a workload's waits only for the
periods in which it had a finding.

Two runs are shown as before against after, on the same scales. Their rows are
paired by every key but *pid* and *tid*, so both need the same *--keys*. A row's rates
are over the time that it was there. It counts as absent during a gap of ten times
its usual one. A change is coloured from 15%, which noise on the machine can still cause.

Drag across a picture to zoom. Or reach it with Tab, move with the arrows, select with
Shift and Enter, zoom with + and -, and go back with Esc.

# OPTIONS

*-o*, *--output* _FILE_
	Write the page to _FILE_. Without it the page goes to standard output,
	unless that is a terminal.

*--since* _TIME_, *--until* _TIME_
	Show only that part of a history. _TIME_ is an age such as 2h, a time of
	day, or a date and time in ISO 8601, as in *wakelat-why*(1).

# LIMITS

Past 4096 reports, or 2048 of causes, adjacent ones are merged, and no wait is lost. Up to
1024 gaps are kept, or 512 for causes. The table holds the 2000 rows that waited longest,
and one for all others. The 2000 longest stalls are kept. A line may have 256 MB, and
a run 8 groups.

# EXIT STATUS

0 on success, 1 if a file cannot be read or written, 2 for a wrong call or bad
input. Bad input leaves an existing _FILE_ as it was.

# EXAMPLES

```
sudo wakelat watch --json -i 1 -d 10m -o run.jsonl
wakelat report run.jsonl -o run.html
wakelat report before.jsonl after.jsonl -o change.html
cat watch.jsonl.gz slow.jsonl | wakelat report - -o both.html
sudo wakelat report /var/lib/wakelat --since 2h -o history.html
```

# SEE ALSO

*wakelat*(1), *wakelat-watch*(1), *wakelat-govern*(1), *wakelat-why*(1),
*wakelat-slow*(1), *wakelat-serve*(1)
