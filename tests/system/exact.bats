#!/usr/bin/env bats
# The waits that watch counts, against the kernel's own counters and against planted ones.
# shellcheck disable=SC2016 # jq's variables

load waits

# measure_load 'WATCH FLAGS' LOAD_ARGS...: watches a whole run of the load, by thread.
measure_load() {
	local flags
	read -ra flags <<<"$1"
	start_load -w -s "$STATS" "${@:2}"
	start_tracer watch --json -p "$LOADER" "${flags[@]}"
	run_load
	stop_tracer
}

@test "a ping-pong, two busy loops and a sleeper agree with schedstat" {
	needs_cpus 2
	measure_load '--keys comm,tid' -d 1.5s pingpong:cpu=0 busy:cpu=1,copies=2 sleeper:period=2ms
	agrees_with_schedstat
	check_with "$STATS" '.[0].rows as $rows | all($other[] | select(.name == "busy"); . as $kernel |
		$rows[] | select(.tid == $kernel.tid) | .sum_ns < 1.05 * $kernel.wait_ns and
		.sum_ns + ($kernel.switches - .count) * .max_ns > 0.95 * $kernel.wait_ns)'
	check '[.[0].rows[] | select(.comm == "pingpong" and .count > 500)] | length == 2'
}

@test "two busy loops on one CPU have preempted waits, each for as long as the other runs" {
	measure_load '--keys comm,tid,kind' -d 1s busy:cpu=0,copies=2
	check 'declared as $unseen | [.[0].rows[] | select(.comm == "busy" and .kind == "preempted") |
		.sum_ns += $unseen * .max_ns] | length == 2 and
		all(.[]; .sum_ns > 400e6) and .[0].sum_ns > 0.9 * .[1].run_ns and .[1].sum_ns > 0.9 * .[0].run_ns'
	check 'all(.[0].rows[] | select(.comm == "busy" and .kind == "woken"); .count <= 3)'
}

@test "run time is counted while a thread runs, not only when it is switched out" {
	needs_realtime
	needs_cpus 2
	stay_on_cpu_0
	# Under PREEMPT_RT, RCU and timers need threads of that priority, and the kernel hangs without them.
	local tid
	for tid in $(pgrep -x 'rcuc/1|ktimers/1'); do
		on_teardown chrt -f -p 1 "$tid"
		chrt -f -p 2 "$tid"
	done
	start_load -w busy:cpu=1,fifo=1
	start_tracer watch --json --keys comm -p "$LOADER" --comm busy
	kill -USR1 "$LOADER"
	has_run() { (($(cut -d' ' -f1 "/proc/$1/schedstat") > 200000000)); }
	wait_until has_run "$(tid_of busy)"
	stop_tracer
	check '.[0].rows[0].run_ns > 190e6'
}

@test "reports every 10 ms add up to the whole" {
	needs_cpus 2
	measure_load '--keys tid -i 10ms' -d 1s pingpong:cpu=0 pingpong:cpu=0,peer_cpu=1 sleeper
	check 'length > 20'
	agrees_with_schedstat
	check_with "$STATS" '($other | length) == 5 and declared < 0.005 * (map(.hits) | add)'
}

@test "reports every 10 ms give the same totals as one report of the same run" {
	start_load -w -d 700ms pingpong:cpu=0 sleeper
	start_tracer watch --json --keys none -p "$LOADER" --comm '[ps]*' -o "$TMP/whole"
	local whole=$TRACER
	start_tracer watch --json --keys none -p "$LOADER" --comm '[ps]*' -i 10ms
	run_load
	stop_tracer
	TRACER=$whole stop_tracer
	check_with "$TMP/whole" '(map(.hits) | add) as $ours | $other[0].hits as $whole |
		$ours <= $whole + ($other | declared) and $whole <= $ours + declared and $whole > 500'
}

@test "wakeups that overtake the sleep give one wait or none" {
	needs_cpus 2
	measure_load '--keys tid' -d 1s racer:cpu=0,peer_cpu=1
	agrees_with_schedstat
	# A stale stamp would count sleep as waiting.
	check '.[0] | (.end_ns - .start_ns) as $span | all(.rows[]; .sum_ns + .run_ns <= $span)'
}

