#!/usr/bin/env bats
# A machine with cgroup v2 alone, whose cpu controller is therefore on v2.

load ../system/helpers

setup() {
	[[ ${WAKELAT_VM-} ]] || skip "changes the root cgroup: run it with tools/test-vm"
	[[ -z $(cgroup_mount cpu) ]]
	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	make_cgroup v2
	NAME=${CGROUP#/sys/fs/cgroup}
}

# shellcheck disable=SC2016 # the inner shell expands these
ENTER=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"')

# bats test_tags=long
@test "-c takes a cgroup by its name, with a child that is made later, and nobody else" {
	start_tracer watch --json --keys comm,cgroup --comm 'wl-*' -c "$NAME" -i 100ms
	mkdir "$CGROUP/later"
	on_teardown wait_until rmdir "$CGROUP/later"
	"${ENTER[@]}" "$CGROUP/later" "$PROGRAMS/late_waker" 0 20 wl-inside
	"$PROGRAMS/late_waker" 0 20 wl-outside
	stop_tracer
	check "[.[].rows[] | [.comm, .cgroup]] | unique == [[\"wl-inside\", \"$NAME/later\"]]"
	check 'map(.hits) | add >= 20'
}

@test "a thread over its cpu.max is throttled, not held up by neighbours" {
	echo '10000 100000' >"$CGROUP/cpu.max"
	spawn "${ENTER[@]}" "$CGROUP" sh -c 'while :; do :; done'
	start_tracer slow --json -c "$CGROUP" 50ms
	wait_until awk 'END { exit NR < 5 }' "$OUT"
	stop_tracer
	check 'map(select(.type == "wait")) | length >= 5 and all(.cause == "throttled")'
}
