wakelat-serve(1)

# NAME

wakelat-serve - answer GET /metrics for Prometheus

# SYNOPSIS

*wakelat serve* [_OPTIONS_]

# DESCRIPTION

Exports each workload's requests, its waits for a CPU, and their causes and culprits.
metrics.md in the manual lists the series. There is no TLS and no authentication.

GET /healthz answers 200, or 503 once the metrics have not been brought up to
date for three intervals and at least 5 seconds. A slow scraper cannot delay the
counting. Up to 256 are connected at once, and one that is silent for 30 seconds is
cut off.

Once the probes are attached it takes the user id 65521 and drops every
capability. Two children keep the first user id, without capabilities:
*wakelat-groups* reads the governors' map, and *wakelat-writer* writes the history.

# OPTIONS

*--listen* _ADDRESS_:_PORT_
	Default 127.0.0.1:9477. Also [::1]:9477, or :9477 for every address of both families.
	Port 0 takes a free port, which is printed on standard error.

*--keys* _LIST_
	The labels of the histogram: any keys of *wakelat-watch*(1), or none.
	Default comm.

*--no-causes*
	Leave out the metrics by workload, and their cost.

*--no-requests*
	Leave out requests and calls, and their cost.

*--stall* _TIME_
	The shortest wait that counts as a stall. Default 50ms.

*--max-series* _N_
	Label sets to keep, and as many workloads, from 1 to 10000; default 500. Further waits go to the
	set whose labels are all "other". When places are short, they go to the
	sets that last, and among those to the ones that wait most.

*--expire* _TIME_
	Remove a label set that has had no wait for this long. Default 15m.

*--history* _DIR_
	Keep each service's usual latency, each workload's findings every 10s, each
	stall, and traces around stalls and very slow requests,
	for *wakelat why --since*. See *HISTORY*. The interval is then at most 10s.
	*--no-causes* turns the history off.

*--history-size* _SIZE_
	The bound on that directory; at least 64K, and by default 256M. The oldest
	files go first, and traces take at most half.

*--all-names*
	Name processes and threads even where /proc is mounted with hidepid. By
	default their names and ids are then "other" in every label.

*--user* _NAME_
	The user to become. Without it, root becomes 65521 and others stay who
	they are.

*--pin-dir* _DIR_
	Where governors pin their map. Default /sys/fs/bpf/wakelat.

*-i*, *--interval* _TIME_
	How often the metrics are brought up to date. Default 1s.

*-d*, *--duration* _TIME_
	Stop after this long.

*-p*, *-t*, *--comm*, *-c*, *--cpu*, *--kind*, *--from*, *--size*
	As in *wakelat-watch*(1), like its other selectors. The cgroup of *-c* need
	not exist yet.

# HISTORY

One *serve* at a time can use a directory, which is closed to other users. Files that
it did not name are left alone.

A stall trips a trace, and so does a request of 250ms, once in ten minutes for each
service. After a burst of five, at most one trace starts every 10s.

An overload cannot erase the past. Each kind of line has a daily ration of bytes, one
for services and one for bare processes. At the default size it lasts for about forty
services that have findings all day. When it is used up, the smallest findings are not stored. Answers and
wakelat_lost_total count those.

A full or stuck disk delays only the writer, and the time shows as not recorded. A
writer that is killed is started again. Killing *serve* loses at most ten seconds.
Files are not synced.

# FILES

/var/lib/wakelat
	The history that wakelat.service keeps.

/etc/default/wakelat
	Options for wakelat.service, as ARGS="--listen :9477".

/usr/share/wakelat/alerts.yml, /usr/share/wakelat/dashboard.json
	Alert rules and a Grafana dashboard, under the installation's prefix.

# EXIT STATUS

0 after SIGINT, SIGTERM or *-d*; 1 on a failure; 2 for a wrong call.

# EXAMPLES

```
sudo wakelat serve --listen :9477
sudo wakelat serve --keys cgroup -c /system.slice
```

# SEE ALSO

*wakelat*(1), *wakelat-watch*(1), *wakelat-govern*(1)
