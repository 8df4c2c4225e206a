#!/bin/bash
# The throughput and the p99 that Redis and PostgreSQL lose under `serve --history` and its peers.
# Each of ROUNDS rounds runs every tracer, and no tracer, for about a second, in a random order.
# The server has one CPU, and its client shares the other with the tracer.
# A short load comes first, since `serve` times every request until it has seen their rate.
set -euo pipefail
# shellcheck source=../../tests/incidents/stage.bash
source "$(dirname "$0")/../../tests/incidents/stage.bash"
# shellcheck source=../../tests/incidents/servers.bash
source "$ROOT/tests/incidents/servers.bash"
# shellcheck source=../../tests/incidents/serve.bash
source "$ROOT/tests/incidents/serve.bash"
type -P runqlat >/dev/null || die "needs runqlat; run: sudo tools/quickstart bench"
open_stage "$@"

# Each takes the length of its run in tenths, and prints requests a second and the p99 in microseconds.

load_redis() {
	taskset -c 0 redis-benchmark -t get -c 4 -n $(($1 * 9000)) --csv | awk -F '"' '$2 == "GET" { print $4, $14 * 1000 }'
}

load_postgres() {
	rm -f "$WORK"/latency.*
	taskset -c 0 "$PG_BIN/pgbench" -n -S -M prepared -c 4 -t $(($1 * 1400)) -l --log-prefix "$WORK/latency" |
		awk '$1 == "tps" { printf "%s ", $3 }'
	cut -d ' ' -f 3 "$WORK"/latency.* | sort -n | awk '{ us[NR] = $1 } END { print us[int(NR * 0.99)] }'
}

start_tracer() {
	case $1 in
	serve) start_serve --history "$WORK/history" ;;
	runqlat)
		start tracer.service 0 stdbuf -oL runqlat -P
		wait_until has_said '^Tracing'
		;;
	esac
}

use_redis 1
use_postgres 1
keep
load_postgres 10 >/dev/null
for ((round = 0; round < ${ROUNDS:-41}; round++)); do
	# shellcheck disable=SC2086 # a list
	for tracer in $(shuf -e none ${TRACERS:-serve runqlat}); do
		start_tracer "$tracer"
		for server in redis postgres; do
			"load_$server" 3 >/dev/null
			echo "$server $tracer $round $("load_$server" 11)"
		done
		end_scene
	done
done >"$WORK/figures"

jq -Rnr '
	# The median, and the ranks between which it lies with 95% confidence.
	def median: sort | (0.98 * (length | sqrt)) as $ranks |
		[.[(0, -$ranks, $ranks) as $by | [((length - 1) / 2 + $by | round), 0, length - 1] | sort[1]] | . * 10 | round / 10] | "\(.[0]) (\(.[1]) to \(.[2]))";
	[inputs | split(" ") | {server: .[0], tracer: .[1], round: .[2], rate: (.[3] | tonumber), p99: (.[4] | tonumber)}] |
	["", "", "requests/s", "p99 us", "% lost: median (95%)", "% added to p99"],
	(group_by(.server)[] | (map(select(.tracer == "none")) | INDEX(.round)) as $bare | group_by(.tracer)[] |
		[.[0].server, .[0].tracer, (map(.rate) | sort | .[length / 2 | floor] | round), (map(.p99) | sort | .[length / 2 | floor]),
			(select(.[0].tracer != "none") | (map(100 - 100 * .rate / $bare[.round].rate), map(100 * .p99 / $bare[.round].p99 - 100)) | median)]) |
	@tsv' "$WORK/figures" | awk -F '\t' '{ printf "%-9s %-16s %10s %7s  %-27s %s\n", $1, $2, $3, $4, $5, $6 }'
