#!/usr/bin/env bats
# cgroup v2's limits, on a kernel that is booted without PSI, as RHEL's is.
# vm-options: --append psi=0
# shellcheck disable=SC2016 # jq's and the inner shell's variables
# bats file_tags=long

load ../system/helpers

setup() {
	[[ ${WAKELAT_VM-} ]] || skip "changes the root cgroup: run it with tools/test-vm"
	echo '+cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control
	make_cgroup v2
}

ENTER=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"')

is_over_high() {
	(($(<"$CGROUP/memory.current") > $(<"$CGROUP/memory.high") * 21 / 20))
}

@test "without PSI, a writer that memory.high holds back waits for memory, and not for a disk" {
	[[ ! -e /proc/pressure/memory ]] || ! cat /proc/pressure/memory
	echo 16M >"$CGROUP/memory.high"
	# /tmp is memory, and there is no swap.
	spawn "${ENTER[@]}" "$CGROUP" dd if=/dev/zero of="$TMP/filler" bs=4k count=20000
	wait_until is_over_high
	"$WAKELAT" why --json -c "$CGROUP" -d 3 >"$OUT"
	check '.[0] | .verdict == "memory" and .blocked_ns.memory > 1e9 and .blocked_ns.disk < 100e6'
	check '.[0].unseen | any(test("PSI is off"))'
}

throttled_ns() {
	awk '$1 == "throttled_usec" { print $2 * 1000 }' "$CGROUP/cpu.stat"
}

@test "a quota with a burst is named with it, and a burst that fits is no finding" {
	echo '20000 100000' >"$CGROUP/cpu.max"
	echo 20000 >"$CGROUP/cpu.max.burst"
	spawn "${ENTER[@]}" "$CGROUP" "$PROGRAMS/load" busy:cpu=1 >"$TMP/log"
	wait_until grep -q ready "$TMP/log"
	"$WAKELAT" why --json -c "$CGROUP" -d 3 >"$OUT"
	check '.[0] | .verdict == "throttled" and (.findings[0].text | test("burst")) and .cause_ns.throttled > 0.9 * .time_ns.waiting'
	kill "$SPAWNED"
	echo '100000 200000' >"$CGROUP/cpu.max"
	echo 100000 >"$CGROUP/cpu.max.burst"
	spawn "${ENTER[@]}" "$CGROUP" "$PROGRAMS/load" sleeper:cpu=1,period=600ms,work=130ms >"$TMP/again"
	wait_until grep -q ready "$TMP/again"
	local before
	before=$(throttled_ns)
	"$WAKELAT" why --json -c "$CGROUP" -d 3 >"$OUT"
	check ".[0] | .cause_ns.throttled <= $(throttled_ns) - $before + 1e6 and .run_ns > 300e6"
}
