# govern --idle-poll and ping's mode poll: the judgement by requests, and the machine's settings.
# bats file_tags=host-only
# shellcheck disable=SC2016 # for jq and awk

load helpers
load govern

CPUS=/sys/devices/system/cpu

needs_polling() {
	local states=$CPUS/cpu0/cpuidle
	[[ -d $states/state1 && $(cat "$states"/state0/{name,disable}) == $'POLL\n0' && -w /dev/cpu_dma_latency &&
		-w $CPUS/cpu0/power/pm_qos_resume_latency_us ]] || skip "idle CPUs cannot be asked to poll here"
	[[ $(limits) == '0 0 free' ]] || skip "a CPU has a limit on its latency already"
	# The teardown kills the guard too.
	on_teardown "$WAKELAT" govern --restore-idle
}

# Those of CPUs 0 and 1, and whether the request for all is held.
limits() {
	local all=free
	(($(od -An -td4 -N4 /dev/cpu_dma_latency) > 0)) || all=held
	echo "$(<$CPUS/cpu0/power/pm_qos_resume_latency_us) $(<$CPUS/cpu1/power/pm_qos_resume_latency_us) $all"
}

limits_are() {
	[[ $(limits) == "$1" ]]
}

# start_redis CPUS: under a paced client on CPU 1.
start_redis() {
	command -v redis-server >/dev/null || skip "needs redis-server"
	spawn taskset -c "$1" redis-server --port 0 --unixsocket "$TMP/redis" --save '' --dir "$TMP" >/dev/null
	REDIS=$SPAWNED
	wait_until test -S "$TMP/redis"
	spawn taskset -c 1 "$PROGRAMS/client" -r 4000 "$TMP/redis" redis PING >/dev/null
	CLIENT=$SPAWNED
}

# judged JQ_FILTER: the experiment on polling passes the filter, as far as it is recorded.
judged() {
	[[ $TMP/run -nt $TMP/looked ]] || return
	touch -r "$TMP/run" "$TMP/looked"
	"$WAKELAT" replay --json "$TMP/run" 2>/dev/null | tail -n 1 | jq -es "any(.idle_poll | $1)" >/dev/null
}

# judge_planted JQ_FILTER ARGS...: governs planted_requests until the filter passes.
judge_planted() {
	chrt -f 1 true 2>/dev/null || skip "real-time scheduling is not allowed here"
	rm -f "$TMP/run"
	start_tracer "${GOVERN[@]}" --idle-poll --json --record "$TMP/run" -- "$PROGRAMS/planted_requests" "${@:2}"
	wait_until judged "$1"
	stop_tracer
}

@test "doctor says that idle CPUs can poll where the kernel has that state" {
	needs_polling
	"$WAKELAT" doctor --json | grep -q 'idle CPUs can be asked to poll'
}

@test "requests that polling halves are timed to their last write, and the recording gives the same verdict" {
	needs_polling
	local kind
	for kind in tcp unix; do
		judge_planted '.latency and .latency.p50.high < 0.9' $kind halves
		check 'last.groups[0] | .idle_poll.ns > 0 and .idle_poll.cpu_ns > 0 and .idle_poll.cpu_ns <= 2.2 * .idle_poll.ns and
			(.summary | .way == "idle-poll" and .verdict == "poll" and .comparison.measure == "requests" and
			.latency.p50.ratio > 0.35 and .latency.p50.ratio < 0.6)'
		[[ $("$WAKELAT" replay --json "$TMP/run" | tail -n 1 | jq -c .idle_poll.latency) == "$(jq -c '.groups[0].summary.latency' "$OUT")" ]]
		limits_are '0 0 free'
	done
}

@test "polling that lowers the median and raises the p99 goes off" {
	needs_polling
	judge_planted '.latency.p99.low > 1 and .phase == "hold" and (.on | not)' tcp tail
	check 'last.groups[0].summary | .verdict == "raises-p99" and .latency.p50.ratio < 0.7'
}

