#!/bin/bash
# What why adds to a hard and to a soft interrupt, in ROUNDS interleaved rounds.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
# shellcheck source=switch.bash
source tools/bench/switch.bash
needs softirqs

for kind in soft hard; do
	start_loop build/bench/interrupt "$LAST_CPU" $kind
	for ((round = 0; round < ${ROUNDS:-10}; round++)); do
		measure 'no tracer' ''
		# hardirqs sees only devices' interrupts, so a tick has no peer.
		[[ $kind == hard ]] || measure softirqs softirqs stdbuf -oL softirqs
		measure why softirqs build/wakelat why
	done
	stop_loop
	print_figures "A $kind interrupt"
done
