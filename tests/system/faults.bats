#!/usr/bin/env bats
# The loader under faults: no count is lost in silence, and nothing is left behind.
# bats file_tags=host-only
# shellcheck disable=SC2016 # jq's and inner shells' variables

load waits

setup_file() {
	cc -O2 -D_GNU_SOURCE -shared -fPIC -o "$BATS_FILE_TMPDIR/inject.so" "$ROOT/tests/subjects/inject.c"
}

# The runs here use --size 77, which marks their maps.
no_map_is_left() {
	! PATH=$PATH:/usr/sbin bpftool -j map show | jq -e 'any(.[]; .name == "row_heads" and .max_entries == 78)' >/dev/null
}

no_command_is_left() {
	! grep -qsaF "$TMP/marker" /proc/[0-9]*/cmdline
}

# inject INTO AT ARGS...: runs wakelat with that call failing. Fails if there are fewer calls.
inject() {
	ENDED=0
	rm -f "$OUT"
	INJECT_INTO=$1 INJECT_AT=$2 LD_PRELOAD=$BATS_FILE_TMPDIR/inject.so "$WAKELAT" "$3" --size 77 --json -o "$OUT" "${@:4}" \
		-- env -u LD_PRELOAD -u INJECT_INTO true "$TMP/marker" 2>"$ERR" 9>"$TMP/injected" || ENDED=$?
	[[ -s $TMP/injected ]]
}

# Either the run did without the call and reported as usual, or it said why not, in one line.
ended_well() {
	case $ENDED in
	0) check '.[-1] | .type == "why" or .hits == ([.rows[].count] | add // 0) + .dropped' ;;
	1 | 2) [[ $(grep -vc '^Tracing' "$ERR") == 1 && $(tail -n 1 "$ERR") == wakelat:*\;* && ! -s $OUT ]] ;;
	*) false ;;
	esac || fail "$1: status $ENDED: $(cat "$ERR")"
}

@test "a failure of each BPF call and mapping of start-up ends well" {
	local at failures=0
	for into in bpf mmap; do
		for ((at = 1; ; at++)); do
			inject $into $at slow || break
			ended_well "$into call $at"
			failures=$((failures + (ENDED != 0)))
		done
	done
	((failures > 30))
	wait_until no_map_is_left
	wait_until no_command_is_left
}

@test "a failure of each allocation of start-up ends well" {
	local at failures=0
	# libbpf makes most of them, a few for each relocation. INJECT_STEP=1 tries every one.
	for ((at = 1; ; at += at < 60 ? 1 : ${INJECT_STEP:-11})); do
		inject malloc $at watch || break
		ended_well "allocation $at"
		failures=$((failures + (ENDED != 0)))
	done
	((failures > 30))
	wait_until no_map_is_left
}

@test "killed at any point of its start-up, it leaves no map and no waiting command" {
	local at
	for ((at = 1; ; at++)); do
		INJECT_KILL=1 inject bpf $at watch || break
		((ENDED == 137))
	done
	((at > 30))
	wait_until no_map_is_left
	wait_until no_command_is_left
}

@test "with too few descriptors it says to raise the limit" {
	local limit
	for ((limit = 5; limit < 100; limit++)); do
		run bash -c 'exec 3>&- 4>&-; ulimit -n "$0"; exec "$@"' $limit "$WAKELAT" --size 77 -d 1ms -o "$OUT"
		((status != 0)) || break
		[[ $status == 1 && ${#lines[@]} == 1 && $output == *'ulimit -n'* && ! -e $OUT ]] || fail "$limit: $output"
	done
	((limit > 10 && limit < 100))
}

@test "with too little memory it says so" {
	local kilobytes refusals=0
	for ((kilobytes = 60000; kilobytes > 4000; kilobytes -= 2000)); do
		run bash -c 'ulimit -v "$0"; "$@" --version || exit 99; exec "$@" --size 77 -d 1ms' $kilobytes "$WAKELAT"
		((status != 99)) || break
		((status != 0)) || continue
		[[ $status == 1 && ${lines[-1]} == *memory* ]] || fail "$kilobytes: $status: $output"
		refusals=$((refusals + 1))
	done
	((refusals > 0))
}

@test "stopped for ten seconds, it loses no wait" {
	start_load -w -s "$STATS" -d 10s pingpong:cpu=0 sleeper
	start_tracer --json --keys tid -p "$LOADER" -i 100ms
	kill -STOP "$TRACER"
	PATIENCE=$((PATIENCE + 10)) run_load
	kill -CONT "$TRACER"
	stop_tracer
	agrees_with_schedstat
}

@test "stopped during a fork storm, it counts what it dropped, and recovers" {
	cp "$PROGRAMS/churn" "$TMP/stormy"
	start_tracer --json --keys none --comm stormy --size 77 -i 20ms
	kill -STOP "$TRACER"
	"$TMP/stormy" fork 2000 >"$TMP/switches"
	kill -CONT "$TRACER"
	wait_until grep -q 'dropped [0-9]* waits, as short-lived threads' "$ERR"
	"$TMP/stormy" fork 10
	stop_tracer
	adds_up
	check_with "$TMP/switches" '(map(.hits + .discarded) | add) >= $other[0] and
		(map(select(.hits > 0)) | (map(.dropped) | add) >= 2000 - 77 and .[-1].dropped == 0)'
}

is_blocked_on_output() {
	[[ $(<"/proc/$TRACER/wchan") == *poll* && $(<"/proc/$TRACER/wchan") != *ep* ]]
}

# Traces into a pipe that nobody reads, on descriptor 7, until it is full.
fill_pipe() {
	mkfifo "$TMP/pipe"
	exec 7<>"$TMP/pipe"
	OUT=$TMP/pipe start_tracer --json --keys tid -p "$LOADER" -i 1ms 7>&-
	wait_until is_blocked_on_output
}

@test "a reader that stops reading for a while loses no wait" {
	start_load -w -s "$STATS" -d 300ms pingpong:cpu=0 sleeper
	fill_pipe
	run_load
	exec 8<"$TMP/pipe" 7>&-
	spawn cat <&8 >"$OUT"
	local reader=$SPAWNED
	stop_tracer
	reap "$reader"
	agrees_with_schedstat
}

@test "a reader that never reads again does not keep it from ending" {
	start_load sleeper
	fill_pipe
	kill "$TRACER"
	ENDED=0
	reap "$TRACER" || ENDED=$?
	((ENDED == 1))
	grep -q 'has stopped reading' "$ERR"
}