# bats test_tags=long
@test "polling that slows the requests is not kept" {
	needs_polling
	judge_planted '.pairs >= 2 and .phase == "hold" and .arm == "park"' tcp doubles
	check 'last | .groups[0].summary.verdict == "unproven" and .groups[0].idle_poll.ns < (.end_ns - .start_ns) / 2'
}

@test "only the CPU where it wakes polls, as status says, and only while the load lasts" {
	needs_polling
	start_redis 0
	start_tracer "${GOVERN[@]}" --idle-poll --name redis-server -p "$REDIS"
	wait_until limits_are 'n/a 0 free'
	wait_until published redis-server .idle_poll
	wait_until eval '"$WAKELAT" status --pin-dir "$PINS" | grep -q " poll$"'
	kill "$CLIENT"
	wait_until limits_are '0 0 free'
	wait_until published redis-server '.idle_poll | not'
	stop_tracer
	grep -q '^    Idle polling: off; on for .*, last on 1 CPU; they polled for ' "$OUT" || fail "$(<"$OUT")"
	grep -q '^Should the idle CPUs of redis-server poll?' "$OUT"
	run ! grep 'spin?' "$OUT"
}

@test "a governor that is stopped or killed leaves no CPU polling, whichever request it made" {
	needs_polling
	local cpus held
	for cpus in 0 "0-$(($(nproc) - 1))"; do
		held='n/a 0 free'
		[[ $cpus == 0 ]] || held='0 0 held'
		[[ $cpus == 0 ]] || (($(nproc) <= 8)) || continue
		start_redis "$cpus"
		start_tracer "${GOVERN[@]}" --idle-poll -p "$REDIS"
		wait_until stop_while "$held"
		PATIENCE=2 wait_until limits_are '0 0 free'
		kill -CONT "$TRACER"
		wait_until stop_while "$held"
		kill -KILL "$TRACER" "$CLIENT" "$REDIS"
		PATIENCE=2 wait_until limits_are '0 0 free'
		rm "$TMP/redis"
	done
}

# stop_while LIMITS: leaves the governor stopped, if they then hold.
stop_while() {
	kill -STOP "$TRACER"
	limits_are "$1" || ! kill -CONT "$TRACER"
}

# start_ping: it keeps CPU 1 polling. Its pid is in $SPAWNED, and that of its guard in $GUARD.
start_ping() {
	spawn "$WAKELAT" ping 0 1 poll 100000 >/dev/null 2>&1
	wait_until pgrep -x -P "$SPAWNED" idle-guard
	GUARD=$(pgrep -x -P "$SPAWNED" idle-guard)
	wait_until eval 'ls -l "/proc/$GUARD/fd" | grep -q cpu1.poll'
	wait_until limits_are '0 n/a free'
}

@test "the last of those who share a CPU restores it" {
	needs_polling
	local first
	start_ping
	first=$SPAWNED
	start_ping
	kill "$first"
	reap "$first"
	limits_are '0 n/a free'
	kill "$SPAWNED"
	reap "$SPAWNED"
	limits_are '0 0 free'
	[[ ! -e $WAKELAT_DIR/cpu1.poll ]]
}

@test "if the guard is killed too, --restore-idle or the next start restores the CPU" {
	needs_polling
	local restore
	for restore in --restore-idle '-- true'; do
		start_ping
		kill -STOP "$SPAWNED" "$GUARD"
		kill -KILL "$SPAWNED" "$GUARD"
		wait_until flock -n "$WAKELAT_DIR/cpu1.poll" true
		limits_are '0 n/a free'
		# shellcheck disable=SC2086 # two words
		run -0 "$WAKELAT" "${GOVERN[@]}" $restore
		[[ $output == *'had left 1 CPU polling'* ]]
		limits_are '0 0 free'
	done
}

@test "a setting that is not ours is left alone" {
	needs_polling
	local value
	on_teardown eval "echo 0 >$CPUS/cpu1/power/pm_qos_resume_latency_us"
	for value in 50 n/a; do
		echo $value >$CPUS/cpu1/power/pm_qos_resume_latency_us
		refused 1 "holds another's setting" ping 0 1 poll 5
		limits_are "0 $value free"
	done
}

