# jq -ncf: a made-up hour of history, in periods of ten seconds from 2026-12-25T10:00:00Z.
#   10:10 to 10:20  shop/api waits 2 s a period behind batch.service, and 0.5 s behind cron.service
#   10:25 to 10:30  nothing is recorded
#   10:40 to 10:45  postgresql.service is throttled for 4 s a period
#   10:50:05        shop/api stalls once for 200 ms, behind backup.service
def time($s): 1798192800 + $s | todate;
def span($s): {version: 1, start_ns: ((100 + $s) * 1e9), end_ns: ((110 + $s) * 1e9), time: time($s + 10)};
def holder($name; $ns): {comm: "worker", pid: 7, cgroup: "/\($name)", workload: $name, ns: $ns, own: false};

def why($s; $name; $causes; $behind; $finding):
	([$causes[]] | add) as $ns | {type: "why"} + span($s) + {
		workload: $name, subject: $name, count: 1000, sum_ns: $ns, run_ns: 4e9, max_ns: 9e6, p99_ns: 4e6,
		time_ns: {running: 4e9, waiting: $ns, blocked: (16e9 - $ns)}, blocked_ns: {poll: (15e9 - $ns), disk: 1e9},
		cause_ns: $causes, behind: $behind, findings: [$finding + {ns: $ns}]};

def wait($s; $name; $ns; $cause; $behind): {type: "wait", version: 1, time: time($s), wait_ns: $ns, comm: "main",
	pid: 9, tid: 9, workload: $name, cause: $cause, behind: $behind, trace: "stall-\($s).pftrace"};

range(0; 3600; 10) | select(. < 1500 or . >= 1800) | . as $s |
	{type: "history"} + span($s),
	(select(600 <= . and . < 1200) |
		why($s; "shop/api"; {contention: 2.5e9, idle: 1e8}; [holder("batch.service"; 2e9), holder("cron.service"; 5e8)];
			{kind: "neighbours", text: "It waited behind batch.service. Move or limit that, or raise its priority."})),
	(select(2400 <= . and . < 2700) |
		why($s; "postgresql.service"; {throttled: 4e9}; []; {kind: "throttled", text: "It used up its CPU quota."}),
		wait($s + 3; "postgresql.service"; 6e7 + $s % 70 * 5e5; "throttled"; [])),
	(select(. == 3000) | [holder("backup.service"; 2e8)] as $behind |
		wait(3005; "shop/api"; 2e8; "contention"; $behind),
		(why($s; "shop/api"; {contention: 2e8}; $behind;
			{kind: "stall", time: time(3005), longest_ns: 2e8, cause: "contention", behind: $behind, text: "It stalled for 200ms behind backup.service."}) |
			.max_ns = 2e8))
