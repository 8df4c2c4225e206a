#!/usr/bin/env bats
# wakelat under faults: no count is lost in silence, and nothing is left behind.
# bats file_tags=any-load
# shellcheck disable=SC2016 # jq's and inner shells' variables

load waits

# bats test_tags=long
@test "with too few descriptors it says to raise the limit" {
	local limit
	for ((limit = 5; limit < 100; limit++)); do
		run bash -c 'exec 3>&- 4>&-; ulimit -n "$0"; exec "$@"' $limit "$WAKELAT" --size 77 -d 1ms -o "$OUT"
		((status != 0)) || break
		[[ $status == 1 && ${#lines[@]} == 1 && $output == *'ulimit -n'* && ! -e $OUT ]] || fail "$limit: $output"
	done
	((limit > 10 && limit < 100))
}

# bats test_tags=long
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

# bats test_tags=long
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
	local place
	place=$(<"/proc/$TRACER/wchan")
	[[ $place == *poll* && $place != *ep* ]]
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
