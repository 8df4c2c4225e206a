#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq's variables

load helpers

setup() {
	needs_cpus 2
}

# bats test_tags=any-load
@test "ping prints five rising figures, and progress on standard error" {
	for mode in park spin auto; do
		"$WAKELAT" ping 0 1 "$mode" 30 --idle 1ms >"$OUT" 2>"$ERR"
		[[ $(sed -E 's/: [1-9][0-9]*$//' "$OUT" | xargs) == 'min p50 p90 p99 max' ]]
		cut -d' ' -f2 "$OUT" | sort -nc
		grep -qE '^30 of 30 samples, [0-9]+ spurious wakes discarded$' "$ERR"
	done
}

# bats test_tags=host-only
@test "auto spins when the wakes come close together, and parks when they do not" {
	needs_root
	"$WAKELAT" ping 0 1 auto 20000 --idle 10us --explain --json >"$OUT"
	check '.[0] | .explain.wakeups < 0.5 * .samples'
	"$WAKELAT" ping 0 1 auto 100 --idle 1ms --explain --json >"$OUT"
	check '.[0] | .explain.wakeups > 0.6 * .samples'
}

# bats test_tags=any-load
@test "ping needs no privilege, but for --explain" {
	needs_root
	setpriv --bounding-set=-all --inh-caps=-all "$WAKELAT" ping 0 1 park 3 >"$OUT"
	run -1 setpriv --bounding-set=-all --inh-caps=-all "$WAKELAT" ping 0 1 park 3 --explain
	[[ ${#lines[@]} == 1 && $output == *root* ]]
}

# bats test_tags=any-load
@test "ping pins its threads, and a signal ends it with the samples so far" {
	spawn "$WAKELAT" ping 1 0 park 100000 --json >"$OUT" 2>"$ERR"
	wait_until grep -q samples "$ERR"
	[[ $(awk '/^Cpus_allowed_list/ { print $2 }' "/proc/$SPAWNED/status") == 1 ]]
	[[ $(awk '/^Cpus_allowed_list/ { print $2 }' /proc/"$SPAWNED"/task/*/status | sort | xargs) == '0 1' ]]
	kill "$SPAWNED"
	reap "$SPAWNED"
	check '.[0] | .type == "ping" and .idle_ns == 1e7 and .samples < 100000 and .samples == (.log2 | map(.[2]) | add)'
}

# bats test_tags=any-load
@test "--hist adds bars that hold every sample" {
	"$WAKELAT" ping 0 1 park 40 --idle 100us --hist >"$OUT"
	[[ $(awk '$2 == "->" { sum += $5 } END { print sum }' "$OUT") == 40 ]]
}

@test "--explain splits the median; a spin has no part in the scheduler" {
	needs_root
	"$WAKELAT" ping 0 1 park 50 --idle 2ms --explain --json >"$OUT"
	check '.[0] | .p50_ns as $median | .explain | .wakeups >= 30 and .waking_to_wakeup_ns > 0 and .wakeup_to_running_ns > 0 and
		.waking_to_wakeup_ns + .wakeup_to_running_ns + .rest_ns == $median'
	# The kernel's parts lie within what ping timed itself, with two system calls to spare.
	check '.[0].explain.rest_ns > 50'
	"$WAKELAT" ping 0 1 spin 20 --idle 1ms --explain --json >"$OUT"
	check '.[0] | .explain.wakeups == 0 and .explain.rest_ns == .p50_ns'
}

@test "--explain puts a planted wait for the CPU between the wakeup and the switch" {
	needs_root
	chrt -f 1 true || skip "real-time scheduling is not allowed here"
	# The consumer runs only in the hog's pauses, so the next wake comes about 1 ms into a run of 8 ms.
	spawn "$PROGRAMS/load" sleeper:cpu=1,fifo=1,period=500us,work=8ms >"$TMP/hog"
	wait_until grep -q ready "$TMP/hog"
	"$WAKELAT" ping 0 1 park 30 --idle 1500us --explain --json >"$OUT"
	check '.[0] | .explain.wakeup_to_running_ns as $queued | $queued > 3e6 and $queued > 0.9 * .p50_ns'
}

# bats test_tags=any-load
@test "ping refuses bad input" {
	refused 2 'CPU 4000 is offline' ping 0 4000 park 1
	refused 2 'choose park, spin, auto or poll' ping 0 1 nap 1
	refused 2 "'0' is out of range" ping 0 1 park 0
	refused 2 "'1,5s' is not a time" ping 0 1 park 1 --idle 1,5s
	refused 2 'takes two CPUs' ping 0 1
}
