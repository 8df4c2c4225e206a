#!/bin/bash
# What each tracer adds to a context switch of a pipe ping-pong, in ROUNDS interleaved rounds.
# ONLY is a pattern for the tracers' names. BASELINE is another build's wakelat, to compare with.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
# shellcheck source=switch.bash
source tools/bench/switch.bash
needs runqlat runqslower ${BASELINE:+"$BASELINE"}

# The loop is two levels deep, as a service of systemd is.
CGROUP=$(findmnt --first-only --noheadings --types cgroup2 --output TARGET)/wakelat-bench.$$
mkdir -p "$CGROUP"/{selected,wakelat-bench.service,other}
trap 'clean_up; stop_loop || true; rmdir "$CGROUP"/{selected,wakelat-bench.service,other,}' EXIT
start_loop build/bench/switch "$LAST_CPU" 1
echo "$LOOP_PID" >"$CGROUP/other/cgroup.procs"
sleep 3600 &
HELPER=$!
for ((round = 0; round < ${ROUNDS:-16}; round++)); do
	measure 'no tracer' ''
	measure 'runqlat -P' 'runqlat -P' stdbuf -oL runqlat -P
	measure 'two empty hooks' 'runqlat -P' build/bench/attach build/bench/empty.bpf.o
	measure 'two that read the clock' 'runqlat -P' build/bench/attach build/bench/clock.bpf.o
	measure_wakelat watch 'runqlat -P' watch
	measure_wakelat 'watch --json' 'runqlat -P' watch --json
	measure_wakelat 'watch -p, selected' 'runqlat -P' watch -p "$LOOP_PID"
	measure_wakelat 'watch -p, not selected' 'runqlat -P' watch -p "$HELPER"
	measure_wakelat 'watch -- CMD, not selected' 'runqlat -P' watch -- sleep 3600
	measure_wakelat 'watch --comm, not selected' 'runqlat -P' watch --comm 'nginx*'
	measure_wakelat 'watch -c, not selected' 'runqlat -P' watch -c "$CGROUP/selected"
	measure 'watch --unit, not selected' 'runqlat -P' build/wakelat watch --unit wakelat-bench
	measure 'watch --process, not selected' 'runqlat -P' build/wakelat watch --process 'nginx*'
	measure_wakelat serve 'runqlat -P' serve --listen 127.0.0.1:0
	measure 'serve --no-requests' 'runqlat -P' build/wakelat serve --no-requests --listen 127.0.0.1:0
	measure runqslower runqslower stdbuf -oL runqslower 1000
	measure_wakelat slow runqslower slow
	measure_wakelat why runqslower why
	measure 'why --no-requests' runqslower build/wakelat why --no-requests
	measure_wakelat 'why -p, not selected' runqslower why -p "$HELPER"
done
print_figures 'A context switch between two threads'
