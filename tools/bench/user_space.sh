#!/bin/bash
# What user space itself costs, beside runqlat: start-up, then CPU and memory with many active threads
# and a report a second, then memory under churn. CHURN_SECONDS=600 gives the long form.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
needs runqlat
OUTPUT=/dev/null

print_memory() {
	local process maps sum
	read -r process maps sum < <(tracer_memory)
	printf '%8s %8s %8s\n' "$process" "$maps" "$sum"
}

start_up() {
	local least=999999999
	for _ in {1..12}; do
		start_tracer "$@"
		stop_tracer
		least=$((TOOK < least ? TOOK : least))
	done
	printf '%-44s %6d ms\n' "${*/#build\//}" $((least / 1000))
}

steady() {
	local before seconds=5
	start_tracer "$@"
	sleep 1.5
	before=$(tracer_cpu_ns)
	sleep $seconds
	awk -v name="${*/#build\//}" -v ns=$(($(tracer_cpu_ns) - before)) -v seconds=$seconds \
		'BEGIN { printf "%-44s %7.2f ", name, ns / seconds / 1e7 }'
	print_memory
	stop_tracer
}

with_threads() {
	build/tests/load "sleeper:copies=$1,period=$2" >"$WORK/load" &
	HELPER=$!
	until grep -q ready "$WORK/load"; do sleep 0.05; done
	printf '\n%-44s %7s %8s %8s %8s\n' "$1 threads, each waking every $2" '% CPU' 'RSS MiB' 'maps MiB' 'sum'
	steady stdbuf -oL runqlat -P 1
	steady build/wakelat -i 1s
	steady build/wakelat -i 1s --json
	steady build/wakelat -i 1s --json --keys comm,tid
	steady build/wakelat why -i 1s
	kill "$HELPER"
	wait "$HELPER" || true
	HELPER=
	: >"$WORK/load"
}

churn() {
	local seconds=${CHURN_SECONDS:-10} quarter
	printf '\n%-44s %7s %8s %8s %8s\n' "Churn: 1000 short processes at a time" '' 'RSS MiB' 'maps MiB' 'sum'
	start_tracer build/wakelat -i 1s --json
	for quarter in 1 2 3 4; do
		local until=$((SECONDS + (seconds + 3) / 4))
		while ((SECONDS < until)); do
			build/tests/churn fork 1000 >/dev/null
			sleep "${CHURN_PAUSE:-0.5}"
		done
		printf '%-52s %s\n' "after $((quarter * seconds / 4)) s" "$(print_memory)"
	done
	stop_tracer
}

for part in ${PARTS:-start 1000 10000 churn}; do
	case $part in
	start)
		echo 'Until the probes are live, the least of 12'
		start_up stdbuf -oL runqlat -P
		start_up build/wakelat watch
		start_up build/wakelat slow
		;;
	churn) churn ;;
	*) with_threads "$part" "$((part / 50))ms" ;;
	esac
done
