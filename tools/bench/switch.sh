#!/bin/bash
# What each tracer adds to a context switch of a pipe ping-pong, in ROUNDS interleaved rounds.
# ONLY is a pattern for the tracers' names.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
# shellcheck source=switch.bash
source tools/bench/switch.bash
needs runqlat runqslower

# The loop is two levels deep, as a service of systemd is.
CGROUP=$(findmnt --first-only --noheadings --types cgroup2 --output TARGET)/wakelat-bench.$$
mkdir -p "$CGROUP"/{selected,other}
trap 'clean_up; stop_loop || true; rmdir "$CGROUP"/{selected,other,}' EXIT
start_loop build/bench/switch "$LAST_CPU" 1
echo "$LOOP_PID" >"$CGROUP/other/cgroup.procs"
sleep 3600 &
HELPER=$!
for ((round = 0; round < ${ROUNDS:-16}; round++)); do
	measure 'no tracer' ''
	measure 'runqlat -P' 'runqlat -P' stdbuf -oL runqlat -P
	measure 'two empty hooks' 'runqlat -P' build/bench/attach build/bench/empty.bpf.o
	measure 'two that read the clock' 'runqlat -P' build/bench/attach build/bench/clock.bpf.o
	measure watch 'runqlat -P' build/wakelat watch
	measure 'watch --json' 'runqlat -P' build/wakelat watch --json
	measure 'watch -p, selected' 'runqlat -P' build/wakelat watch -p "$LOOP_PID"
	measure 'watch -p, not selected' 'runqlat -P' build/wakelat watch -p "$HELPER"
	measure 'watch -- CMD, not selected' 'runqlat -P' build/wakelat watch -- sleep 3600
	measure 'watch --comm, not selected' 'runqlat -P' build/wakelat watch --comm 'nginx*'
	measure 'watch -c, not selected' 'runqlat -P' build/wakelat watch -c "$CGROUP/selected"
	measure runqslower runqslower stdbuf -oL runqslower 1000
	measure slow runqslower build/wakelat slow
	measure why runqslower build/wakelat why
done
print_figures 'A context switch between two threads'
