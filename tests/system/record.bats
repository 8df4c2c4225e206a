#!/usr/bin/env bats
# Perfetto's own engine finds in a recording what was planted.
# bats file_tags=host-only
# shellcheck disable=SC2016 # jq's and awk's variables

load waits
load stall
load perfetto

RECORDING=$TMP/run.pftrace
DIRECTORY=$TMP/traces
# Rows "wait THREAD NAME DURATION CULPRIT OPEN".
WAIT_SLICES="select 'wait', thread.name, slice.name, dur, extract_arg(arg_set_id, 'debug.behind[0].comm'),
	coalesce(extract_arg(arg_set_id, 'debug.open'), 0)
	from slice join thread_track on thread_track.id = track_id join thread using (utid)"

# some_row AWK_CONDITION: on the rows in $OUT.
some_row() {
	awk -F'\t' "$1"' { found = 1 } END { exit !found }' "$OUT" || fail "no row with $1 in:"$'\n'"$(head -n 60 "$OUT")"
}

@test "runnable time and wakers agree with ours, and names, interrupts and waits are there" {
	needs_perfetto
	needs_cpus 2
	start_load -w -s "$STATS" busy:cpu=0,name=first busy:cpu=0,name=$'x\e[2J\xff' \
		sleeper:cpu=0,name=sleeper,period=2ms,work=1ms,nice=10 pingpong:cpu=0,name=chatter,nice=5
	start_tracer watch --json --from waking --keys tid,waker -p "$LOADER" -o "$TMP/ours"
	local watcher=$TRACER
	start_tracer record -o "$RECORDING" -p "$LOADER"
	kill -USR1 "$LOADER"
	wait_until eval '(($(stat -c %s "$RECORDING") > 400000))'
	kill -TERM "$LOADER"
	wait_until grep -q 'done' "$LOAD_LOG"
	stop_tracer
	TRACER=$watcher stop_tracer
	query "$RECORDING" "$IMPORT_ERRORS" "$WAIT_SLICES group by 2" \
		"select 'runnable', tid, sum(dur) from thread_state join thread using (utid) join process using (upid)
			where pid = $LOADER and tid != pid and state in ('R', 'R+') and dur > 0 group by tid" \
		"select 'waker', t.tid, w.name, count(*) from thread_state s join thread t using (utid) join process p on p.upid = t.upid
			join thread w on w.utid = waker_utid where p.pid = $LOADER and not coalesce(irq_context, 0) group by 2, 3" \
		"select 'process', name from process where pid = $LOADER" \
		"select 'interrupts', count(*) > 100 from slice where category = 'irq'" >"$OUT"
	has_no_import_error
	has_row interrupts 1
	some_row '$1 == "process" && $2 ~ /^load/'
	some_row '$1 == "wait" && $2 == "x\\x1b[2J\\xff" && $3 == "wait: contention" && $4 >= 1e6'
	jq -R 'split("\t")' "$OUT" >"$TMP/theirs"
	OUT=$TMP/ours check_with "$TMP/theirs" '.[0].rows as $rows | (.[0].discarded * ([$rows[].max_ns] | max)) as $declared |
		[$other[] | select(.[0] == "runnable") | .[1:] | map(tonumber)] | length == 5 and
		all(.[0] as $tid | ([$rows[] | select(.tid == $tid).sum_ns] | add) as $ours | .[1] > 0.99 * $ours and .[1] < 1.01 * $ours + $declared)'
	OUT=$TMP/ours check_with "$TMP/theirs" '[.[0].rows[] | select(.count > 100 and .waker.interrupt == false)] |
		length == 2 and all(. as $row | any($other[]; .[:3] == ["waker", "\($row.tid)", $row.waker.comm] and
		((.[3] | tonumber) / $row.count | . > 0.99 and . < 1.01)))'
}

