#!/bin/bash
# The governor's own CPU time, in percent of a core, beside that of `watch` on the same group.
set -euo pipefail
# shellcheck source=governed.bash
source "$(dirname "$0")/governed.bash"

export WAKELAT_DIR=$WORK
SPAN=${SPAN:-4}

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
		'BEGIN { printf " %9.3f", 100 * used / span }'
	kill $tracer
	wait $tracer
}

# measure LABEL COMMAND...
measure() {
	printf '%-16s' "$1"
	"${@:2}" >/dev/null &
	NEIGHBOURS=($!)
	own_cpu "${NEIGHBOURS[0]}" watch
	own_cpu "${NEIGHBOURS[0]}" govern --pin-dir "$WORK/bpffs" --policy systrap
	own_cpu "${NEIGHBOURS[0]}" govern --pin-dir "$WORK/bpffs"
	stop_neighbours
	echo
}

printf '%-16s %9s %9s %9s\n' group watch systrap adaptive
measure idle sleep 600
measure 'busy, spinning' "$BUILD/bench/handoff" free follow 600
measure 'busy, parked' "$BUILD/bench/handoff" pool follow 600
