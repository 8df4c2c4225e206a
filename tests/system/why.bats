#!/usr/bin/env bats
# why accounts for all of a thread's time, and its answer can be read. incidents.bats judges its findings.
# shellcheck disable=SC2016 # jq's variables

load waits

# keep KIND: the answer for a thread that runs and blocks in turn, and in $STATS what it says itself.
keep() {
	"$WAKELAT" why --json --keys tid -o "$TMP/all" -- taskset -c 0 "$PROGRAMS/timekeeper" "$1" 20ms 20 >"$STATS"
	jq -c --slurpfile own "$STATS" 'select(.tid == $own[0].tid)' "$TMP/all" >"$OUT"
	check_with "$STATS" 'length == 1 and .[0].threads == 1 and (.[0] as $ours | $other[0] |
		(0.01 * .lifetime) as $error | ($ours.discarded * $ours.max_ns) as $unseen |
		(($ours.time_ns | add) - .lifetime | fabs) < $error and
		(($ours.cause_ns | add) - .waiting | fabs) < $error + $unseen + $ours.cause_ns.idle and
		($ours.blocked_ns | add) < .lifetime - .running - .waiting + $error + $unseen)'
}

# A guest's emulated thread takes several milliseconds to start and to end.
# bats test_tags=host-only
@test "running, waiting and blocked are the thread's lifetime, and agree with its clocks and /proc" {
	start_load busy:cpu=0,name=neighbour
	keep timer
	# The thread's own clock leaves steal time out.
	check_with "$STATS" '.[0].time_ns as $ours | $other[0] | .waiting > 0.1 * .lifetime and
		($ours.waiting - .waiting | fabs) < 0.01 * .lifetime and ($ours.running - .running | fabs) < 0.01 * .lifetime'
	check_with "$STATS" '.[0] | ([.behind[] | select(.comm == "neighbour").ns] | add) + .cause_ns.unknown > 0.9 * $other[0].waiting and
		.behind[0].comm == "neighbour"'
}

# bats test_tags=host-only
@test "blocks are split by kind, and a poll that times out is a sleep" {
	local pair
	for pair in timer:timer timeout:timer poll:poll lock:lock; do
		keep "${pair%:*}"
		check ".[0] | .time_ns.blocked > 350e6 and .blocked_ns.${pair#*:} + 21e6 * .discarded > 0.98 * .time_ns.blocked"
	done
}

@test "each interval holds each thread's whole time, also that of threads that never run" {
	start_load parked:copies=3 sleeper:period=3ms,work=1ms pingpong busy:cpu=0,copies=2
	"$WAKELAT" why --json -p "$LOADER" 0.2 4 >"$OUT"
	check 'length == 4 and all(.threads == 9 and ((.time_ns | add) / 9 / (.end_ns - .start_ns) - 1 | fabs) < 0.01)'
}

# bats test_tags=any-load
@test "short-lived processes are accounted for from birth to death" {
	"$WAKELAT" why --json -o "$OUT" -- sh -c 'for _ in 1 2 3 4 5 6 7 8; do sleep 0.05 & done; wait'
	check '.[0] | .threads == 9 and .lost_records == 0 and .blocked_ns.timer > 8 * 49e6'
}

# bats test_tags=any-load
@test "a stopped process is told so" {
	start_load sleeper
	kill -STOP "$LOADER"
	wait_until grep -q '^State:.T' "/proc/$LOADER/task/$(tid_of sleeper)/status"
	"$WAKELAT" why --json -p "$LOADER" -d 300ms >"$OUT"
	check '.[0] | .blocked_ns.stopped == (.time_ns | add) and (.findings | map(.kind)) == ["blocked"]'
}

# A real-time thread that has been waiting since before wakelat starts. Its id is in $VICTIM, behind $HOG.
starve() {
	needs_realtime
	needs_cpus 2
	start_load sleeper:cpu=1,name=victim,fifo=5,period=1ms
	VICTIM=$(tid_of victim)
	stay_on_cpu_0
	spawn timeout "$PATIENCE" chrt -f 20 taskset -c 1 sh -c 'while :; do :; done'
	HOG=$SPAWNED
	wait_until is_starved
}

is_starved() {
	local before
	before=$(<"/proc/$VICTIM/schedstat")
	sleep 0.15
	[[ $(<"/proc/$VICTIM/schedstat") == "$before" ]]
}