@test "--trigger writes one trace around a stall, with what came before and after" {
	needs_perfetto
	start_victim
	start_tracer record -o "$DIRECTORY" --trigger 100ms --before 50ms -p "$VICTIM" --traces 1
	stall_for 1ms
	sleep 0.05 # the stretch that --before asks for
	stall_for 200ms
	reap "$TRACER"
	local traces=("$DIRECTORY"/*)
	[[ ${#traces[@]} == 1 && $(<"$OUT") == "${traces[0]}  victim ("*") waited "*"ms: contention, behind hog ($HOG)" ]] || fail "$(<"$OUT")"
	query "${traces[0]}" "$IMPORT_ERRORS" "$WAIT_SLICES" \
		"select 'margins', ts - start_ts, end_ts - ts - dur from slice, trace_bounds where name like 'wait:%'" \
		"select 'runnable', max(dur) from thread_state join thread using (utid) where name = 'victim' and state like 'R%' and state != 'Running'" >"$OUT"
	has_no_import_error
	some_row '$1 == "wait" && $2 == "victim" && $3 == "wait: contention" && $4 > 190e6 && $4 < 260e6 && $5 == "hog" && !$6'
	some_row '$1 == "runnable" && $2 > 190e6 && $2 < 260e6'
	some_row '$1 == "margins" && $2 > 49.9e6 && $2 < 50.1e6 && $3 > 40e6 && $3 <= 50e6'
}

@test "a trace is for its caller alone, and --keep removes the oldest of that run" {
	start_victim
	SUDO_UID=54321 "$WAKELAT" record -o "$RECORDING" -p "$VICTIM" -d 1ms
	[[ $(stat -c '%a %u' "$RECORDING") == '600 54321' ]]
	mkdir -m 700 "$DIRECTORY"
	echo earlier >"$DIRECTORY/20200101T000000.000Z.pftrace"
	start_tracer record -o "$DIRECTORY" --trigger 20ms -p "$VICTIM" --keep 1
	local count
	for count in 1 2 3; do
		stall_for 40ms
		wait_until has_lines $count
	done
	stop_tracer
	[[ $(echo "$DIRECTORY"/*) == "$DIRECTORY/20200101T000000.000Z.pftrace $(tail -n 1 "$OUT" | cut -d' ' -f1)" ]]
	grep -q 'have reached --keep' "$ERR"
}

# bats test_tags=long
@test "a wait that does not end trips the recorder" {
	needs_perfetto
	start_victim
	start_tracer record -o "$DIRECTORY" --trigger 20ms -p "$VICTIM" --traces 1
	start_hog 30s
	reap "$TRACER"
	kill "$HOG"
	grep -q "still waits after .*: contention, behind hog ($HOG)" "$OUT"
	query "$DIRECTORY"/* "$IMPORT_ERRORS" "$WAIT_SLICES" >"$OUT"
	has_no_import_error
	some_row '$1 == "wait" && $2 == "victim" && $3 == "wait: contention" && $4 >= 20e6 && $5 == "hog" && $6 == 1'
}

# bats test_tags=long
@test "so does one that began before the recorder" {
	start_victim
	start_hog 30s
	"$WAKELAT" record -o "$DIRECTORY" --trigger 1ms -p "$VICTIM" --traces 1 -d 20 >"$OUT"
	kill "$HOG"
	grep -q "still waits after .*: contention, behind hog ($HOG)" "$OUT"
}

# bats test_tags=long
@test "waits that never stop coming give traces at the stated rate" {
	start_load busy:cpu=0,copies=3
	"$WAKELAT" record -o "$DIRECTORY" --trigger 1ms --after 0 -p "$LOADER" -d 1.5s >"$OUT" 2>"$ERR"
	local traces=("$DIRECTORY"/*.pftrace)
	((${#traces[@]} >= 3 && ${#traces[@]} <= 7 && ${#traces[@]} == $(wc -l <"$OUT")))
	grep -q 'waits started no trace' "$ERR"
}

@test "events that were overwritten are counted, marked, and blamed on nobody" {
	needs_perfetto
	start_tracer record -o "$RECORDING" --buffer 1024
	kill -STOP "$TRACER"
	"$LOAD" -d 100ms pingpong:cpu=0 >/dev/null
	kill -CONT "$TRACER"
	stop_tracer
	local lost
	lost=$(sed -n 's/^wakelat: lost \([0-9]*\) events.*/\1/p' "$ERR")
	((lost > 1000))
	query "$RECORDING" "$IMPORT_ERRORS" \
		"select 'lost', sum(cast(substr(name, 7) as integer)) from slice where name like 'lost: %'" \
		"select 'flag', idx from stats where name = 'ftrace_cpu_has_data_loss' and value > 0" \
		"select 'unknown', sum(dur) from sched join thread using (utid) where cpu = 0 and name = '(not seen)'" >"$OUT"
	has_no_import_error
	has_row lost "$lost"
	has_row flag 0
	some_row '$1 == "unknown" && $2 > 50e6'
}

# bats test_tags=any-load
@test "record passes a command's status on, and refuses what it cannot do" {
	run -3 "$WAKELAT" record -o "$RECORDING" -- sh -c 'exit 3'
	[[ -s $RECORDING ]]
	refused 2 'add -o run.pftrace' record -d 1
	refused 2 'go with --trigger' record -o "$RECORDING" --before 1s
	refused 2 'limit of 10s' record -o "$DIRECTORY" --trigger 1ms --after 1m
	refused 2 'is not a directory' record -o "$RECORDING" --trigger 1ms
	full_disk
	run -1 "$WAKELAT" record -o "$FULL/trace" -d 10
	[[ $output == *'No space left'* ]]
}
