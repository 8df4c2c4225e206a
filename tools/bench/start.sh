#!/bin/bash
# What the start of each tracer does to a Redis on the same CPU: the slowest of its answers to a paced
# client, from before the start until the tracer has ended. The median and the worst of ROUNDS starts.
set -euo pipefail
# shellcheck source=../../tests/incidents/stage.bash
source "$(dirname "$0")/../../tests/incidents/stage.bash"
# shellcheck source=../../tests/incidents/servers.bash
source "$ROOT/tests/incidents/servers.bash"
type -P runqlat >/dev/null || die "needs runqlat; run: sudo tools/quickstart bench"
open_stage "$@"

# slowest_us COMMAND...
slowest_us() {
	sleep 2.5 # a guest gives its free pages back to the host after two seconds
	start $CLIENTS 0 "$ROOT/build/tests/client" -r 2000 -w 100 -o "$WORK/times" 127.0.0.1:6379 redis PING
	local client=$PID
	wait_until has_said ready
	start tracer.service 1 "$@"
	wait "$PID" || die "$1 failed: $(<"$LOG")"
	stop "$client" TERM
	tail -n +100 "$WORK/times" | cut -d ' ' -f 2 | sort -n | tail -n 1 >>"$WORK/slowest"
	end_scene
}

# measure NAME COMMAND...
measure() {
	[[ $1 =~ ${ONLY-} ]] || return 0
	: >"$WORK/slowest"
	for ((round = 0; round < ${ROUNDS:-9}; round++)); do slowest_us "${@:2}"; done
	sort -n "$WORK/slowest" | awk -v name="$1" '{ ms[NR] = $1 / 1000 }
		END { printf "%-16s %8.1f %8.1f\n", name, ms[int((NR + 1) / 2)], ms[NR] }'
}

use_redis 1
printf '\n%s\n%-16s %8s %8s\n' "Redis's slowest answer in ms, as a tracer starts on its CPU" '' median worst
measure 'no tracer' sleep 0.5
measure 'a busy loop' timeout --preserve-status 0.5 sh -c 'trap exit TERM; while :; do :; done'
measure 'runqlat -P' runqlat -P 1 1
measure watch "$WAKELAT" watch -d 0.1
measure 'serve --history' "$WAKELAT" serve --history "$WORK/history" -d 0.1
