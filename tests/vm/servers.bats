#!/usr/bin/env bats
# A guest that is booted as servers are: many CPUs, some isolated and without a tick, and interrupts in threads.
# vm-options: --cpus 16 --memory 2048 --append isolcpus=12-15 --append nohz_full=12-15 --append threadirqs --append maxcpus=15
# shellcheck disable=SC2016 # jq's variables
# bats file_tags=long

load ../system/waits

setup_file() {
	[[ ${WAKELAT_VM-} ]] || skip "needs its own kernel arguments: run it with tools/test-vm"
}

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# contend CPU: a victim, which is $LOADER, and its neighbour.
contend() {
	start_load "busy:cpu=$1,name=neighbour$1"
	start_load "busy:cpu=$1,name=victim$1"
}

has_waits_on() {
	(($(jq -s "map(select(.type == \"wait\" and .cpu == $1 and .comm == \"victim$1\")) | length" "$OUT") >= 3))
}

blamed_on() {
	check "map(select(.type == \"wait\" and .cpu == $1 and .comm == \"victim$1\").behind[]) |
		max_by(.ns).comm == \"neighbour$1\" and all(.comm | test(\"^(victim|neighbour)\") == (. == \"neighbour$1\"))"
}

@test "the kernel's threads are a few workloads, and doctor's scene is right" {
	"$WAKELAT" why --json --keys workload -d 1 >"$OUT"
	check 'map(.workload | select(startswith("irq/") | not)) | index("kworker") and index("migration") and all(test("^[a-z_]+/[0-9u][0-9:H]*$") | not) and length < 70'
	"$WAKELAT" doctor --json >"$OUT"
	check '.[0].checks[] | select(.name == "scene").verdict == "ok"'
}

@test "a neighbour on an isolated CPU without a tick is named, and other isolated CPUs are not offered" {
	contend 13
	start_tracer slow --json -p "$LOADER"
	wait_until has_waits_on 13
	stop_tracer
	blamed_on 13
	check '.[-1] | .verdict == "neighbours" and (.findings | map(select(.kind == "pinned").text) | all(test("1[245]") | not))'
}

@test "causes are right on a CPU that comes online in mid-run, and after one has gone" {
	start_tracer slow --json --comm 'victim*'
	set_online 15 1
	on_teardown set_online 15 0
	contend 15
	wait_until has_waits_on 15
	set_online 5 0
	on_teardown set_online 5 1
	contend 4
	wait_until has_waits_on 4
	stop_tracer
	blamed_on 15
	blamed_on 4
}

@test "a write that a threaded interrupt completes is a wait for the disk" {
	pgrep '^irq/' >/dev/null
	"$WAKELAT" why --json -- dd if=/dev/zero of=/dev/vda bs=4k count=300 oflag=direct,sync status=none >"$OUT"
	check '.[0] | .blocked_ns.disk > 5 * .blocked_ns.lock and all(.findings[]; .kind | IN("blocked", "kernel-lock") | not)'
}
