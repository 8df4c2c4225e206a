#!/usr/bin/env bats
# Eight CPUs, some of which come and go in mid-run.
# vm-options: --cpus 8
# shellcheck disable=SC2016 # backquotes are meant literally

load ../system/helpers

setup() {
	[[ ${WAKELAT_VM-} ]] || skip "takes CPUs offline: run it with tools/test-vm"
}

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

take_offline() {
	set_online "$1" 0
	on_teardown set_online "$1" 1
}

# wake_on CPU: 20 wakeups there of a process named wl-CPU.
wake_on() {
	taskset -c "$1" "$PROGRAMS/late_waker" 0 20 "wl-$1"
}

# The waits of each wl-N are on CPU N, and the books balance.
check_cpus() {
	check "[.[].rows[]] | group_by(.comm) | map({ comm: .[0].comm, cpus: map(.cpu) | unique }) ==
		($1 | map({ comm: \"wl-\\(.)\", cpus: [.] }))"
	check '[.[].rows[]] | group_by(.comm) | all(map(.count) | add > 20)'
	check 'all(.dropped == 0 and .hits == ([.rows[].count] | add // 0))'
}

@test "each of eight CPUs has its own waits" {
	[[ $(nproc) == 8 ]]
	start_tracer watch --json --keys comm,cpu --comm 'wl-*'
	for cpu in {0..7}; do
		wake_on "$cpu"
	done
	stop_tracer
	check_cpus '[range(8)]'
}

# bats test_tags=long
@test "a CPU that was offline at the start counts once it is back; one that leaves keeps its counts" {
	take_offline 7
	refused 2 'CPU 7' watch --cpu 7
	start_tracer watch --json -i 500ms --keys comm,cpu --comm 'wl-*'
	wake_on 3
	take_offline 3
	set_online 7 1
	wake_on 7
	stop_tracer
	check_cpus '[3, 7]'
}

is_stopped() {
	[[ $(cut -d' ' -f3 "/proc/$1/stat") == T ]]
}

switches_of() {
	cut -d' ' -f3 "/proc/$1/schedstat"
}

# bats test_tags=long
@test "busy threads that hotplug moves about agree with schedstat" {
	local pids=() before=() expected=0 i
	for i in 0 1 2; do
		spawn taskset -c 5,6 sh -c 'kill -STOP $$; while :; do :; done'
		wait_until is_stopped "$SPAWNED"
		pids+=("$SPAWNED")
	done
	start_tracer watch --json -i 500ms --keys cpu -p "$(IFS=,; echo "${pids[*]}")"
	for i in 0 1 2; do
		before+=("$(switches_of "${pids[i]}")")
	done
	kill -CONT "${pids[@]}"
	take_offline 5
	set_online 5 1
	take_offline 6
	kill -STOP "${pids[@]}"
	for i in 0 1 2; do
		wait_until is_stopped "${pids[i]}"
		expected=$((expected + $(switches_of "${pids[i]}") - before[i]))
	done
	stop_tracer
	check "(map(.hits) | add) == $expected and all(.discarded == 0)"
	check '[.[].rows[].cpu] | unique | contains([5, 6])'
}

# bats test_tags=long
@test "govern and slow go on while a CPU of theirs leaves and returns" {
	private_bpffs
	spawn taskset -c 1,2 "$PROGRAMS/late_waker" 0 1000000 wl-worker
	local program=$SPAWNED
	OUT=$TMP/slow ERR=$TMP/slow.err start_tracer slow --json --comm wl-4 1ns
	local slow=$TRACER
	start_tracer govern --json -i 500ms --period 20ms --pin-dir "$BPFFS/pins" --run-dir "$TMP/run" \
		-p "$program"
	take_offline 1
	take_offline 4
	set_online 4 1
	wake_on 4
	"$WAKELAT" status --json --pin-dir "$BPFFS/pins" >"$TMP/status"
	stop_tracer
	TRACER=$slow stop_tracer
	check 'length == 1 and .[0].expired == false and .[0].period > 0' "$TMP/status"
	check 'map(select(.type == "wait" and .cpu == 4)) | length >= 20' "$TMP/slow"
}

# bats test_tags=long
@test "callers follows what is mapped on a CPU that has come back" {
	start_tracer callers --json -i 300ms --comm fileserver "$PROGRAMS/fileserver:work"
	take_offline 2
	set_online 2 1
	# The CPUs are looked at once a second.
	wait_until has_lines $(($(wc -l <"$OUT") + 6))
	COUNT=40 taskset -c 2 "$PROGRAMS/fileserver" sites
	stop_tracer
	check '[.[].rows[].site | sub("\\+0x.*"; "")] | unique == ["fileserver`fill_read_vec", "fileserver`listener"]'
	grep -q 'on a CPU that had just come online' "$ERR"
}

# bats test_tags=long
@test "a fork storm on eight CPUs takes and returns rows without losing a wait" {
	"$WAKELAT" --json --keys pid --size 1000 -o "$OUT" -- "$PROGRAMS/churn" fork 1500 >"$TMP/switches"
	check ".[0] | .dropped == 0 and (.rows | length) == 1501 and .hits + .discarded >= $(<"$TMP/switches")"
}
