#!/usr/bin/env bats
# Every account adds up to the kernel's, whatever happens to the reader, or says what is missing.
# shellcheck disable=SC2016 # jq's variables, and those of inner shells

load waits
load serve
load stall

# Just above a bound of the histogram, so that the two count the same waits.
STALL=1048577ns
STALL_BOUND=0.001048576

# prepare_storm LOAD...: a service that is ready to run for a second, with serve and why beside it.
prepare_storm() {
	make_cgroup v2 storm.service
	start_load_in "$CGROUP" -w -d 1s -s "$STATS" "$@"
	start_tracer why --json -i 200ms -c "$CGROUP"
	WHY=$TRACER
	OUT=$TMP/server start_server --stall $STALL --keys none -c "$CGROUP"
	USED_BEFORE_US=$(used_us) STEAL_BEFORE_NS=$(steal_ns)
}

used_us() {
	awk '$1 == "usage_usec" { print $2 }' "$CGROUP/cpu.stat"
}

# sum_of FAMILY: over all of its series in the last scrape.
sum_of() {
	awk -v name="wakelat_$1" 'index($0, name "{") == 1 || $1 == name { sum += $NF } END { printf "%.6f\n", sum }' "$METRICS"
}

# The figures of serve as one JSON line. True once they have stopped changing.
metrics_have_settled() {
	local before
	before=$(cat "$TMP/served" 2>/dev/null)
	sleep 0.15 # three of its intervals
	scrape
	echo "{\"run\":$(sum_of workload_run_seconds_total), \"wait\":$(sum_of workload_wait_seconds_total),
		\"stalls\":$(sum_of workload_stalls_total), \"lost\":$(sample 'lost_total{what="long_waits"}'),
		\"discarded\":$(sum_of discarded_waits_total),
		\"long\":$(($(sample wait_seconds_count) - $(sample "wait_seconds_bucket{le=\"$STALL_BOUND\"}")))}" >"$TMP/served"
	[[ $(<"$TMP/served") == "$before" ]]
}

# The kernel leaves steal time out of running time, and we do not.
steal_ns() {
	awk '$1 == "cpu" { printf "%.0f\n", $9 * 1e7 }' /proc/stat
}

accounts_agree() {
	wait_until metrics_have_settled
	local kernel='($other | map(.wait_ns) | add) as $waited | ($other | map(.run_ns) | add) as $ran |
		'"$((($(used_us) - USED_BEFORE_US) * 1000)) as \$used | $(($(steal_ns) - STEAL_BEFORE_NS)) as \$stolen"' |
		def near($truth; $more): . > 0.98 * $truth and . < 1.02 * $truth + $more; $waited > 5e9 and'
	stop_tracer
	TRACER=$WHY stop_tracer
	check_with "$STATS" "$kernel"' (map(.time_ns.running) | add | near($ran; $stolen) and near($used; $stolen)) and
		(map(.time_ns.waiting) | add | near($waited; 0)) and all((.cause_ns | add) == .time_ns.waiting)'
	OUT=$TMP/served check_with "$STATS" "$kernel"' (.[0] | (.run * 1e9 | near($ran; $stolen) and near($used; $stolen)) and
		(.wait * 1e9 | near($waited; 0)) and .long > 100 and (.stalls - .long | fabs) <= .discarded)'
}

# bats test_tags=host-only
@test "a reader that a storm starves loses no time, and no stall" {
	prepare_storm busy:copies=100 pingpong:copies=50
	run_load
	accounts_agree
}

# bats test_tags=host-only
@test "nor does one that is stopped while its rings overflow, and it says what it lost" {
	prepare_storm pingpong:copies=300
	kill -STOP "$WHY" "$TRACER"
	run_load
	kill -CONT "$WHY" "$TRACER"
	accounts_agree
	check '.[0].lost > 0' "$TMP/served"
}

@test "the hot path and the slow path keep the same accounts" {
	start_load -w -d 600ms pingpong:cpu=0 sleeper:cpu=0,period=300us,work=100us busy:cpu=0
	OUT=$TMP/hot start_tracer why --json -p "$LOADER"
	local hot=$TRACER each_ns=1000
	# --cpu takes the slow path, also when it names every CPU.
	start_tracer why --json -p "$LOADER" --cpu "0-$(($(nproc) - 1))"
	run_load
	stop_tracer
	TRACER=$hot stop_tracer
	# The two read the clock one after the other.
	[[ -z ${WAKELAT_VM-} ]] || each_ns=100000
	check_with "$TMP/hot" '(. + $other | declared) as $unseen | .[0] as $slow | $other[0] as $hot |
		($slow.count * '$each_ns' + 1e6 + $unseen * $slow.max_ns) as $slack |
		def agree(f; $most): ($slow | f) > 0 and (($slow | f) - ($hot | f) | fabs) <= $most;
		agree(.count; $unseen) and agree(.time_ns.running; $slack) and agree(.time_ns.waiting; $slack) and
		agree(.blocked_ns.timer; $slack) and agree(.blocked_ns.poll; $slack)'
}

