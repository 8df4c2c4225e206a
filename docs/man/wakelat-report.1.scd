wakelat-report(1)

# NAME

wakelat-report - make an HTML page from the JSON lines of watch or govern

# SYNOPSIS

*wakelat report* _RUN.jsonl_ [_AFTER.jsonl_] [*-o* _FILE_]

# DESCRIPTION

Writes one page that needs no other file and no network. It shows a heat map,
percentiles over time, the states of a governed group, and a sortable table with
each row's histogram. It needs no privileges.

Two files are shown as before against after, on the same scales. Their rows are
paired by every key but *pid* and *tid*, so both need the same *--keys*.

A file named *-* is standard input. A last line that is cut short is left out
with a warning. Lines whose type is not *interval* are passed over.

# OPTIONS

*-o*, *--output* _FILE_
	Write the page to _FILE_. Without it the page goes to standard output,
	unless that is a terminal.

# LIMITS

Past 4096 reports, neighbours are merged. The table holds the 2000 rows of a run
that waited longest, and one row for all others. A line may have 256 MB, and a
run 8 groups.

# EXIT STATUS

0 on success, 1 if a file cannot be read or written, 2 for a wrong call or bad
input. Bad input leaves an existing _FILE_ as it was.

# EXAMPLES

```
sudo wakelat watch --json -i 1 -d 10m -o run.jsonl
wakelat report run.jsonl -o run.html
wakelat report before.jsonl after.jsonl -o change.html
zcat run.jsonl.gz | wakelat report - -o run.html
```

# SEE ALSO

*wakelat*(1), *wakelat-watch*(1), *wakelat-govern*(1)
