#!/usr/bin/env bats
# slow and why find causes that were planted.
# shellcheck disable=SC2016 # jq's variables

load waits

WAITS='[.[] | select(.type == "wait")]'
# The same, with the number of those that were declared in $unseen.
COUNTED='declared as $unseen | '$WAITS

# The part of a wait that is the emulator's doing: a handler there takes a hundred times as long.
EMULATED=0
[[ ! ${WAKELAT_VM-} ]] || EMULATED=.cause_ns.interrupts

# share_behind NAME: a jq expression for that holder's share of the summary's contention.
share_behind() {
	echo "(.[-1] | ([.behind[] | select(.comm == \"$1\").ns] | add // 0) / .cause_ns.contention)"
}

# says PATTERN: the text has it, wherever its lines break.
says() {
	tr -s ' \n' ' ' <"$OUT" | grep -qE "$1" || fail "it does not say /$1/: $(cat "$OUT")"
}

# Watches a busy thread named victim on CPU 0.
trace_victim() {
	start_load busy:cpu=0,name=victim
	"$WAKELAT" slow --json -p "$LOADER" -d "${1:-1s}" >"$OUT"
}

# Nearly every long wait is contention, and `behind` covers nine tenths of each such wait.
waits_are_contended() {
	check "$COUNTED"' | length > 0 and length + $unseen >= 5 and
		(map(select(.cause == "contention")) | length) >= 0.9 * length'
	check "$WAITS"' | map(select(.cause == "contention") | (([.behind[].ns] | add) + '$EMULATED') / .wait_ns) |
		all(. <= 1) and (map(select(. >= 0.9)) | length) >= 0.95 * length'
	check "$WAITS"' | all(.wait_ns >= 1e6 and (.cause_ns | add) == .wait_ns and (.behind | map(-.ns) | . == sort))'
}

