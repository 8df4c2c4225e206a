# Shared by the benchmarks that run one tracer after another.
# shellcheck disable=SC2034 # the benchmarks read these variables

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
PATH=$PATH:/usr/sbin
LAST_CPU=$(($(nproc) - 1))
TRACER='' HELPER=''
# bpftrace handles its timer's output only once every probe is attached.
SAY_TRACING='interval:ms:10 /!@said/ { @said = 1; printf("Tracing\n"); }'

# needs PROGRAM...
needs() {
	((EUID == 0)) && type -P "$@" >/dev/null && return
	echo "$(basename "$0"): needs root and $*; run: sudo tools/quickstart bench" >&2
	exit 1
}

WORK=$(mktemp -d)
mkfifo "$WORK/pipe"

clean_up() {
	kill ${TRACER:+"$TRACER"} ${HELPER:+"$HELPER"} 2>/dev/null || true
	rm -rf "$WORK"
}
trap clean_up EXIT

# start_tracer COMMAND...: returns when it prints a line that starts with Tracing, with the
# microseconds that took in $TOOK. The rest of its output goes to $WORK/out, or to $OUTPUT.
start_tracer() {
	local began=${EPOCHREALTIME/./} line='' said='' pipe
	"$@" >"$WORK/pipe" 2>&1 &
	TRACER=$!
	exec {pipe}<"$WORK/pipe"
	until [[ $line == Tracing* ]]; do
		read -r line <&"$pipe" || { echo "$1 did not start: $said" >&2 && exit 1; }
		said+=$line
	done
	TOOK=$((${EPOCHREALTIME/./} - began))
	cat <&"$pipe" >"${OUTPUT:-$WORK/out}" &
	COPIER=$!
	exec {pipe}<&-
}

stop_tracer() {
	# bpftrace can miss a signal that comes between two of its waits.
	while kill "$TRACER" 2>/dev/null; do sleep 0.03; done
	wait "$TRACER" "$COPIER" || true
	TRACER=
}

# counted PATTERN: so that no tracer wins by missing events.
counted() {
	grep -Eqw "$1" "$WORK/out" || { echo "a tracer did not count $1: $(<"$WORK/out")" >&2 && exit 1; }
}

tracer_cpu_ns() {
	cut -d' ' -f1 "/proc/$TRACER/schedstat"
}

# Prints the tracer's peak and its maps, in MiB. Pages of a map that it has mapped are in both.
tracer_memory() {
	awk '/^VmHWM/ { process = $2 / 1024 } /^map_type/ { map = FILENAME }
		/^memlock/ && map == FILENAME { maps += $2 / 1048576 }
		END { printf "%.1f %.1f %.1f\n", process, maps, process + maps }' \
		"/proc/$TRACER/status" "/proc/$TRACER"/fdinfo/*
}

# start_loop COMMAND...: a program that prints a figure for each line that it reads.
start_loop() {
	coproc LOOP { exec "$@"; }
}

# Leaves the loop's next figure in $FIGURE.
time_loop() {
	echo >&"${LOOP[1]}"
	read -r FIGURE <&"${LOOP[0]}"
}

stop_loop() {
	[[ ${LOOP_PID-} ]] || return 0
	local input=${LOOP[1]} pid=$LOOP_PID
	exec {input}>&-
	wait "$pid"
}
