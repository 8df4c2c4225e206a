#!/bin/bash
# The shim's own cost, with no policy: what it adds to each call while the decision is to park, and
# what a semaphore ping-pong keeps of a compiled-in spin while the decision is to spin.
set -euo pipefail
# shellcheck source=governed.bash
source "$(dirname "$0")/governed.bash"

# with_budget SPIN_NS COMMAND...
with_budget() {
	"$BUILD/tests/fixed_governor" "$WORK" "$1" env LD_PRELOAD="${SHIM:-$BUILD/libwakelat-preload.so}" "${@:2}" | head -n -1
}

with_budget 0 "$BUILD/bench/wrapped_calls"
printf '\n%-10s %11s %8s %8s %13s\n' ping-pong compiled/ns shim/ns ratio quartiles
for load in free busy; do
	[[ $load == free ]] || start_neighbours
	for ((round = 0; round < ROUNDS; round++)); do
		printf '%-10s %s\n' $load "$(with_budget 40000 "$BUILD/bench/shim_handoffs" "$SECONDS_EACH")"
	done
done
