#!/usr/bin/env bats
# The quota that `why` suggests is applied, and the kernel's cpu.stat says what it did.
# bats file_tags=host-only

load helpers

setup() {
	needs_root
	needs_cpus 2
	make_cpu_cgroup
}

throttled_us() {
	awk '$1 == "throttled_usec" { print $2 } $1 == "throttled_time" { printf "%.0f\n", $2 / 1000 }' "$CGROUP/cpu.stat"
}

start_actor() {
	# shellcheck disable=SC2016 # for the inner shell
	spawn sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP" taskset -c 0,1 "$PROGRAMS/actor" "$@" >"$TMP/actor"
	wait_until grep -q ready "$TMP/actor"
}

# ask_under QUOTA TIME: leaves the answer in $OUT, and the throttled time meanwhile in $THROTTLED.
ask_under() {
	set_quota "$1"
	start_tracer why --json -c "$CGROUP" -d "$2"
	local before
	before=$(throttled_us)
	reap "$TRACER"
	THROTTLED=$(($(throttled_us) - before))
}

# suggestion_holds QUOTA SCRIPT: ten bursts, 230 ms apart, meet every phase of the quota's period.
suggestion_holds() {
	local first suggested
	start_actor "$2"
	ask_under "$1" 2300ms
	first=$THROTTLED
	((first > 100000)) || fail "throttled for only $first us"
	suggested=$(jq -e '.findings[] | select(.kind == "throttled").suggested_quota_ns' "$OUT") || fail "$(<"$OUT")"

	ask_under "$suggested" 2300ms
	((THROTTLED * 10 <= first)) || fail "$suggested ns leaves $THROTTLED of $first us"
	# Throttling only grows as the quota shrinks, so no quota below this one does as well.
	ask_under $((suggested * 2 / 3)) 2300ms
	((THROTTLED * 10 > first)) || fail "two thirds of $suggested ns also leave only $THROTTLED of $first us"
}

# bats test_tags=long
@test "the suggested quota suits one thread's bursts" {
	suggestion_holds 20000000 burst:every=230ms,work=40ms
}

# bats test_tags=long
@test "the suggested quota suits the bursts of four threads on two CPUs" {
	suggestion_holds 45000000 'burst*4:every=230ms,work=20ms'
}

@test "a demand with no visible top gets no figure" {
	start_actor loop:work=1s
	ask_under 20000000 800ms
	check '.[0].findings[0] | .kind == "throttled" and .quota_ns == 2e7 and .suggested_quota_ns == null'
}
