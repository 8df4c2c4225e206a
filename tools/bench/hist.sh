#!/bin/bash
# `hist` beside bpftrace: the time added to a system call, the time until the probes are live and
# the memory held, each the least of ROUNDS interleaved rounds. Each tracer's count is checked, so
# that none wins by missing calls.
set -euo pipefail
cd "$(dirname "$0")/../.."

rounds=${ROUNDS:-12}
calls=200000 # that syscall_loop makes for one figure
if ((EUID != 0)) || ! command -v bpftrace >/dev/null; then
	echo "hist: skipped, as it needs root and bpftrace"
	exit 0
fi

work=$(mktemp -d)
tracer=
trap '[[ -z $tracer ]] || kill "$tracer"; rm -rf "$work"' EXIT
coproc LOOP { exec taskset -c "$(($(nproc) - 1))" build/bench/syscall_loop; }
mkfifo "$work/said"
build/wakelat hist --list raw_syscalls/sys_enter >/dev/null # mounts tracefs for bpftrace

time_call() {
	echo >&"${LOOP[1]}"
	read -r ns <&"${LOOP[0]}"
}

# In KiB: the process at its peak, and its maps. A map that it has mapped counts twice.
memory() {
	awk '/^VmHWM/ { kib += $2 } /^map_type/ { map = FILENAME } /^memlock/ && map == FILENAME { kib += $2 / 1024 }
		END { print kib }' "/proc/$tracer/status" "/proc/$tracer"/fdinfo/*
}

# measure NAME COMMAND...: COMMAND prints a line that starts with Tracing once it is live.
measure() {
	local name=$1 started=${EPOCHREALTIME/./} line said live
	shift
	"$@" >"$work/said" 2>&1 &
	tracer=$!
	exec {said}<"$work/said"
	while read -r line <&"$said" && [[ $line != Tracing* ]]; do :; done
	live=${EPOCHREALTIME/./}
	time_call
	echo "$name $ns $((live - started)) $(memory)" >>"$work/figures"
	# bpftrace can miss a signal that comes between two of its waits.
	while kill -TERM "$tracer" 2>/dev/null; do sleep 0.1; done &
	cat <&"$said" >"$work/out"
	exec {said}<&-
	wait "$tracer" $! || true
	tracer=
	if ! grep -Eq "(^|[^0-9])${calls%?}[0-9]( |\$)" "$work/out"; then
		echo "$name did not count $calls calls: $(cat "$work/out")" >&2
		return 1
	fi
}

# bpftrace handles its timer's output only once every probe is attached.
peer() {
	measure "$1" bpftrace -B none -e "tracepoint:raw_syscalls:sys_enter $2
		interval:ms:10 /!@said/ { @said = 1; printf(\"Tracing\n\"); }"
}

for ((round = 0; round < rounds; round++)); do
	time_call
	echo "untraced $ns 0 0" >>"$work/figures"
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
	row("memory", least["hist", 4] / 1024, least["peer", 4] / 1024, "MiB", "0.25")
	row("start, with -p", least["hist-selected", 3] / 1000, least["peer", 3] / 1000, "ms", "")
	row("memory, with -p", least["hist-selected", 4] / 1024, least["peer", 4] / 1024, "MiB", "")
}' "$work/figures"