@test "the same from sched_waking, where no wait is shorter" {
	needs_cpus 2
	start_load -w -s "$STATS" -d 700ms racer:cpu=0,peer_cpu=1
	start_tracer watch --json --keys tid -p "$LOADER" --comm racer -o "$TMP/wakeup"
	local from_wakeup=$TRACER
	start_tracer watch --json --keys tid -p "$LOADER" --comm racer --from waking
	run_load
	stop_tracer
	TRACER=$from_wakeup stop_tracer
	agrees_with_schedstat
	check_with "$TMP/wakeup" '([.[0].rows[].sum_ns] | add) > ([$other[0].rows[].sum_ns] | add)'
	check '.[0] | (.end_ns - .start_ns) as $span | all(.rows[]; .sum_ns + .run_ns <= $span)'
}

@test "a thread that is preempted on its way to sleep is waiting, so no switch-in is discarded" {
	needs_realtime
	# The sleeper only does the preempting, and is not measured.
	measure_load '--keys comm,tid --comm racer' -d 1s racer:cpu=0 sleeper:cpu=0,fifo=5,period=50us
	# A preemptible kernel leaves those waits out of schedstat, so ours may be more, never fewer.
	check_with "$STATS" '.[0] as $run | ($run.rows | length) == 2 and $run.discarded <= 20 and
		all($other[] | select(.name == "racer"); . as $kernel |
		$run.rows[] | select(.tid == $kernel.tid) | .count + $run.discarded >= $kernel.count)'
}

@test "a sleeping thread has no wait, even while a delayed dequeue keeps it queued" {
	# It overruns its share before each sleep, which is what delays a dequeue.
	measure_load '--keys comm,tid' -d 1.5s sleeper:cpu=0,period=100ms,work=6ms busy:cpu=0
	agrees_with_schedstat
	check_with "$STATS" '(.[0].rows[] | select(.comm == "sleeper").sum_ns) as $ours |
		$ours < 1.1 * ($other[] | select(.name == "sleeper").wait_ns) + 20e6'
}

# bats test_tags=any-load
@test "many threads of one process on all CPUs lose no count" {
	measure_load '--keys pid --comm pingpong' -d 1s pingpong:copies=16
	check_with "$STATS" 'declared as $unseen | .[0].rows | length == 1 and $unseen < 0.005 * .[0].count and
		(.[0].count | brackets($other | map(.switches) | add; $unseen))'
}

# bats test_tags=any-load
@test "keys that give a thread several rows lose no count" {
	measure_load '--keys tid,cpu,kind,waker,cgroup' -d 700ms pingpong:copies=2 sleeper
	agrees_with_schedstat
}

# bats test_tags=any-load
@test "--kind splits the waits in two" {
	start_load -w -s "$STATS" -d 500ms pingpong:cpu=0 busy:cpu=0
	start_tracer watch --json --keys kind -p "$LOADER" --comm '[pb]*' --kind woken -o "$TMP/woken"
	local woken=$TRACER
	start_tracer watch --json --keys kind -p "$LOADER" --comm '[pb]*' --kind preempted
	run_load
	stop_tracer
	TRACER=$woken stop_tracer
	check '[.[0].rows[].kind] == ["preempted"]'
	check '[.[0].rows[].kind] == ["woken"]' "$TMP/woken"
	cat "$TMP/woken" >>"$OUT"
	check_with "$STATS" 'declared as $unseen | map(.hits) | add | brackets($other | map(.switches) | add; $unseen)'
}

