#!/bin/bash
# What the loader itself costs, beside runqlat: start-up, then CPU and memory with many active threads
# and a report a second, then memory under churn. CHURN_SECONDS=600 gives the long form.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin
scratch=$(mktemp -d)
tracer='' load=''
trap 'kill $tracer $load 2>/dev/null || true; rm -rf "$scratch"' EXIT

# start COMMAND...: returns when it says that it is tracing, with the microseconds that took in $took.
start() {
	local began=${EPOCHREALTIME/./} line
	rm -f "$scratch/pipe"
	mkfifo "$scratch/pipe"
	"$@" >"$scratch/pipe" 2>&1 &
	tracer=$!
	exec 5<"$scratch/pipe"
	read -r line <&5
	took=$((${EPOCHREALTIME/./} - began))
	[[ $line == Tracing* ]] || { echo "$line" >&2 && exit 1; }
	cat <&5 >/dev/null &
}

stop() {
	kill "$1"
	wait "$1" || true
}

cpu_ns() {
	cut -d' ' -f1 "/proc/$tracer/schedstat"
}

# The process's peak and its maps, in MB. Pages of maps that it has mapped are in both.
memory() {
	awk '/^VmHWM/ { process = $2 / 1024 } /^map_type/ { is_map = 1 } /^prog_type/ { is_map = 0 }
		/^memlock/ && is_map { maps += $2 / 1048576 }
		END { printf "%8.1f %8.1f %8.1f", process, maps, process + maps }' \
		"/proc/$tracer/status" "/proc/$tracer"/fdinfo/*
}

start_up() {
	local least=999999999
	for _ in {1..12}; do
		start "$@"
		stop "$tracer"
		least=$((took < least ? took : least))
	done
	printf '%-44s %6d ms\n' "${*/#build\//}" $((least / 1000))
}

steady() {
	local before seconds=5
	start "$@"
	sleep 1.5
	before=$(cpu_ns)
	sleep $seconds
	awk -v name="${*/#build\//}" -v ns=$(($(cpu_ns) - before)) -v seconds=$seconds \
		'BEGIN { printf "%-44s %7.2f ", name, ns / seconds / 1e7 }'
	memory
	echo
	stop "$tracer"
}

with_threads() {
	build/tests/load "sleeper:copies=$1,period=$2" >"$scratch/load" &
	load=$!
	until grep -q ready "$scratch/load"; do sleep 0.05; done
	printf '\n%-44s %7s %8s %8s %8s\n' "$1 threads, each waking every $2" '% CPU' 'RSS MB' 'maps MB' 'sum'
	steady stdbuf -oL runqlat -P 1
	steady build/wakelat -i 1s
	steady build/wakelat -i 1s --json
	steady build/wakelat -i 1s --json --keys comm,tid
	steady build/wakelat why -i 1s
	stop "$load"
	: >"$scratch/load"
}

churn() {
	local seconds=${CHURN_SECONDS:-10} quarter
	printf '\n%-44s %7s %8s %8s %8s\n' "Churn: 1000 short processes at a time" '' 'RSS MB' 'maps MB' 'sum'
	start build/wakelat -i 1s --json
	for quarter in 1 2 3 4; do
		local until=$((SECONDS + (seconds + 3) / 4))
		while ((SECONDS < until)); do
			build/tests/churn fork 1000 >/dev/null
			sleep "${CHURN_PAUSE:-0.5}"
		done
		printf '%-52s %s\n' "after $((quarter * seconds / 4)) s" "$(memory)"
	done
	stop "$tracer"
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
