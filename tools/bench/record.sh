#!/bin/bash
# What `record` and an armed `serve --history` add to a context switch, by the method of switch.sh.
# Then the bytes and the recorder's own CPU time for each switch, and its memory as the trace grows.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
# shellcheck source=switch.bash
source tools/bench/switch.bash
needs runqlat perf

PERF=(perf sched record -q --no-buildid -o "$WORK/trace" -- sh -c 'echo Tracing; exec sleep 3600')
RECORD=(build/wakelat record -o "$WORK/trace")

switches() {
	awk '$1 == "ctxt" { print $2 }' /proc/stat
}

cpu_ns() {
	cat "/proc/$TRACER"/task/*/schedstat | awk '{ ns += $1 } END { printf "%.0f\n", ns }'
}

loop_for() {
	local end=$((SECONDS + $1))
	while ((SECONDS < end)); do time_loop; done
}

# volume NAME COMMAND...
volume() {
	local before before_ns count ns early late
	rm -f "$WORK/trace"
	start_tracer taskset -c 0 "${@:2}"
	before=$(switches) before_ns=$(cpu_ns)
	loop_for 2
	early=$(awk '/^VmHWM/ { print $2 }' "/proc/$TRACER/status")
	loop_for 4
	late=$(awk '/^VmHWM/ { print $2 }' "/proc/$TRACER/status")
	count=$(($(switches) - before)) ns=$(($(cpu_ns) - before_ns))
	stop_tracer
	printf '%-20s %9d %7d %7d %9d %9d\n' "$1" $count $(($(stat -c %s "$WORK/trace") / count)) \
		$((ns / count)) "$early" "$late"
	grep -i 'lost [0-9]' "$WORK/out" || true
}

trap 'clean_up; stop_loop || true' EXIT
start_loop build/bench/switch "$LAST_CPU" 1
for ((round = 0; round < ${ROUNDS:-16}; round++)); do
	measure 'no tracer' ''
	measure 'runqlat -P' 'runqlat -P' stdbuf -oL runqlat -P
	measure 'perf sched record' 'runqlat -P' "${PERF[@]}"
	rm -f "$WORK"/trace*
	measure record 'perf sched record' "${RECORD[@]}"
	rm -f "$WORK"/trace*
	measure 'record --trigger' 'perf sched record' build/wakelat record -o "$WORK/traces.d" --trigger 1s
	rmdir "$WORK/traces.d" 2>/dev/null || true
	measure 'serve --history' 'runqlat -P' build/wakelat serve --listen 127.0.0.1:0 --history "$WORK/history"
done
print_figures 'A context switch while it is recorded'

printf '\n%-20s %9s %7s %7s %9s %9s\n' 'For each switch' switches bytes 'CPU ns' 'KiB early' 'KiB late'
volume 'perf sched record' "${PERF[@]}"
volume record "${RECORD[@]}"
