#!/bin/bash
# What `callers malloc` adds to a call, beside bpftrace's count by caller: the least of ROUNDS
# interleaved rounds. Each tracer's own count is checked, so that none wins by missing calls.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
needs bpftrace

calls=100000 # that malloc_loop makes for one figure
start_loop taskset -c "$LAST_CPU" build/bench/malloc_loop
libc=$(ldd build/bench/malloc_loop | awk '$1 ~ /^libc\.so/ { print $3 }')

time_call() {
	time_loop
	echo "$1 $FIGURE" >>"$WORK/times"
}

# measure NAME COMMAND...
measure() {
	start_tracer "${@:2}"
	time_call "$1"
	stop_tracer
	counted "$calls"
}

for ((round = 0; round < ${ROUNDS:-16}; round++)); do
	time_call untraced
	measure callers build/wakelat callers malloc -p "$LOOP_PID"
	measure bpftrace-address bpftrace -B none -p "$LOOP_PID" \
		-e "uprobe:$libc:malloc /pid == $LOOP_PID/ { @[*(uint64 *)reg(\"sp\")] = count(); } $SAY_TRACING"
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
}' "$WORK/times"