@test "one busy neighbour is named, with its pid and cgroup" {
	# A cgroup each, so that they weigh the same wherever the cpu controller is.
	make_cgroup v2 victim
	start_load_in "$CGROUP" busy:cpu=0,name=victim
	local victim=$LOADER
	make_cgroup v2
	start_load_in "$CGROUP" busy:cpu=0,name=neighbour
	local pid=$LOADER
	"$WAKELAT" slow --json -p "$victim" -d 1s >"$OUT"
	waits_are_contended
	check ".[-1] | .type == \"why\" and .verdict == \"neighbours\" and .wait_percent > 40 and
		(.behind[0] | [.comm, .pid, .cgroup, .own]) == [\"neighbour\", $pid, \"/${CGROUP##*/}\", false] and
		.cgroups[0].cgroup == \"/${CGROUP##*/}\""
	# The sum leaves out a wait that has not ended, and those that are declared.
	check '.[-1] | (.cause_ns | add) == .time_ns.waiting and .time_ns.waiting > 0.97 * .sum_ns and
		.time_ns.waiting < 1.03 * .sum_ns + .discarded * .max_ns'
}

@test "two neighbours are blamed as their nice values share the CPU" {
	start_load busy:cpu=0,name=strong busy:cpu=0,name=weak,nice=5
	trace_victim 1500ms
	waits_are_contended
	# The weights are 1024 and 335.
	check "$(share_behind strong) / $(share_behind weak) | . > 2.3 and . < 4"
}

# Under emulation the bystander's own switches take a real share of the CPU.
# bats test_tags=host-only
@test "blame goes to the busy neighbour, not to the chatty bystander that ran last" {
	needs_realtime
	# The bystander outranks the neighbour and runs right after each of its bursts.
	start_load sleeper:cpu=0,name=neighbour,fifo=10,period=4ms,work=4ms sleeper:cpu=0,name=bystander,fifo=5,period=1ms
	trace_victim
	waits_are_contended
	check "$WAITS"' | (map(select(.previous.comm == "bystander")) | length) > 0.5 * length'
	check "$(share_behind neighbour) > 10 * $(share_behind bystander)"
}

@test "a long wait is accounted for across thousands of other threads' switches" {
	start_load pingpong:cpu=0,name=chatter
	trace_victim
	waits_are_contended
	check '.[-1].behind[0].comm == "chatter"'
}

@test "a real-time neighbour is named, and so is the waker" {
	needs_realtime
	"$WAKELAT" slow 15ms --json --comm victim -o "$OUT" -- "$PROGRAMS/plant" stay 20ms 5 >/dev/null
	waits_are_contended
	check "$COUNTED"' | map(select(.kind == "woken")) | (length | brackets(5; $unseen)) and
		all(.comm == "victim" and .cpu == 0 and
		.waker.comm == "hog" and .waker.pid == .pid and .behind[0].comm == "hog" and .behind[0].ns + '$EMULATED' >= 18e6 and
		.behind[0].ns + .cause_ns.interrupts + .cause_ns.steal >= 20e6)'
}

@test "a wait on two CPUs is blamed on the holders of both" {
	needs_realtime
	needs_cpus 2
	"$WAKELAT" slow 15ms --json --comm victim -o "$OUT" -- "$PROGRAMS/plant" move 20ms 5 >/dev/null
	waits_are_contended
	check "$COUNTED"' | map(select(.kind == "woken")) | (length | brackets(5; $unseen)) and
		all('$EMULATED' as $emulated | .cpu == 1 and ([.behind[] | select(.ns + $emulated >= 9e6).comm] | sort) == ["hog", "second-hog"])'
}

@test "a cgroup over its quota is throttled, not behind its neighbour" {
	make_cpu_cgroup
	set_quota 10000000
	# Outweighs the neighbour, which would otherwise really be the cause.
	if [[ -e $CGROUP/cpu.weight ]]; then echo 10000 >"$CGROUP/cpu.weight"; else echo 262144 >"$CGROUP/cpu.shares"; fi
	start_load busy:cpu=0,name=neighbour,nice=19
	start_load_in "$CGROUP" busy:cpu=0,name=victim
	"$WAKELAT" slow 40ms --json -p "$LOADER" -d 1s >"$OUT"
	check "$WAITS"' | length >= 5 and (map(select(.cause == "throttled")) | length) >= length - 1'
	check '.[-1] | .verdict == "throttled" and .cause_ns.throttled > 0.7 * .sum_ns'
}

@test "a timer's wakeup onto an idle CPU is named an interrupt, and its cause idle" {
	start_load sleeper:period=2ms
	"$WAKELAT" slow 0 --json -t "$(tid_of sleeper)" -d 500ms >"$OUT"
	check "$WAITS"' | map(select(.kind == "woken")) | length > 20 and (map(select(.waker.interrupt)) | length) >= length - 1'
	check "$WAITS"' | map(select(.previous.tid == 0 and .kind == "woken")) as $after_idle |
		($after_idle | length) > 0 and ($after_idle | map(select((.cause == "idle" or '$EMULATED' > .cause_ns.idle) and .behind == [])) | length) >= 0.8 * ($after_idle | length)'
}

@test "a program behind its own threads is told so" {
	start_load busy:cpu=0,copies=4
	"$WAKELAT" why -p "$LOADER" -d 700ms >"$OUT"
	grep -qE "^load \($LOADER\): 5 threads over " "$OUT"
	grep -qE "^  waiting +[0-9]+%  for a CPU; (max [^,]+, )?p99 " "$OUT"
	grep -qE "^  behind +[0-9]+%  busy .*\(pid $LOADER, its own\)" "$OUT"
	says '1\. It waited .* behind its own threads: busy'
}

# bats test_tags=any-load
@test "why reports each interval, and says when nothing waited" {
	start_load parked
	"$WAKELAT" why --json -t "$(tid_of parked)" 0.05 3 >"$OUT"
	check 'length == 3 and all(.type == "why") and .[-1].verdict == "no-waits"'
}

@test "the sampled short waits add up to the exact total" {
	start_load pingpong:cpu=0,copies=2
	"$WAKELAT" why --json -p "$LOADER" -d 1s >"$OUT"
	check '.[0] | .count > 2000 and ((.cause_ns | add) / .sum_ns - 1 | fabs) < 0.05'
}

@test "runqslower's flags and columns" {
	start_load busy:cpu=0,name=$'ot\eher' busy:cpu=0,name=victim
	"$WAKELAT" slow 500 -P -t "$(tid_of victim)" -d 500ms >"$OUT"
	head -n 1 "$OUT" | grep -qE '^TIME +COMM +TID +LAT\(us\) PREV COMM +PREV TID'
	grep -qE "^[0-9:.]{12} victim +$(tid_of victim) +[0-9]{3,} ot.x1bher +[0-9]+ +0 contention <preempted> +ot.x1bher\[$LOADER\]" "$OUT"
	refused 2 "MIN: '1,5' is not a time" slow 1,5
}

@test "--stacks shows the waker's kernel and user frames" {
	needs_realtime
	"$WAKELAT" slow 15ms --stacks --comm victim -o "$OUT" -- "$PROGRAMS/plant" stay 20ms 2 >/dev/null
	grep -q 'kernel`.*futex_wake' "$OUT"
	grep -q 'libc.so.6`.*sem_post' "$OUT"
	grep -q 'plant`main' "$OUT"
	run ! grep -q bpf_ "$OUT"
}

# bats test_tags=any-load
@test "long waits that could not be printed are counted" {
	start_load -w -s "$STATS" pingpong:cpu=0,turns=30000
	start_tracer slow 0 --json -p "$LOADER" --comm pingpong
	kill -STOP "$TRACER"
	run_load
	kill -CONT "$TRACER"
	stop_tracer
	local summary
	summary=$(tail -n 1 "$OUT")
	jq -e --argjson printed "$(($(wc -l <"$OUT") - 1))" '.lost > 0 and .lost + $printed == .count' <<<"$summary"
	grep -q "lost $(jq .lost <<<"$summary") long waits" "$ERR"
}

# Runs redis-server on CPU 0 under a benchmark on CPU 1, over loopback, and asks why.
why_redis() {
	local port=$((20000 + $$ % 10000))
	spawn taskset -c 0 redis-server --bind 127.0.0.1 --port $port --save '' --dir "$TMP" >"$TMP/redis"
	local redis=$SPAWNED
	wait_until grep -q 'Ready to accept' "$TMP/redis"
	spawn taskset -c 1 redis-benchmark -h 127.0.0.1 -p $port -t get -n 5000000 -q >"$TMP/benchmark"
	wait_until grep -q GET "$TMP/benchmark"
	"$WAKELAT" why -p "$redis" "$@" >"$OUT"
}

# bats test_tags=host-only,long
@test "redis behind a planted neighbour" {
	needs_cpus 2
	start_load busy:cpu=0,name=neighbour
	why_redis -d 1500ms
	grep -q '^redis-server ([0-9]*): [0-9]* requests in' "$OUT"
	grep -qE "^  behind +[0-9]+%  neighbour .*\(pid $LOADER\)" "$OUT"
	says "1\. It waited .* behind neighbour \($LOADER\).* Limit or move neighbour"
}

# bats test_tags=host-only,long
@test "redis with no neighbour: the scheduler is not the problem" {
	needs_cpus 2
	# Whatever else runs here is a real neighbour, so one quiet interval is enough.
	why_redis -i 300ms -d 2400ms --json
	check 'any(.[]; .count > 100 and .time_ns.running > 50e6 and .verdict == "fine")'
}

@test "a culprit's cgroup keeps its name after it is removed" {
	make_cgroup v2
	mkdir "$CGROUP/job"
	on_teardown sh -c '[ ! -d "$0" ] || rmdir "$0"' "$CGROUP/job"
	start_load busy:cpu=0,name=victim
	start_tracer why --json -p "$LOADER"
	start_load_in "$CGROUP/job" -d 700ms busy:cpu=0,name=neighbour
	reap "$LOADER"
	wait_until rmdir "$CGROUP/job"
	stop_tracer
	check "any(.[0].behind[]; .comm == \"neighbour\" and .cgroup == \"/${CGROUP##*/}/job\")"
}

@test "threads that share a CPU under a quota are behind each other or throttled" {
	make_cpu_cgroup
	set_quota 30000000
	start_load_in "$CGROUP" busy:cpu=0,copies=4
	"$WAKELAT" why --json -p "$LOADER" -d 1500ms >"$OUT"
	check '.[0].cause_ns | .throttled > .contention and .contention > 0 and .unknown < 0.1 * .contention'
}

@test "a thread that is moved between CPUs in a throttle stays throttled" {
	needs_cpus 2
	make_cpu_cgroup
	set_quota 10000000
	start_load_in "$CGROUP" busy:cpu=0,name=victim busy:cpu=0,name=sibling busy:cpu=1,name=sibling
	spawn bash -c 'while taskset -pc $((++n % 2)) "$0"; do sleep 0.03; done >/dev/null' "$(tid_of victim)"
	"$WAKELAT" why --json -t "$(tid_of victim)" -d 1500ms >"$OUT"
	check '.[0] | .cause_ns.throttled > 0.8 * .time_ns.waiting'
}

@test "a real-time thread is not throttled by its cgroup's quota" {
	make_cpu_cgroup
	set_quota 30000000
	[[ ! -e $CGROUP/cpu.rt_runtime_us ]] || echo 500000 >"$CGROUP/cpu.rt_runtime_us" || skip "no real time for a cgroup"
	needs_realtime
	start_load_in "$CGROUP" busy:cpu=0
	"$WAKELAT" slow 15ms --json --comm victim -o "$OUT" -- \
		sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP" "$PROGRAMS/plant" stay 20ms 10 >/dev/null
	check "$COUNTED"' | length > 0 and length + $unseen >= 10 and all(.cause_ns.throttled == 0)'
}

@test "waits on several CPUs are printed in the order of their ends" {
	needs_cpus 2
	start_load -w sleeper:cpu=0,turns=100,period=3ms sleeper:cpu=1,turns=100,period=3ms
	start_tracer slow 0 --json -p "$LOADER" --comm sleeper
	kill -STOP "$TRACER"
	run_load
	kill -CONT "$TRACER"
	stop_tracer
	check "$COUNTED"' | length + $unseen >= 200 and (map(.cpu) | unique) == [0, 1] and (map(.time) | . == sort)'
}
