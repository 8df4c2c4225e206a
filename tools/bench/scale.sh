#!/bin/bash
# What watch adds to a context switch among many threads, and during a fork storm. PARTS picks some.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
# shellcheck source=switch.bash
source tools/bench/switch.bash
needs runqlat

# compare TITLE PARTNERS SLEEPERS
compare() {
	start_loop build/bench/switch "$LAST_CPU" "$2" "$3"
	for ((round = 0; round < ${ROUNDS:-16}; round++)); do
		measure 'no tracer' ''
		measure 'runqlat -P' 'runqlat -P' stdbuf -oL runqlat -P
		measure watch 'runqlat -P' build/wakelat watch
	done
	stop_loop
	print_figures "$1"
}

for part in ${PARTS:-2 1000-live 10000-live 1000-active 10000-active storm}; do
	case $part in
	2) compare 'Two threads' 1 0 ;;
	*-live) compare "Two of ${part%-*} live threads" 1 $((${part%-*} - 2)) ;;
	*-active) compare "${part%-*} threads that all take turns" $((${part%-*} - 1)) 0 ;;
	storm)
		taskset -c 0 build/tests/churn fork 1000000000 &
		HELPER=$!
		compare 'Two threads, with a fork storm on another CPU' 1 0
		kill "$HELPER"
		HELPER=
		;;
	esac
done