@test "a wait that began before the attach and does not end is seen by why and by watch" {
	starve
	"$WAKELAT" why --json -t "$VICTIM" -d 300ms >"$OUT"
	check ".[0] | .count == 0 and .time_ns.waiting > 0.99 * (.end_ns - .start_ns) and .verdict == \"starved\" and
		(.open_waits | map([.comm, .tid])) == [[\"victim\", $VICTIM]] and .open_waits[0].ns > 400e6 and
		(.findings[0].behind[0] | [.comm, .policy]) == [\"sh\", \"fifo\"]"
	"$WAKELAT" watch --json -t "$VICTIM" -d 50ms >"$OUT"
	check ".[0] | .hits == 0 and (.open_waits | map(.tid)) == [$VICTIM]"
	"$WAKELAT" watch -t "$VICTIM" -d 50ms >"$OUT"
	grep -A1 '^Still waiting' "$OUT" | grep -qE "victim .* tid +$VICTIM  for [0-9.]+m?s"
	kill "$HOG"
}

@test "slow gives a deadline thread's overrun to its budget, and a yield is no wait" {
	local deadline=(chrt -d -T 10000000 -D 50000000 -P 50000000 0)
	"${deadline[@]}" true || skip "deadline scheduling is not allowed here"
	"$WAKELAT" slow 20ms --json -o "$OUT" -- "${deadline[@]}" bash -c 'for ((i = 0; i < 60000; i++)); do ((SECONDS < 2)) || break; done'
	check 'map(select(.type == "wait")) | (map(select(.cause == "budget")) | length) >= 3 and
		all(.behind == [] and .cause_ns.budget + .cause_ns.unknown > 0.95 * .wait_ns)'
	spawn "$PROGRAMS/actor" yielder:yield >"$TMP/actor"
	wait_until grep -q ready "$TMP/actor"
	"${deadline[@]::8}" -p 0 "$(LOADER=$SPAWNED tid_of yielder)"
	"$WAKELAT" watch --json --comm yielder -d 600ms >"$OUT"
	check '.[0].rows[0] | .count >= 9 and .p50_ns < 10e6'
}

# bats test_tags=any-load
@test "TARGET names a process, and a bad number is still called one" {
	cp "$LOAD" "$TMP/t$$"
	LOAD=$TMP/t$$ start_load parked:copies=2
	"$WAKELAT" why "t$$" --json 0.05 2 >"$OUT"
	check "length == 2 and all(.threads == 3 and .subject == \"t$$\")"
	"$WAKELAT" why "t$$x" --json -d 50ms >"$OUT"
	check ".[0] | .verdict == \"no-match\" and .threads == 0 and (.findings[0].text | test(\"did you mean.*t$$\"))"
	refused 2 "INTERVAL: '1,5'" why 1,5
	refused 2 'cannot be split by cpu' why --keys comm,cpu
}

@test "--keys gives an answer for each value, and the whole machine lists its workloads" {
	cp "$LOAD" "$TMP/v$$"
	LOAD=$TMP/v$$ start_load busy:cpu=0,name=first busy:cpu=0,name=second parked
	"$WAKELAT" why --json --keys comm -p "$LOADER" -d 400ms >"$OUT"
	check '(.[:2] | map(.comm) | sort) == ["first", "second"] and length == 4 and
		(map(.findings != []) == [true, true, false, false]) and .[0].count > 0'
	"$WAKELAT" why --json -d 400ms >"$OUT"
	check 'length == 1 and any(.[0].findings[]; (.workload | length > 0) and any(.behind[]?; .comm == "first"))'
	"$WAKELAT" why -d 400ms >"$OUT"
	grep -q "^This machine's work: [0-9]* threads" "$OUT"
	grep -A4 -E '^  1\. It waited' "$OUT" | tr -s ' \n' ' ' | grep -qE "(first|second) \($LOADER\)"
}

@test "the text fits 80 columns and stays text, whatever the names" {
	make_cgroup v2 "$(printf 'long%.0s' {1..30})"
	start_load_in "$CGROUP" busy:cpu=0,name=$'\e[2J\xff\x01\x02\x03\x04\x05\x06\x07\x08\x09' busy:cpu=0,name=漢字漢字漢
	start_load busy:cpu=0,name=victim
	"$WAKELAT" why -p "$LOADER" -d 400ms >"$OUT"
	grep -q 'x1b\[2J' "$OUT"
	grep -q '漢字' "$OUT"
	run ! env LC_ALL=C grep -P '[\x00-\x09\x0b-\x1f\xff]' "$OUT"
	(($(LC_ALL=C.UTF-8 wc -L <"$OUT") <= 80)) || fail "$(cat "$OUT")"
}

# bats test_tags=host-only
@test "a stall leads the figures, and a healthy program lists no culprit" {
	needs_realtime
	"$WAKELAT" why --comm victim -o "$OUT" -- "$PROGRAMS/plant" stay 120ms 1 >/dev/null
	grep -qE '^  waiting .* for a CPU; max 1[0-9]{2}ms, p99' "$OUT"
	grep -q '1\. It stalled once' "$OUT"
	start_load sleeper:period=5ms,fifo=10
	"$WAKELAT" why -t "$(tid_of sleeper)" -d 300ms >"$OUT"
	grep -q '^The scheduler is not the problem' "$OUT"
	run ! grep -qE 'behind|Findings' "$OUT"
}

@test "--stacks shows where the blocked thread, its waker and a CPU's holder were" {
	spawn "$PROGRAMS/actor" holder:lock=0,sleep=150ms,unlock=0,sleep=20ms waiter:lock=0,unlock=0,sleep=5ms >"$TMP/actor"
	wait_until grep -q ready "$TMP/actor"
	"$WAKELAT" why --json --stacks -p "$SPAWNED" -d 1s >"$OUT"
	check '.[0].findings | map(select(.kind == "blocked"))[0] | (.chain | map([.comm, .state])) == [["holder", "timer"]] and
		any(.stack[]; test("libc.*pthread_mutex_lock")) and any(.culprit_stack[]; test("kernel`.*futex_(wake|unlock)")) and
		any(.culprit_stack[]; test("^actor`")) and all(.stack[], .culprit_stack[]; test("bpf_") | not)'
	start_load busy:cpu=0,name=neighbour
	start_load busy:cpu=0,name=victim
	"$WAKELAT" why --stacks -p "$LOADER" -d 1s >"$OUT"
	grep -A12 'Where that thread was running' "$OUT" | grep -q 'load`' || fail "$(cat "$OUT")"
}