# bats test_tags=host-only,long
@test "births and deaths that find no room are declared" {
	start_tracer why --json
	local why=$TRACER
	OUT=$TMP/server start_server
	kill -STOP "$why" "$TRACER"
	"$PROGRAMS/churn" fork 15000 >/dev/null
	kill -CONT "$why" "$TRACER"
	wait_until metric_reaches 'lost_total{what="records"}' 1000
	TRACER=$why stop_tracer
	check '.[0].lost_records > 1000'
}

# waited WORKLOAD CAUSE: in whole milliseconds, by the last scrape.
waited() {
	sample "workload_wait_seconds_total{workload=\"$1\",namespace=\"\",pod=\"\",container=\"\",cause=\"$2\"}" |
		awk '{ ms = $1 * 1000 } END { printf "%d\n", ms }'
}

has_waited() {
	scrape && (($(waited "$1" "$2") >= $3))
}

# bats test_tags=host-only
@test "neither a throttled crowd nor a storm of short waits blinds another workload" {
	needs_cpus 2
	make_cpu_cgroup
	set_quota 50000000
	start_server
	ln -s "$LOAD" "$TMP/crowd"
	LOAD=$TMP/crowd start_load_in "$CGROUP" busy:cpu=0,copies=100
	start_named storm pingpong:cpu=1,peer_cpu=1,copies=20,name=storm
	start_named victim sleeper:cpu=1,name=victim,period=1ms,work=200us
	wait_until has_waited victim contention 700
	wait_until has_waited crowd throttled 100
	local unknown behind
	unknown=$(waited victim unknown) behind=$(waited victim contention)
	wait_until has_waited victim contention $((behind + 300))
	(($(waited victim unknown) - unknown < 15)) || fail "$(grep 'wait_seconds.*"victim"' "$METRICS")"
}

throttled_ms() {
	awk '$1 == "throttled_usec" { print int($2 / 1e3) } $1 == "throttled_time" { print int($2 / 1e6) }' "$1/cpu.stat"
}

was_throttled() {
	(($(throttled_ms "$1") >= $2))
}

# A pod with half a CPU in $POD, and below it the cgroups app and sidecar.
make_pod() {
	needs_cpus 2
	make_cpu_cgroup
	POD=$CGROUP
	set_quota 50000000
	[[ ! -e $POD/cgroup.subtree_control ]] || echo +cpu >"$POD/cgroup.subtree_control"
	mkdir "$POD"/{app,sidecar}
	on_teardown wait_until rmdir "$POD/app"
	on_teardown wait_until rmdir "$POD/sidecar"
}

# start_in_pod CONTAINER LOAD...: as a process of that name.
start_in_pod() {
	ln -sf "$LOAD" "$TMP/$1"
	LOAD=$TMP/$1 start_load_in "$POD/$1" "${@:2}"
}

