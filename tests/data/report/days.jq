# jq -L . -ncf: three days of history in minutes, which is more periods and more figures of services
# than a page keeps apart. api always waits. On the second day, nothing is recorded in every tenth
# minute from 10:00 to 12:00, nor from 15:01 to 15:41.
include "lines";

range(3 * 1440) | select((1440 <= . and . < 1560 and . % 10 == 5) or (1741 <= . and . < 1781) | not) | (60 * .) as $s |
	period("history"; $s; $s + 60),
	why($s; $s + 60; "api"; "batch"; 6e9; {kind: "neighbours"}),
	(period("usual"; $s; $s + 60) + {requests: requests(2e6)} | . + {workload: "service-\(range(6))"})
