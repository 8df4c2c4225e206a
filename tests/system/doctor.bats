#!/usr/bin/env bats
# bats file_tags=any-load,self-contained

load helpers

setup() {
	needs_root
}

# examine [WRAPPER...]: doctor's JSON in $OUT, and its status in $status.
examine() {
	run --separate-stderr "$@" "$WAKELAT" doctor --json
	echo "$output" >"$OUT"
}

# agrees CHECK WRAPPER... -- ARGS...: doctor finds fault with CHECK, and wakelat ARGS fails with
# that very sentence.
agrees() {
	local name=$1 wrapper=() sentence
	shift
	while [[ $1 != -- ]]; do
		wrapper+=("$1")
		shift
	done
	shift
	examine "${wrapper[@]}"
	sentence=$(jq -er --arg name "$name" '.checks[] | select(.name == $name and .verdict == "no").text' "$OUT")
	run -1 --separate-stderr "${wrapper[@]}" "$WAKELAT" "$@"
	# shellcheck disable=SC2154 # `run` sets it
	[[ $stderr == "wakelat: $sentence" ]] || fail "doctor: $sentence"$'\n'"$1: $stderr"
}

NO_CAPABILITIES=(setpriv --bounding-set=-all)

@test "one screen says what works" {
	run -0 "$WAKELAT" doctor
	((${#lines[@]} <= 24))
	for name in BTF scene capabilities lockdown bpffs tracefs kprobes breakpoints cgroups container; do
		grep -qE "^$name +(ok|NO) " <<<"$output"
	done
	grep -q '^Works .*watch, why, slow' <<<"$output"
}

@test "it has a verdict on every other command" {
	examine
	diff <("$WAKELAT" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p' | sort) \
		<(jq -r '"doctor", (.commands[].name | select(contains(" ") | not))' "$OUT" | sort)
}

@test "a terminal gets whole words within its width" {
	script -qec "stty cols 60; setpriv --bounding-set=-all $WAKELAT doctor" /dev/null </dev/null | tr -d '\r' >"$OUT"
	grep -q 'CAP_PERFMON' "$OUT"
	(($(wc -L <"$OUT") <= 60))
}

@test "it mounts nothing for good" {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount bash -ec 'mount -t tmpfs none /sys/fs/bpf; mount -t tmpfs none /sys/kernel/tracing
		mount --make-rshared /
		before=$(cat /proc/mounts)
		"$0" doctor >"$1"
		[[ $(cat /proc/mounts) == "$before" ]]' "$WAKELAT" "$OUT"
	grep -q '^bpffs  *ok  *will be mounted' "$OUT"
	grep -q '^tracefs  *ok  *will be mounted' "$OUT"
}

@test "without privilege, only what needs none is said to work" {
	examine "${NO_CAPABILITIES[@]}"
	((status == 1))
	check '[.[0].commands[] | select(.works).name] - ["status"] == ["ping", "replay", "report"]'
	agrees capabilities "${NO_CAPABILITIES[@]}" -- watch -d 1
	agrees capabilities "${NO_CAPABILITIES[@]}" -- callers malloc -- true
}

# hiding DIRECTORY COMMAND...
hiding() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$@"
}

@test "without BTF" {
	agrees BTF hiding /sys/kernel/btf -- watch -d 1
}

# bats test_tags=host-only
@test "a kernel that calls itself 5.14 and has what is needed is accepted" {
	build_subject old_kernel
	examine env LD_PRELOAD="$BATS_FILE_TMPDIR/old_kernel.so" RELEASE=5.14.0-503.el9
	((status == 0))
	check '.[0].checks[0] | .name == "kernel" and .verdict == "ok" and (.text | test("5.14.0-503"))'
	check '.[0].commands | all(.lacks | index("kernel") | not)'
}

# lacking HELPER COMMAND...: runs it where the kernel's BTF does not name that helper.
lacking() {
	sed "s/BPF_FUNC_$1\x00/BPF_GONE_$1\x00/" /sys/kernel/btf/vmlinux >"$TMP/btf"
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount sh -c 'mount --bind "$0" /sys/kernel/btf/vmlinux && exec "$@"' "$TMP/btf" "${@:2}"
}

# bats test_tags=long
@test "a missing helper is named, whatever the version, with the commands that need it" {
	examine lacking loop
	check '.[0].checks[0] | .verdict == "no" and (.text | test("lacks the BPF helper bpf_loop;"))'
	check '[.[0].commands[] | select(.works).name | select(startswith("callers") | not)] == ["status", "ping", "replay", "report"]'
	examine lacking find_vma
	check '[.[0].commands[] | select(.lacks | index("kernel")).name] | length > 0 and all(startswith("callers"))'
	examine lacking ktime_get_tai_ns
	check '[.[0].commands[] | select(.lacks | index("kernel")).name] == ["hist", "hist uprobe:", "hist kprobe:"]'
}

@test "without kprobes" {
	agrees kprobes hiding /sys/bus/event_source/devices -- callers kernel:vfs_read -d 1
	examine hiding /sys/bus/event_source/devices
	check '.[0].commands[] | select(.name == "callers kernel:") | (.works | not) and .lacks == ["kprobes"]'
}

@test "in a user namespace" {
	agrees container unshare --user --map-root-user -- watch -d 1
}

@test "in a time namespace whose clock is shifted" {
	[[ -e /proc/self/timens_offsets ]] || skip "this kernel has no time namespaces"
	agrees container unshare --fork --time --monotonic 86400 -- watch -d 1
	unshare --fork --time "$WAKELAT" watch -d 10ms
}

@test "with every hardware breakpoint in use" {
	agrees breakpoints "$PROGRAMS/use_breakpoints" -- callers time -- true
}

@test "in a pid namespace, it says how to see the rest" {
	examine unshare --pid --fork --mount-proc
	check '.[0].checks[] | select(.name == "container") | .verdict == "ok" and (.text | test("--pid=host"))'
}

@test "with only its own cgroup mounted, it says how to name the rest" {
	make_cgroup v2
	# shellcheck disable=SC2016 # the inner shell expands them
	examine unshare --mount sh -c 'mkdir "$1" && mount --bind "$0" "$1" && umount -R /sys/fs/cgroup && shift && exec "$@"' \
		"$CGROUP" "$TMP/own"
	check '.[0].checks[] | select(.name == "container").text | test("bind the host.s /sys/fs/cgroup")'
}

@test "the cgroup mode is the one that is mounted" {
	local mode=v2
	[[ -z $(cgroup_mount cpu) ]] || mode=$([[ -n $(cgroup_mount v2) ]] && echo hybrid || echo v1)
	examine
	check ".[0].checks[] | select(.name == \"cgroups\").text | startswith(\"$mode\")"
	examine unshare --mount sh -c 'umount -R /sys/fs/cgroup && exec "$@"' sh
	check '.[0].checks[] | select(.name == "cgroups") | .verdict == "no" and (.text | test("mount -t cgroup2"))'
}

@test "a wrong call" {
	refused 2 'takes no arguments' doctor callers
}
