#!/usr/bin/env bats
# The rows of docs/install.md that need kprobes, or Debian's stricter perf_event_paranoid.

load ../system/helpers
load ../system/privileges

PARANOID=/proc/sys/kernel/perf_event_paranoid

set_paranoid() {
	on_teardown sysctl -q kernel.perf_event_paranoid="$(<$PARANOID)"
	echo "$1" >$PARANOID
}

# Whatever the kernel's own BTF lacks, libbpf looks for in the modules', which needs CAP_SYS_ADMIN.
@test "why loads with CAP_BPF and CAP_PERFMON alone on an older kernel" {
	with nobody bpf,perfmon why --json -- true >"$OUT"
	check '.[0].type == "why"'
}

@test "above level 2, the sentence names the sysctl" {
	set_paranoid 3
	run -1 with nobody bpf,perfmon callers malloc -- true
	[[ $output == *'set the sysctl kernel.perf_event_paranoid to 2' ]]
}

# bats test_tags=long
@test "a kernel function's callers need CAP_SYSLOG" {
	set_paranoid 2
	with nobody bpf,perfmon,syslog callers kernel:vfs_read -- true >"$OUT"
	grep -q 'kernel`ksys_read+0x' "$OUT"
	run -1 with nobody bpf,perfmon callers kernel:vfs_read -- true
	[[ $output == *CAP_SYSLOG* ]]
}
