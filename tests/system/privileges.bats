#!/usr/bin/env bats
# The table of privileges in docs/install.md.
# bats file_tags=any-load,self-contained

load helpers
load callers
load privileges

setup() {
	needs_root
}

@test "ping, replay and report need nothing" {
	needs_cpus 2
	with nobody "" ping 0 1 park 5 --idle 100us >"$OUT"
	with nobody "" replay - <"$ROOT/tests/data/fastpath/mixed.periods" >"$OUT"
	[[ -s $OUT ]]
	"$WAKELAT" watch --json -d 20ms | with nobody "" report - >"$OUT"
	grep -q '<html' "$OUT"
}

@test "watch, why, slow and serve need CAP_BPF and CAP_PERFMON" {
	least nobody bpf,perfmon watch watch --json --keys cgroup -- sleep 0.01
	check '.[0].hits > 0 and all(.[0].rows[]; .cgroup | startswith("/"))'
	least nobody bpf,perfmon why why -- sleep 0.01
	least nobody bpf,perfmon slow slow -d 10ms
	least nobody bpf,perfmon serve serve --listen 127.0.0.1:0 -d 10ms
}

@test "CAP_SYS_ADMIN stands in for both" {
	with nobody sys_admin watch --json -- sleep 0.01 >"$OUT"
	check '.[0].hits > 0'
}

@test "govern needs them as root, and status needs root alone" {
	private_bpffs
	least root bpf,perfmon watch govern --pin-dir "$BPFFS/pins" --run-dir "$TMP/run" -- true
	with root "" status --pin-dir "$BPFFS/pins"
	run -1 with nobody bpf,perfmon govern --pin-dir "$BPFFS/pins" --run-dir "$TMP/run" -- true
	[[ $output == *root* ]]
}

# bats test_tags=long
@test "hist also needs to read tracefs" {
	needs_perf_for_capabilities
	least nobody bpf,perfmon,dac_read_search hist hist sched/sched_process_exit hist:keys=comm -- true
	grep -q 'comm: true ' "$OUT"
}

@test "doctor is right about hist's uprobes, whatever this kernel asks for them" {
	local works=true
	with nobody bpf,perfmon,dac_read_search hist uprobe:libc:getppid hist:keys=common_pid -- true || works=false
	doctor_says $works "hist uprobe:" nobody bpf,perfmon,dac_read_search
}

# bats test_tags=long
@test "slow --stacks has names with CAP_SYSLOG and CAP_SYS_PTRACE" {
	needs_perf_for_capabilities
	with nobody bpf,perfmon,syslog,sys_ptrace slow --stacks 1ns -- sleep 0.01 >"$OUT"
	grep -q 'kernel`try_to_wake_up' "$OUT"
	doctor_says true "slow --stacks" nobody bpf,perfmon,syslog,sys_ptrace
}

@test "callers needs no more for a command of its own" {
	needs_perf_for_capabilities
	least nobody bpf,perfmon "callers time" callers --json gettimeofday -- bash -c true
	check '.[0].calls > 0 and all(.[0].rows[]; .site | startswith("[unknown]") | not)'
}

# bats test_tags=long
@test "callers needs CAP_SYS_PTRACE to look into another user's process" {
	needs_perf_for_capabilities
	needs_uprobes_for_capabilities
	spawn sleep 600
	wait_until grep -q libc "/proc/$SPAWNED/maps"
	least nobody bpf,perfmon,sys_ptrace "callers -p" callers memcpy -p "$SPAWNED" -d 10ms
}

@test "and two more for a program that has been deleted" {
	needs_perf_for_capabilities
	needs_uprobes_for_capabilities
	cp "$FILESERVER" "$TMP/fileserver"
	start_subject "$TMP/fileserver" sites
	rm "$TMP/fileserver"
	with nobody bpf,perfmon,sys_ptrace,dac_read_search,checkpoint_restore callers work -p "$SUBJECT" -d 10ms
	run -1 with nobody bpf,perfmon,sys_ptrace,dac_read_search callers work -p "$SUBJECT" -d 10ms
	[[ $output == 'wakelat: fileserver cannot be searched'*CAP_CHECKPOINT_RESTORE ]]
	run -0 with nobody bpf,perfmon,sys_ptrace callers malloc -p "$SUBJECT" -d 10ms
	[[ $output == *'fileserver cannot be searched'* ]]
}