# Every planted wait lies between the bounds that the program took, so the buckets must too.
planted_waits_are_found() {
	"$WAKELAT" watch --json --keys comm --comm victim --kind woken --bucket 1ms -o "$OUT" -- \
		"$PROGRAMS/plant" "$1" 20500us 5 >"$TMP/planted"
	adds_up
	check_with "$TMP/planted" '($other | map(.least_ns) | min) as $least | ($other | map(.most_ns) | max) as $most |
		def planted: map(select((.[1] // 1e18) >= $least and .[0] <= $most)[2]) | add;
		declared as $unseen | .[0].rows[0] | $least >= 20.5e6 and .max_ns >= $least and .max_ns <= $most and
		((.fine | planted) as $found | .sum_ns >= ($other | map(.least_ns) | sort | .[:$found] | add)) and
		all(.log2, .fine, .linear; planted | brackets(5; $unseen))'
	check '.[0].rows[0] | any(.log2[]; .[:2] == [16777217, 33554432]) and
		all(.linear[]; .[0] % 1000000 == 0 and (.[1] == .[0] + 999999 or .[0] == 79000000))'
}

@test "a wait planted behind a real-time thread lands in the right buckets" {
	needs_realtime
	planted_waits_are_found stay
}

@test "a waiting thread that is moved to another CPU has one whole wait" {
	needs_realtime
	needs_cpus 2
	planted_waits_are_found move
}

# bats test_tags=any-load
@test "the idle task has no row" {
	"$WAKELAT" --json --keys comm,pid,tid -d 300ms >"$OUT"
	check '.[0].rows | length > 0 and all(.[]; .pid > 0 and .tid > 0 and (.comm | startswith("swapper") | not))'
}

@test "a thread that was already waiting at the start is discarded, not timed" {
	start_load busy:cpu=0,copies=8
	"$WAKELAT" --json -p "$LOADER" -d 500ms >"$OUT"
	check '.[0] | (.end_ns - .start_ns) as $span | .discarded >= 5 and .discarded < 30 and all(.rows[]; .max_ns < $span)'
}

# bats test_tags=any-load
@test "a reused pid does not inherit a stamp" {
	unshare --pid --fork --mount-proc "$WAKELAT" --json --keys pid -i 50ms -o "$OUT" -- "$PROGRAMS/churn" reuse 10
	adds_up
	check 'declared as $unseen | [.[].rows[] | select(.pid == 10000)] | (map(.count) | add) + $unseen >= 10 and
		(map(.sum_ns) | add) < 400e6'
}

# bats test_tags=host-only,long
@test "50,000 short processes drop nothing at the default size" {
	"$WAKELAT" --json --keys pid -o "$OUT" -- "$PROGRAMS/churn" fork 50000 >"$TMP/switches"
	check_with "$TMP/switches" '.[0] | .dropped == 0 and .hits >= 50000 and .hits + .discarded >= $other[0]'
}

# bats test_tags=any-load
@test "with more live threads than --size, every wait is in a row or in dropped" {
	measure_load '--keys tid --size 16 --comm sleeper' sleeper:copies=64,turns=30
	adds_up
	check_with "$STATS" '.[0] | (.rows | length) == 16 and .dropped + .discarded > 48 * 30 and .dropped > .discarded and
		(.discarded as $unseen | .hits | brackets($other | map(.switches) | add; $unseen))'
	grep -q "dropped $(jq .dropped "$OUT") waits.*live threads.*--size 64" "$ERR"
}

# bats test_tags=any-load
@test "a thread that keeps renaming itself does not use up the rows" {
	measure_load '--keys comm,tid --size 256' renamer:name=n,turns=600,period=3ms
	agrees_with_schedstat
	check '.[0] | .dropped == 0 and (.rows | length) + .discarded > 550'
}

@test "an exec from a second thread leaves no row running" {
	"$WAKELAT" --json --keys comm -o "$OUT" -- "$PROGRAMS/churn" exec "$LOAD" -d 1s sleeper:period=20ms
	check '.[0] | .discarded < 10 and (.rows[] | select(.comm == "churn").run_ns < 700e6) and
		any(.rows[]; .comm == "sleeper")'
}

@test "a run that began before the thread was first seen counts as run time" {
	needs_realtime
	chrt -f 1 "$WAKELAT" --json --keys none -o "$OUT" -- bash -c \
		'end=$((${EPOCHREALTIME/./} + 100000)); while ((${EPOCHREALTIME/./} < end)); do :; done; read -rt 0.01 <> <(:) || :'
	check '.[0].rows[0].run_ns >= 90e6'
}

# The whole machine has hooks of its own, and each key but comm takes the other ones.
@test "the default hooks, the hot path and the slow path count the same waits" {
	start_load -w -s "$STATS" -d 700ms pingpong:cpu=0 sleeper busy:cpu=0 renamer:name=n,period=5ms
	start_tracer watch --json --keys comm,tid -p "$LOADER" -o "$TMP/hot"
	local hot=$TRACER
	start_tracer watch --json --keys comm,tid -p "$LOADER" --cpu "0-$(($(nproc) - 1))" -o "$TMP/whole"
	local whole=$TRACER
	start_tracer watch --json --keys comm,tid -i 50ms
	run_load
	stop_tracer
	TRACER=$whole stop_tracer
	TRACER=$hot stop_tracer
	agrees_with_schedstat
	cat "$TMP/hot" "$TMP/whole" >"$TMP/both"
	check_with "$TMP/both" 'def counts: map(select(.comm != "load")) | group_by([.tid, .comm]) |
		map([.[0].tid, .[0].comm, (map(.count) | add)]);
		[$other[0].rows[].tid] as $tids | ([.[].rows[] | select(.tid | IN($tids[]))] | counts) as $default |
		def differences: counts + ($default | map(.[2] |= -.)) | group_by(.[:2]) | map(map(.[2]) | add | fabs) | add;
		($default | length) > 20 and all($other[].rows; differences <= ($other | declared))'
}

@test "the hot path and the slow path give the same sums, run times and kinds" {
	local all=0-$(($(nproc) - 1)) kind
	start_load -w -d 600ms pingpong:cpu=0 sleeper:cpu=0,period=2ms,work=1ms busy:cpu=0
	# --cpu takes the slow path, also when it names every CPU. The key kind leaves the default hooks.
	for kind in comm,tid comm,tid,kind; do
		OUT=$TMP/hot-$kind start_tracer watch --json --keys $kind
		echo "$TRACER" >>"$TMP/tracers"
	done
	start_tracer watch --json --keys comm,tid,kind --cpu "$all" -p "$LOADER"
	echo "$TRACER" >>"$TMP/tracers"
	run_load
	for TRACER in $(<"$TMP/tracers"); do stop_tracer; done
	# The three tracers read the clock one after another.
	local each_ns=1000
	[[ -z ${WAKELAT_VM-} ]] || each_ns=100000
	local by='def by(f): [.[0].rows[] | select(.comm | test("^(pingpong|sleeper|busy)$"))] | group_by(f) |
		map([(map(.count) | add), (map(.sum_ns) | add), (map(.run_ns) | add), (map(.max_ns) | max)]);
		declared as $unseen |
		def agree($a; $b): ($a | length) >= 4 and ($a | length) == ($b | length) and ([$a, $b] | transpose |
			all((.[0][0] - .[1][0] | fabs) <= $unseen and (.[0][0] * '"$each_ns"' + 1e6 + $unseen * .[0][3]) as $slack |
			(.[0][1] - .[1][1] | fabs) < $slack and (.[0][2] - .[1][2] | fabs) < $slack));'
	check_with "$TMP/hot-comm,tid" "$by agree(by(.tid); \$other | by(.tid))"
	check_with "$TMP/hot-comm,tid,kind" "$by agree(by([.tid, .kind]); \$other | by([.tid, .kind]))"
}

# bats test_tags=any-load,long
@test "a wait of over 2^32 ns keeps its length" {
	needs_realtime
	needs_cpus 2
	taskset -c 1 "$WAKELAT" watch --json --keys comm --comm victim -o "$OUT" -- "$PROGRAMS/plant" stay 4400ms 1 >"$TMP/planted"
	adds_up
	check_with "$TMP/planted" '.[0].rows[0].max_ns | . >= $other[0].least_ns and . <= $other[0].most_ns and . > 4.3e9'
}

# bats test_tags=any-load
@test "threads on all CPUs use every row of a size that fills no whole word of the bitmap" {
	measure_load '--keys tid --size 150 --comm sleeper' sleeper:copies=160,turns=5,period=20ms
	check '.[0] | (.rows | length) == 150 and .dropped > 0 and .dropped + .discarded >= 10 * 5'
}

# bats test_tags=any-load
@test "a thread that goes back and forth between names has one row for each" {
	"$WAKELAT" --json --keys comm --size 4 --comm 'name-*' -o "$OUT" -- bash -c '
		exec 5<> <(:)
		for i in {1..60}; do printf name-$((i % 4)) >/proc/$$/comm; read -rt 0.002 -u 5 || :; done'
	adds_up
	check 'declared as $unseen | .[0] | .dropped == 0 and (.rows | length == 4 and all(.count + $unseen >= 12))'
}
