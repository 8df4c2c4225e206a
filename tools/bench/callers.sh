#!/bin/bash
# What `callers malloc` adds to a call, beside bpftrace's count by caller: the least of ROUNDS
# interleaved rounds. Each tracer's own count is checked, so that none wins by missing calls.
set -euo pipefail
cd "$(dirname "$0")/../.."

rounds=${ROUNDS:-16}
calls=100000 # that malloc_loop makes for one figure
if ((EUID != 0)) || ! command -v bpftrace >/dev/null; then
	echo "callers: skipped, as it needs root and bpftrace"
	exit 0
fi

work=$(mktemp -d)
tracer=
trap '[[ -z $tracer ]] || kill "$tracer"; rm -rf "$work"' EXIT
coproc LOOP { exec taskset -c "$(($(nproc) - 1))" build/bench/malloc_loop; }
libc=$(ldd build/bench/malloc_loop | awk '$1 ~ /^libc\.so/ { print $3 }')

time_call() {
	local ns
	echo >&"${LOOP[1]}"
	read -r ns <&"${LOOP[0]}"
	echo "$1 $ns" >>"$work/times"
}

# measure NAME READY_PATTERN COMMAND...
measure() {
	local name=$1 ready=$2
	shift 2
	: >"$work/out"
	"$@" >>"$work/out" 2>&1 &
	tracer=$!
	until grep -q "$ready" "$work/out"; do
		kill -0 "$tracer"
		sleep 0.02
	done
	time_call "$name"
	# bpftrace can miss a signal that comes between two of its waits.
	while kill -TERM "$tracer" 2>/dev/null; do sleep 0.3; done
	wait "$tracer" || true
	tracer=
	if ! grep -qw "$calls" "$work/out"; then
		echo "$name did not count $calls calls: $(cat "$work/out")" >&2
		return 1
	fi
}

# peer NAME KEY: bpftrace handles its timer's output only once every probe is attached.
peer() {
	measure "$1" '^live' bpftrace -B none -p "$LOOP_PID" \
		-e "uprobe:$libc:malloc /pid == $LOOP_PID/ { @[$2] = count(); } interval:ms:50 /!@said/ { @said = 1; printf(\"live\n\"); }"
}

for ((round = 0; round < rounds; round++)); do
	time_call untraced
	measure callers ^Tracing build/wakelat callers malloc -p "$LOOP_PID"
	peer bpftrace-address '*(uint64 *)reg("sp")'
done

echo "callers malloc: time added to a call (target: no more than bpftrace)"
printf '  %-38s %15s  %15s\n' 'called from' 'the program' 'a library'
awk '{
	for (from = 2; from <= 3; from++)
		if (!(($1, from) in least) || $from < least[$1, from])
			least[$1, from] = $from
}
function added(name, from) {
	return least[name, from] - least["untraced", from]
}
function row(name, label,    from) {
	printf "  %-38s", label
	for (from = 2; from <= 3; from++)
		printf " %6.0f ns  %.2f ", added(name, from), added(name, from) / added("bpftrace-address", from)
	print ""
}
END {
	row("bpftrace-address", "bpftrace @[return address] = count()")
	row("callers", "wakelat callers")
}' "$work/times"
