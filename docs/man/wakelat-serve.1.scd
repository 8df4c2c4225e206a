wakelat-serve(1)

# NAME

wakelat-serve - answer GET /metrics for Prometheus

# SYNOPSIS

*wakelat serve* [_OPTIONS_]

# DESCRIPTION

Measures how long threads wait for a CPU, as *wakelat-watch*(1) does, and exports
counters that only grow, with each workload's requests, causes and culprits. It has no TLS and no authentication, and shows thread
names to whoever can reach its port.

GET /healthz answers 200, or 503 once the metrics have not been brought up to
date for three intervals and at least 5 seconds.

Once the probes are attached it takes the user id 65521 and drops every
capability. A child process keeps the user id, without capabilities, to read the
map that governors pin.

# OPTIONS

*--listen* _ADDRESS_:_PORT_
	Default 127.0.0.1:9477. Also [::1]:9477, or :9477 for every IPv4 address.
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
	for *wakelat why --since*. A child process that keeps the user id writes them,
	closed to other users. The interval is then at most 10s. *--no-causes* turns
	the history off.

*--history-size* _SIZE_
	The bound on that directory; the oldest files go first. Default 256M.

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

# METRICS

Those that begin with wakelat_workload\_ are labelled by workload, namespace, pod
and container.

*wakelat_workload_request_seconds*, *wakelat_workload_request_part_seconds_total*
	A histogram of requests, and their time by part. A sample is scaled up.

*wakelat_workload_open_requests*, *wakelat_workload_oldest_request_seconds*
	Requests that await their answer, and the age of the oldest.

*wakelat_workload_calls_total*, *wakelat_workload_call_seconds_total*
	Its own calls and their time, by peer: up to eight, and "other".

*wakelat_seen_share*
	The share of the time for which sockets were watched.

*wakelat_workload_run_seconds_total*
	Time on a CPU.

*wakelat_workload_wait_seconds_total*
	Time waiting for a CPU, by cause. It grows during a wait.

*wakelat_workload_behind_seconds_total*
	Contention, by the workload that held the CPU: up to eight, and "other".

*wakelat_workload_stalls_total*
	Waits of at least *--stall*, by cause.

*wakelat_wait_seconds*
	A histogram, with a bound at every power of two from 2^10 to 2^30 ns.

*wakelat_run_seconds_total*
	The time that the same threads ran.

*wakelat_dropped_waits_total*, *wakelat_discarded_waits_total*
	Waits with no room in the kernel's table; waits whose start or end was not
	seen.

*wakelat_lost_total*
	What could not be read or written in time: long waits, whose cause is then
	unknown; records of threads' births and ends; slow requests; connections; and a history's lines, writes
	and traces.

*wakelat_series*, *wakelat_workloads*, *wakelat_series_limit*
	Label sets and workloads in use, and *--max-series*.

*wakelat_group_state*, *wakelat_group_spin_seconds*, *wakelat_group_idle_poll*, *wakelat_group_live*
	For each governed group: its state, each role's budget, whether its idle CPUs
	poll, and whether its governor still renews the lease.

*wakelat_groups_readable*
	0 if the pinned map cannot be read.

*wakelat_build_info*
	The version, as a label.

*process_cpu_seconds_total*, *process_resident_memory_bytes*, *wakelat_map_memory_bytes*
	What *serve* itself uses.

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
