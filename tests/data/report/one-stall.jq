# jq -L . -ncf: 21 minutes of history and 2 s. The last minute has the findings:
#   10:20 to 10:21  twelve jobs wait behind make, and a service is as slow as it always is
#   10:20:22        db stalls once for 200 ms, behind backup
#   10:21 to :02    in the short last period, late waits behind cron
include "lines";

(range(0; 1260; 10) as $s | period("history"; $s; $s + 10),
	(select($s % 60 == 50) | period("usual"; $s - 50; $s + 10) + {workload: "steady", requests: requests(4e8)}),
	(select($s >= 1200 and $s < 1250) |
		(range(12) as $job | why($s; $s + 10; "job-\($job)"; "make"; 1e9 + $job * 1e8; {kind: "neighbours"})),
		why($s; $s + 10; "steady"; "make"; 1e6; {kind: "work", request_ns: 4e8}) + {requests: requests(4e8)}),
	(select($s == 1220) |
		{type: "wait", version: 1, time: time(1222), wait_ns: 2e8, comm: "main", pid: 9, tid: 9, workload: "db",
			cause: "contention", behind: behind("backup"; 2e8)},
		why($s; $s + 10; "db"; "backup"; 2e8; {kind: "stall", time: time(1222), longest_ns: 2e8, cause: "contention"}))),
period("history"; 1260; 1262),
why(1260; 1262; "late"; "cron"; 3e9; {kind: "neighbours"})