@test "each of two nested quotas is blamed for its own time" {
	make_pod
	start_in_pod app sleeper:cpu=1,name=app,period=2ms,work=300us
	start_tracer why --json -t "$(tid_of app)"
	start_in_pod sidecar busy:cpu=1
	wait_until was_throttled "$POD" 500
	kill "$LOADER"
	reap "$LOADER"
	CGROUP=$POD/app set_quota 5000000
	wait_until was_throttled "$POD/app" 200
	stop_tracer
	check "[.[0].findings[] | select(.kind == \"throttled\") | {key: (.cgroup | sub(\".*/\"; \"\")), value: (.ns / 1e6)}] |
		from_entries | .[\"${POD##*/}\"] > 400 and .[\"${POD##*/}\"] < $(throttled_ms "$POD") + 50 and
		.app > 100 and .app < $(throttled_ms "$POD/app") + 50"
}

@test "on the whole machine, another workload under the same quota is not the victim's own" {
	make_pod
	start_in_pod app sleeper:cpu=1,name=app,period=2ms
	start_in_pod sidecar busy:cpu=1,name=sidecar
	"$WAKELAT" why --json -d 500ms >"$OUT"
	check '[.[0].findings[] | select(.kind == "throttled" and (.workload | test("^(app|sidecar)$")))] |
		sort_by(.workload) | map([.workload, .used_by[0].comm, .used_by[0].own, (.text | test("another program"))]) ==
		[["app", "sidecar", false, true], ["sidecar", "sidecar", true, false]]'
}

# bats test_tags=host-only
@test "a thread that calls exec keeps the kernel's running time" {
	mkfifo "$TMP/go"
	spawn taskset -c 0 "$PROGRAMS/churn" exec-after "$TMP/go" "$PROGRAMS/actor" \
		"busy:$(printf 'work=30ms,sleep=1ms,%.0s' {1..7})park" >"$TMP/actor"
	local pid=$SPAWNED stolen ran most
	start_tracer watch --json --keys pid -p "$pid" -o "$TMP/watched"
	local watch=$TRACER
	start_tracer why --json -i 100ms -p "$pid"
	wait_until has_lines 4
	stolen=$(steal_ns)
	echo >"$TMP/go"
	wait_until has_run "$pid" 200000000
	stop_tracer
	TRACER=$watch stop_tracer
	ran=$(ran_ns "$pid")
	most="1.02 * $ran + $(($(steal_ns) - stolen))"
	check "map(.time_ns.running) | add | . > 0.98 * $ran and . < $most"
	# A run whose start was kept from BPF is left out, and its wait is declared.
	check "declared as \$unseen | [.[0].rows[].run_ns] | add |
		. > 0.98 * $ran - 30e6 * \$unseen and . < $most" "$TMP/watched"
}

ran_ns() {
	cat "/proc/$1/task/"*/schedstat | awk '{ ran += $1 } END { printf "%.0f\n", ran }'
}

has_run() {
	(($(ran_ns "$1") >= $2))
}

stop_load() {
	kill -STOP "$LOADER"
	wait_until grep -q '^State:.T' "/proc/$LOADER/task/$(tid_of sleeper)/status"
}

@test "a stop over many intervals costs its length once" {
	start_load sleeper
	start_tracer why --json -i 200ms -t "$(tid_of sleeper)"
	stop_load
	wait_until has_lines 4
	kill -CONT "$LOADER"
	wait_until has_lines 6
	stop_tracer
	check '(map(.blocked_ns.stopped) | add) as $stopped | [.[].findings[] | select(.state == "stopped").ns] | add |
		$stopped > 400e6 and . <= $stopped and . > $stopped - 100e6'
}

periods_are_kept() {
	(($(zcat "$TMP"/history/*.gz 2>/dev/null | grep -c '"type":"history"') >= $1))
}

# bats test_tags=long
@test "so it does in a history" {
	start_load sleeper
	start_server --history "$TMP/history" -t "$(tid_of sleeper)"
	local began=${EPOCHREALTIME/./} stopped_ns
	stop_load
	wait_until periods_are_kept 2
	kill -CONT "$LOADER"
	stopped_ns=$(((${EPOCHREALTIME/./} - began) * 1000))
	wait_until eval '! grep -qs "^State:.T" /proc/$LOADER/task/*/status'
	stop_tracer
	"$WAKELAT" why --since 1m --history "$TMP/history" --json >"$OUT"
	check "[.[].findings[]?.ns] | add | . > 0.98 * $stopped_ns and . < 1.02 * $stopped_ns"
}

@test "a stall has one time of day, in whatever zone it was written" {
	start_victim
	TZ=Asia/Tokyo start_server --history "$TMP/history" -p "$VICTIM"
	stall_for 200ms
	wait_until metrics_mention 'cause="contention"} 1'
	stop_tracer
	TZ=UTC+3 "$WAKELAT" why --since 1m --history "$TMP/history" | tr -s ' \n' ' ' >"$OUT"
	[[ $(<"$OUT") =~ until\ ([0-9:]{8}).*\ ([0-9:]{8})\.[0-9]{3}\ victim\ \( ]] || fail "$(cat "$OUT")"
	local apart=$((($(date -d "${BASH_REMATCH[1]}" +%s) - $(date -d "${BASH_REMATCH[2]}" +%s) + 86401) % 86400))
	((apart <= 2)) || fail "$(cat "$OUT")"
}

anonymous_kib() {
	awk '$1 == "RssAnon:" { print $2 }' "/proc/$1/status"
}

# bats test_tags=host-only,long
@test "threads that have ended take no memory of why, and stay in its answer" {
	make_cgroup v2
	start_tracer why --json -c "$CGROUP"
	local churn=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP" "$PROGRAMS/churn" threads) before
	"${churn[@]}" 15000
	before=$(anonymous_kib "$TRACER")
	"${churn[@]}" 45000
	# Kept one by one, they would take 60 MiB more.
	(($(anonymous_kib "$TRACER") - before < 20 * 1024))
	stop_tracer
	check 'declared as $unseen | .[0] | (.threads | brackets(60002; $unseen)) and .count + $unseen >= 60000'
}

# bats test_tags=any-load
@test "saved facts give the same answer again" {
	make_pod
	start_in_pod sidecar busy:cpu=1,name=$'side\xffcar'
	spawn "$PROGRAMS/actor" holder:lock=0,sleep=120ms,unlock=0,sleep=5ms waiter:lock=0,unlock=0,sleep=5ms >"$TMP/actor"
	wait_until grep -q ready "$TMP/actor"
	"$PROGRAMS/facts" save "$TMP/facts" --json -d 700ms >"$OUT"
	check '.[0].findings | map(.kind) | contains(["throttled", "blocked"])'
	"$PROGRAMS/facts" judge <"$TMP/facts" | diff - "$OUT"
}
