#!/bin/bash
# The governor's own CPU time, in percent of a core, beside that of `watch` on the same group: the
# median and the most of ROUNDS interleaved rounds of SPAN seconds.
set -euo pipefail
# shellcheck source=governed.bash
source "$(dirname "$0")/governed.bash"

export WAKELAT_DIR=$WORK
SPAN=${SPAN:-2}

cpu_ns() {
	awk '{ ns += $1 } END { printf "%.0f\n", ns }' /proc/"$1"/task/*/schedstat
}

# own_cpu PID ARGS...: runs wakelat on the process, and leaves its start-up out of the count.
own_cpu() {
	local subject=$1 tracer before start
	shift
	"$BUILD/wakelat" "$@" -o /dev/null -p "$subject" 2>/dev/null &
	tracer=$!
	sleep 1
	before=$(cpu_ns $tracer) start=$(date +%s%N)
	sleep "$SPAN"
	awk -v used=$(($(cpu_ns $tracer) - before)) -v span=$(($(date +%s%N) - start)) \
		'BEGIN { print 100 * used / span }'
	kill $tracer
	wait $tracer
}

# measure LABEL COMMAND...
measure() {
	local round policy name
	"${@:2}" >/dev/null &
	NEIGHBOURS=($!)
	for ((round = 0; round < ROUNDS; round++)); do
		own_cpu "${NEIGHBOURS[0]}" watch >>"$WORK/watch"
		for policy in systrap adaptive; do
			own_cpu "${NEIGHBOURS[0]}" govern --pin-dir "$WORK/bpffs" --policy $policy >>"$WORK/$policy"
		done
	done
	stop_neighbours
	printf '%-16s' "$1"
	for name in watch systrap adaptive; do
		printf ' %7s, %.3f' "$(median "$WORK/$name" 1)" "$(sort -g "$WORK/$name" | tail -n 1)"
		rm "$WORK/$name"
	done
	echo
}

printf '%-16s %14s %14s %14s\n' group watch systrap adaptive
measure idle sleep 600
measure 'busy, spinning' "$BUILD/bench/handoff" free follow 600
measure 'busy, parked' "$BUILD/bench/handoff" pool follow 600