# bats test_tags=long
@test "a group whose CPU has another's setting is told that none polled" {
	needs_polling
	on_teardown eval "echo 0 >$CPUS/cpu0/power/pm_qos_resume_latency_us"
	echo 5000 >$CPUS/cpu0/power/pm_qos_resume_latency_us
	start_redis 0
	start_tracer "${GOVERN[@]}" --idle-poll --json --record "$TMP/run" -p "$REDIS"
	wait_until judged '.pairs > 0'
	stop_tracer
	check 'last.groups[0].summary.verdict == "no-cpu-polled"'
}

@test "a start that fails after the guard's ends, and so does a run whose guard is stopped" {
	needs_polling
	full_disk
	run -1 timeout "$PATIENCE" "$WAKELAT" "${GOVERN[@]}" --idle-poll --record "$FULL/run" -- true
	start_ping
	kill -STOP "$GUARD"
	kill "$SPAWNED"
	wait_until limits_are '0 0 free'
}

@test "with --exec, polling ends with the command" {
	needs_polling
	spawn "$WAKELAT" "${GOVERN[@]}" --idle-poll --name redis --exec -- taskset -c 0 redis-server --port 0 --unixsocket "$TMP/redis" \
		--save '' --dir "$TMP" >/dev/null 2>&1
	local redis=$SPAWNED
	wait_until test -S "$TMP/redis"
	spawn taskset -c 1 "$PROGRAMS/client" -r 4000 "$TMP/redis" redis PING >/dev/null 2>&1
	wait_until limits_are 'n/a 0 free'
	[[ -S $WAKELAT_DIR/redis.sock ]]
	kill -KILL "$redis"
	wait_until test ! -e "$WAKELAT_DIR/redis.sock"
	limits_are '0 0 free'
}

# bats test_tags=long
@test "with a read-only /sys, doctor and the report say that CPUs cannot be asked" {
	needs_polling
	local confined=(unshare --mount sh -c 'mount -o bind,ro $0 $0 && exec "$@"' "$CPUS" "$WAKELAT")
	"${confined[@]}" doctor --json >"$OUT"
	check '.[0].checks | any(.name == "idle polling" and .verdict == "no" and (.text | test("writable")))'
	"${confined[@]}" "${GOVERN[@]}" --idle-poll --json -- true >"$OUT"
	check '.[0].groups[0].summary.verdict == "cannot-poll"'
}

# bats test_tags=long
@test "where another program has asked for polling, doctor and the report say so, and why does not advise it" {
	needs_polling
	local held
	start_redis 0
	"$WAKELAT" why -p "$REDIS" -d 300ms --json >"$OUT"
	check ".[0] | (.requests.typical | (map(select(.part == \"idle\").ns) | add // 0) / (map(.ns) | add)) as \$share |
		if \$share > 0.21 then .idle_poll_command == \"wakelat govern --idle-poll -p $REDIS\"
		else \$share > 0.19 or .idle_poll_command == null end"
	exec {held}>/dev/cpu_dma_latency
	printf '\0\0\0\0' >&"$held"
	"$WAKELAT" why -p "$REDIS" -d 300ms --json >"$OUT"
	check '.[0] | .requests.count > 0 and .idle_poll_command == null'
	"$WAKELAT" doctor --json >"$OUT"
	check '.[0].checks | any(.name == "idle polling" and .verdict == "no" and (.text | test("already")))'
	"$WAKELAT" "${GOVERN[@]}" --idle-poll --json -- true >"$OUT"
	exec {held}>&-
	check '.[0].groups[0].summary.verdict == "already-polls"'
}

@test "flags that contradict --idle-poll are refused" {
	refused 2 'give one of them' govern --idle-poll --never -- true
	refused 2 'default policy' govern --idle-poll --policy systrap -- true
	refused 2 'starts nothing' govern --restore-idle -- true
}
