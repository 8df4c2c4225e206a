#!/bin/bash
# How soon `top` shows its first figures, and what it then costs, beside `why -i 1s`.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
needs tmux

SPAN=${SPAN:-10}

terminal() {
	tmux -f /dev/null -S "$WORK/tmux" "$@"
}
trap 'terminal kill-server 2>/dev/null || true; clean_up' EXIT

cpu_ns() {
	cut -d' ' -f1 "/proc/$1/schedstat"
}

# measure PATTERN ARGS...: PATTERN is on the screen once there are figures.
measure() {
	local start=${EPOCHREALTIME/./} first pid before
	terminal new-session -d -x 80 -y 24 build/wakelat "${@:2}"
	pid=$(terminal display -p '#{pane_pid}')
	until terminal capture-pane -p | grep -q "$1"; do sleep 0.02; done
	first=$(((${EPOCHREALTIME/./} - start) / 1000))
	sleep 5 # until top has all of its five seconds
	before=$(cpu_ns "$pid")
	sleep "$SPAN"
	awk -v name="${*:2}" -v first=$first -v ns=$(($(cpu_ns "$pid") - before)) -v span="$SPAN" \
		'/^VmRSS/ { printf "%-12s %16d %8.2f %8.1f\n", name, first, ns / span / 1e7, $2 / 1024 }' \
		"/proc/$pid/status"
	kill "$pid"
	while terminal has-session 2>/dev/null; do sleep 0.02; done
}

build/tests/load "sleeper:copies=1000,period=${PERIOD:-100ms}" >"$WORK/load" &
HELPER=$!
until grep -q ready "$WORK/load"; do sleep 0.05; done
printf '\n1000 threads, each waking every %s\n%-12s %16s %8s %8s\n' "${PERIOD:-100ms}" '' 'first figures ms' '% CPU' 'RSS MiB'
measure 'load ' top
[[ ${ONLY-} == top ]] || measure 'waiting' why -i 1s
