# An hour of history with two services. From 10:30 to 10:36, a backend slows the shop down.
def period($from; $length): {version: 1, start_ns: (($from + 1) * 1e9), end_ns: (($from + $length + 1) * 1e9),
	time: ("2026-12-25T10:00:00Z" | fromdate + $from + $length | todate)};
def requests($p99; $part): {count: 600, p50_ns: 1e6, p99_ns: $p99, slowest: [{part: $part, ns: (0.9 * $p99)}, {part: "idle", ns: (0.1 * $p99)}]};

range(60) as $minute | (60 * $minute) as $from |
(range(6) as $i | period($from + 10 * $i; 10) + {type: "history", stall_ns: 5e7, left_out: 0}),
(period($from; 60) + {type: "usual"} |
	. + {workload: "<b>shop</b>", requests: (if $minute >= 30 and $minute < 36 then requests(96e6; "backend") else requests(2e6; "work") end)},
	. + {workload: "reports.service", requests: requests(4e8; "work")})
