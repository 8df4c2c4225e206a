#!/usr/bin/env bats
# Kernels that no guest can be had of, made by changing the BTF that the loader reads.
# shellcheck disable=SC2016 # jq's and inner shells' variables
# bats file_tags=host-only

load waits

# as_if EDIT...: `wakelat` then runs on a kernel with those edits; see edit_btf.c.
as_if() {
	local status=0
	"$PROGRAMS/edit_btf" "$TMP/btf" "$@" || status=$?
	((status != 77)) || skip "this kernel cannot be made to look so"
	return $status
}

wakelat() {
	unshare --mount sh -c 'mount --bind "$0" /sys/kernel/btf/vmlinux && exec "$@"' "$TMP/btf" "$WAKELAT" "$@"
}

# thread_info.status is 0 in a 64-bit program.
DEAD_CPU=move:thread_info.cpu=status

blames_the_right_cpu() {
	needs_cpus 2
	stay_on_cpu_0
	start_load busy:cpu=0,name=bystander busy:cpu=1,name=neighbour
	start_load busy:cpu=1,name=victim
	wakelat slow --json -p "$LOADER" -d 300ms >"$OUT"
	check 'map(select(.type == "wait")) | length > 0 and all(.cpu == 1)'
	check '.[-1].behind | .[0].comm == "neighbour" and all(.comm != "bystander")'
	wakelat doctor --json >"$OUT"
}

# bats test_tags=long
@test "as on RHEL 9, where thread_info.cpu stays 0 and task->cpu is right" {
	as_if "$DEAD_CPU" rename:task_struct.wake_cpu=cpu
	blames_the_right_cpu
	check '.[0].checks[] | select(.name == "scene") | .verdict == "ok" and (.text | test("run queue") | not)'
}

# bats test_tags=long
@test "a dead field for the CPU is found at the start, and the run queue's is used" {
	as_if "$DEAD_CPU"
	blames_the_right_cpu
	check '.[0].checks[] | select(.name == "scene") | .verdict == "ok" and (.text | test("from its run queue"))'
}

# bats test_tags=any-load,self-contained
@test "a kernel whose fields would give wrong answers is refused" {
	needs_cpus 2
	as_if "$DEAD_CPU" move:rq.cpu=nr_iowait
	run -1 wakelat why -d 1
	[[ $output == "wakelat: this kernel does not keep a thread's CPU where"* ]]
	as_if move:pt_regs.orig_ax=ip
	run -1 wakelat why -d 1
	[[ $output == *"thread's system call where"* ]]
	# It reads no system call.
	wakelat watch -d 1ms
	as_if move:task_struct.pid=exit_code
	run -1 wakelat watch -d 1
	[[ $output == *"thread's ids, name or cgroup where"* ]]
}

# The check at the start has no other source for this field than the scene's truth.
# bats test_tags=any-load,self-contained
@test "doctor's scene finds a field that the check at the start does not know" {
	as_if move:sock.sk_max_ack_backlog=sk_mark
	wakelat doctor --json >"$OUT"
	check '.[0].checks[] | select(.name == "scene") | .verdict == "no" and (.text | test("request was not seen"))'
	check '.[0].commands | map(select(.name == ("watch", "why")).works) == [true, false]'
}

# bats test_tags=any-load,self-contained
@test "as on Debian's kernels, steal time comes from the counter that ticks move" {
	start_load busy:name=victim
	# The run queue's clock stands in for it, so all time is stolen.
	as_if hide:prev_steal_time_rq move:rq.prev_steal_time=clock
	wakelat why --json -p "$LOADER" -d 300ms >"$OUT"
	check '.[0].findings[0] | .kind == "steal" and .ns > 200e6'
	as_if hide:prev_steal_time_rq hide:prev_steal_time
	wakelat why --json -p "$LOADER" -d 1ms >"$OUT"
	check '.[0].unseen | any(test("^steal time"))'
}

# bats test_tags=any-load,self-contained
@test "as on Hyper-V, where the timer has no tracepoint, a poll that times out is a sleep" {
	as_if hide:btf_trace_local_timer_entry
	[[ -x /usr/bin/python3 ]] || skip "needs Python"
	wakelat why --json --no-requests -- /usr/bin/python3 -IS -c 'import select
for _ in range(30): select.select([], [], [], 0.01)' >"$OUT"
	check '.[0].blocked_ns | .timer > 250e6 and .poll < 50e6'
}

@test "as on Hyper-V, the stack of a thread that keeps its CPU is sampled" {
	as_if hide:btf_trace_local_timer_entry
	start_load busy:cpu=0,name=neighbour
	start_load busy:cpu=0,name=victim
	wakelat why --stacks -p "$LOADER" -d 500ms >"$OUT"
	grep -A12 'Where that thread was running' "$OUT" | grep -q 'load`' || fail "$(<"$OUT")"
}

# with_cpus POSSIBLE ONLINE ARGS...: serve on a machine that lists so many. Its maps' MiB are in $MIB.
with_cpus() {
	local list
	echo "0-$(($1 - 1))" >"$TMP/possible"
	echo "0-$(($2 - 1))" | tee "$TMP/present" >"$TMP/online"
	for list in possible present online; do
		printf 'mount --bind "%s" "%s"\n' "$TMP/$list" "/sys/devices/system/cpu/$list"
	done >"$TMP/mounts"
	: >"$ERR"
	spawn unshare --mount sh -c '. "$0" && exec "$@"' "$TMP/mounts" "$WAKELAT" "${@:3}" >"$OUT" 2>"$ERR"
	TRACER=$SPAWNED
	wait_until is_live_or_gone
	MIB=$(grep -l ^map_type /proc/"$TRACER"/fdinfo/* | xargs awk '$1 == "memlock:" { sum += $2 } END { print int(sum / 2^20) }')
}

# bats test_tags=any-load,self-contained
@test "maps grow with the CPUs that are online, and not with those that could be" {
	(($(nproc) == 2)) || skip "the sizes are those for two CPUs"
	with_cpus 512 2 serve --listen 127.0.0.1:0 --history "$TMP/history"
	((MIB > 40 && MIB < 110)) || fail "$MIB MiB"
	stop_tracer
}

# bats test_tags=any-load,self-contained
@test "where an interrupt cannot be told from the thread under it, no waker is named" {
	[[ $(uname -m) == x86_64 ]] || skip "only x86 keeps the preempt count outside the task"
	as_if hide:runqueues
	start_load pingpong
	wakelat slow 0 --json -p "$LOADER" -d 20ms >"$OUT"
	check 'map(select(.type == "wait").waker.pid // 0) | length > 0 and all(. == 0)'
	check '.[-1].unseen | any(test("^wakers"))'
}
