#!/usr/bin/env bats
# Kprobes, and the verifier and the uprobes of other kernels.
# shellcheck disable=SC2016 # backquotes are meant literally

load ../system/helpers
load ../system/callers

@test "a kernel function's call sites are counted exactly" {
	WHAT=getppid COUNT=200 callers kernel:__x64_sys_getppid -- "$FILESERVER" sites
	check '.[0] | .mechanism == "kprobe" and .calls == 250 and .cost_ns > 0 and (.rows | length) == 1 and
		(.rows[0].site | test("^kernel`(do_syscall_64|x64_sys_call)\\+0x"))'
}

@test "a kernel function's stacks lead on into the program" {
	WHAT=getppid COUNT=8 "$WAKELAT" callers --folded kernel:__task_pid_nr_ns -- "$FILESERVER" serve >"$OUT"
	grep -E '^_start;.*;main;serve;store_data;listener;getppid;entry_SYSCALL.*getppid_\[k\];__task_pid_nr_ns_\[k\] 6$' "$OUT"
}

# bats test_tags=long
@test "a kernel function that cannot be probed is refused" {
	refused 1 'lets no probe into do_int3' callers kernel:do_int3 -d 1
}

@test "uprobes count every thread of a running process" {
	WHAT=malloc COUNT=8 start_subject "$FILESERVER" threads
	trace_subject --stacks malloc
	check '[.[0].rows[] | select(.stack | any(test("thread_main"))).count] == [8, 32]'
}

@test "an IFUNC and a function of the vDSO" {
	for function in memset time; do
		WHAT=$function COUNT=40 callers "$function" -- "$FILESERVER" sites
		counted 'fileserver`fill_read_vec=40' 'fileserver`listener=10'
	done
}

# bats test_tags=long
@test "calls for which the kernel skipped the probe are reported" {
	[[ $WAKELAT_VM != 6.1 ]] || skip "the kernel tells only from 6.7 on"
	private_bpffs
	bpftool map create "$BPFFS/map" type array key 4 value 4 entries 100 name hundred
	# The kernel runs no kprobe's program while a system call reads a map.
	"$WAKELAT" callers --json -o "$OUT" kernel:array_map_lookup_elem -- \
		bpftool map dump pinned "$BPFFS/map" >/dev/null 2>"$ERR"
	check ".[0].calls < 100 and $(sed -n 's/^wakelat: \([0-9]*\) calls, selected or not.*/\1/p' "$ERR") >= 100"
}
