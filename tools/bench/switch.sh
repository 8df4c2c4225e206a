#!/bin/bash
# What each tracer adds to a context switch: the minima of interleaved rounds of a pipe ping-pong.
# ROUNDS, ONLY (a pattern for the tracers' names) and THREADS (the partners in the ping-pong) tune it.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PATH:/usr/sbin
log=$(mktemp)
tracer=
trap '[[ -z $tracer ]] || kill "$tracer"; rm -f "$log"' EXIT

# name | the peer that it is compared with | command
tracers=(
	'no tracer||'
	'runqlat -P|runqlat -P|stdbuf -oL runqlat -P'
	'two empty hooks|runqlat -P|build/bench/attach build/bench/empty.bpf.o'
	'watch|runqlat -P|build/wakelat watch'
	'watch --json|runqlat -P|build/wakelat watch --json'
	'watch, thread not selected|runqlat -P|build/wakelat watch -p 1'
	'runqslower|runqslower|stdbuf -oL runqslower 1000'
	'slow|runqslower|build/wakelat slow'
	'why|runqslower|build/wakelat why'
)
cpu=$(($(nproc) - 1))

# measure COMMAND: nanoseconds a switch while COMMAND traces, from another CPU.
measure() {
	if [[ -n $1 ]]; then
		: >"$log"
		# shellcheck disable=SC2086 # the command's words
		taskset -c 0 $1 >>"$log" 2>&1 &
		tracer=$!
		until grep -q Tracing "$log"; do
			kill -0 "$tracer" || { cat "$log" >&2 && exit 1; }
			sleep 0.01
		done
	fi
	build/bench/switch "$cpu" "${THREADS:-1}"
	if [[ -n $tracer ]]; then
		kill "$tracer"
		wait "$tracer" || true
		tracer=
	fi
}

echo "The cost of a context switch with ${THREADS:-1} partner thread(s), the least of ${ROUNDS:-12} rounds"
for ((round = 0; round < ${ROUNDS:-12}; round++)); do
	for entry in "${tracers[@]}"; do
		IFS='|' read -r name peer command <<<"$entry"
		[[ -z $command || $name =~ ${ONLY-} ]] || continue
		printf '%s|%s|' "$name" "$peer"
		measure "$command"
	done
done | awk -F'|' '
	!($1 in least) { order[count++] = $1; peer[$1] = $2; least[$1] = $3 }
	$3 < least[$1] { least[$1] = $3 }
	END {
		bare = least["no tracer"]
		printf "%-28s %9s %9s  %s\n", "", "ns", "added", "against its peer"
		for (i = 0; i < count; i++) {
			name = order[i]
			printf "%-28s %9.0f %9.0f", name, least[name], least[name] - bare
			if (peer[name] in least)
				printf "  %.2f of %s", (least[name] - bare) / (least[peer[name]] - bare), peer[name]
			print ""
		}
	}'
