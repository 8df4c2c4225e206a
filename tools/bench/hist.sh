#!/bin/bash
# `hist` beside bpftrace: the time added to a system call, the time until the probes are live and
# the memory held, each the least of ROUNDS interleaved rounds. Each tracer's count is checked, so
# that none wins by missing calls.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
needs bpftrace

calls=200000 # that syscall_loop makes for one figure
start_loop taskset -c "$LAST_CPU" build/bench/syscall_loop
build/wakelat hist --list raw_syscalls/sys_enter >/dev/null # mounts tracefs for bpftrace

# measure NAME COMMAND...
measure() {
	start_tracer "${@:2}"
	time_loop
	echo "$1 $FIGURE $TOOK $(tracer_memory | cut -d' ' -f3)" >>"$WORK/figures"
	stop_tracer
	counted "${calls%?}[0-9]"
}

peer() {
	measure "$1" bpftrace -B none -e "tracepoint:raw_syscalls:sys_enter $2 $SAY_TRACING"
}

for ((round = 0; round < ${ROUNDS:-12}; round++)); do
	time_loop
	echo "untraced $FIGURE 0 0" >>"$WORK/figures"
	measure hist build/wakelat hist raw_syscalls/sys_enter hist:key=common_pid.execname
	measure hist-selected build/wakelat hist -p "$LOOP_PID" raw_syscalls/sys_enter hist:key=common_pid.execname
	peer peer '{ @[tid, comm] = count(); }'
	measure hist-sums build/wakelat hist raw_syscalls/sys_enter \
		'hist:keys=common_pid,id:vals=id if id > 1 && comm == "syscall_loop"'
	peer peer-sums '/args->id > 1 && comm == "syscall_loop"/
		{ @[tid, args->id] = count(); @sum[tid, args->id] = sum(args->id); }'
done

echo "hist on raw_syscalls/sys_enter, against bpftrace"
awk '{
	for (column = 2; column <= 4; column++)
		if (!(($1, column) in least) || $column < least[$1, column])
			least[$1, column] = $column
}
function row(label, ours, theirs, unit, target) {
	printf "  %-44s %7.1f %-3s %7.1f %-3s %5.2f  %s\n", label, ours, unit, theirs, unit, ours / theirs, target
}
END {
	base = least["untraced", 2]
	printf "  %-44s %11s %11s %5s  %s\n", "", "wakelat", "bpftrace", "ratio", "target"
	row("added to a call: count by thread and name", least["hist", 2] - base, least["peer", 2] - base, "ns", "1, toward 0.7")
	row("added to a call: filter, two keys and a sum", least["hist-sums", 2] - base, least["peer-sums", 2] - base, "ns", "")
	row("start", least["hist", 3] / 1000, least["peer", 3] / 1000, "ms", "0.5")
	row("memory", least["hist", 4], least["peer", 4], "MiB", "0.25")
	row("start, with -p", least["hist-selected", 3] / 1000, least["peer", 3] / 1000, "ms", "")
	row("memory, with -p", least["hist-selected", 4], least["peer", 4], "MiB", "")
}' "$WORK/figures"
