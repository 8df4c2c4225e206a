# A module: lines of a history. Times are seconds from 2026-12-25T10:00:00Z.
def time($s): 1798192800 + $s | todate;
def period($type; $from; $to): {type: $type, version: 1, start_ns: ((100 + $from) * 1e9), end_ns: ((100 + $to) * 1e9), time: time($to)};
def behind($name; $ns): [{comm: "worker", pid: 7, workload: $name, ns: $ns, own: false}];
def requests($p99): {count: 600, p50_ns: 1e6, p99_ns: $p99, slowest: [{part: "work", ns: $p99}]};

def why($from; $to; $name; $culprit; $ns; $finding): period("why"; $from; $to) + {
	workload: $name, subject: $name, count: 10, sum_ns: $ns, run_ns: 1e9, max_ns: 9e6, p99_ns: 4e6,
	cause_ns: {contention: $ns}, behind: behind($culprit; $ns), findings: [{ns: $ns, text: "It waited behind \($culprit)."} + $finding]};
