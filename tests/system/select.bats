#!/usr/bin/env bats
# Whom watch measures.
# shellcheck disable=SC2016 # jq's and inner shells' variables
# bats file_tags=any-load

load waits

names_are() {
	check "[.[].rows[].comm] | unique == $1"
}

@test "-p selects every thread of the processes, and no other" {
	start_load sleeper:name=stranger
	start_load sleeper:name=first sleeper:name=second
	local pids=$LOADER
	start_load sleeper:name=third
	"$WAKELAT" --json -p "$pids,$LOADER" --comm '[!l]*' -d 300ms >"$OUT"
	names_are '["first", "second", "third"]'
}

@test "-t selects one thread, and -p given its id suggests -t" {
	start_load sleeper:name=first sleeper:name=second
	"$WAKELAT" --json -t "$(tid_of second)" -d 300ms >"$OUT"
	names_are '["second"]'
	refused 2 "is a thread.*use -t $(tid_of second)" -p "$(tid_of second)"
}

@test "different flags narrow each other" {
	needs_cpus 2
	start_load sleeper:name=web-1,cpu=0
	start_load sleeper:name=web-2,cpu=0 sleeper:name=web-3,cpu=1 sleeper:name=db,cpu=1
	"$WAKELAT" --json --keys comm,cpu -p "$LOADER" --comm 'web-[0-9]' --cpu 1 -d 300ms >"$OUT"
	check '[.[0].rows[] | [.comm, .cpu]] == [["web-3", 1]]'
}

# Starts a reader in $1, or outside any cgroup of ours, that another process wakes 200 times.
wake_reader() {
	mkfifo "$TMP/ping" "$TMP/pong"
	cp "$(command -v bash)" "$TMP/reader"
	spawn "$TMP/reader" -c '[[ -z $0 ]] || echo $$ >"$0/cgroup.procs"; exec <"$1/ping" >"$1/pong"
		while read -r; do echo; done' "${1-}" "$TMP"
	"$BASH" -c 'exec >"$0/ping" <"$0/pong"; for _ in {1..200}; do echo; read -r; read -rt 0.001 || :; done' "$TMP"
	reap "$SPAWNED"
}

@test "a wait is filed under the waiter's name, and the key waker names the other" {
	start_tracer --json --keys comm,waker --comm reader --kind woken
	wake_reader
	stop_tracer
	names_are '["reader"]'
	check 'declared as $unseen | .[0].rows[] | select(.waker.comm == "bash") |
		.count + $unseen >= 150 and .waker.pid > 0 and (.waker.interrupt | not)'
}

@test "a wakeup from an interrupt is not put down to the thread that it interrupted" {
	start_load sleeper:cpu=0 busy:cpu=0
	"$WAKELAT" --json --keys waker -p "$LOADER" --comm sleeper --kind woken -d 500ms >"$OUT"
	check '[.[0].rows[].waker] == [{comm: "<interrupt>", pid: 0, interrupt: true}]'
}

cgroup_selects_the_waiter() {
	make_cgroup "$1"
	start_tracer --json --keys comm,cgroup -c "$CGROUP"
	mkdir "$CGROUP/later"
	on_teardown wait_until rmdir "$CGROUP/later"
	wake_reader "$CGROUP/later"
	stop_tracer
	check "[.[0].rows[] | [.comm, .cgroup]] == [[\"reader\", \"/${CGROUP##*/}/later\"]]" ||
		[[ $1 == cpu && $(grep ^0:: /proc/self/cgroup) != 0::/ ]] # v2's path is shown if it has one
	check '.[0].hits + declared >= 150'
}

@test "-c tests the waiter and not its waker, in a child cgroup made later (v2)" {
	cgroup_selects_the_waiter v2
}

@test "-c tests the waiter and not its waker, in a child cgroup made later (v1)" {
	cgroup_selects_the_waiter cpu
}

@test "-c takes a path as /proc shows it, and follows a thread out and in again" {
	make_cgroup v2
	start_load_in "$CGROUP" sleeper
	start_tracer --json -c "/${CGROUP##*/}" --comm sleeper -i 20ms
	last_hits() { tail -n 1 "$OUT" | jq -e ".hits $1" >/dev/null 2>&1 && [[ -s $OUT ]]; }
	wait_until last_hits '> 0'
	echo "$LOADER" >"$CGROUP/../cgroup.procs"
	wait_until last_hits '== 0'
	echo "$LOADER" >"$CGROUP/cgroup.procs"
	wait_until last_hits '> 0'
	stop_tracer
	# The first report also discards the waits that began while the probes were being attached.
	check '(.[1:] | map(.discarded) | add) < 10'
}

@test "-c finds a descendant, by whatever mount or path its cgroup is given" {
	local path
	make_cgroup v2
	mkdir -p "$CGROUP"/{a/b/c,a/other,x/y/z} "$TMP/bound"
	on_teardown wait_until rmdir "$CGROUP"/{a/b/c,a/b,a/other,a,x/y/z,x/y,x}
	for path in "$TMP/bound" "$CGROUP/x/y/z"; do
		mount --bind "$CGROUP/a" "$path"
		on_teardown umount "$path"
	done
	ln -s "$CGROUP/a/b" "$TMP/link"
	start_load_in "$CGROUP/a/other" sleeper:name=wl-outside
	start_load_in "$CGROUP/a/b/c" sleeper:name=wl-inside
	for path in "$CGROUP/a/b" "$CGROUP/a/./b/c/.." "$TMP/link" "$TMP/bound/b" "$CGROUP/x/y/z/b"; do
		start_tracer --json -c "$path" --comm 'wl-*' -i 20ms
		wait_until grep -q wl-inside "$OUT"
		stop_tracer
		check '[.[].rows[].comm] | unique == ["wl-inside"]'
	done
}

@test "a cgroup v1 hierarchy with no controller is refused, with the cause" {
	local named
	named=$(awk '$3 == "cgroup" && $4 ~ /name=/ { print $2; exit }' /proc/mounts)
	[[ -n $named ]] || skip "no named cgroup hierarchy is mounted"
	refused 2 'has no controller' -c "$named"
}

@test "in a pid namespace, pids are as the caller sees them" {
	unshare --pid --fork --mount-proc bash -c '"$1" sleeper:name=inside >"$3/log" &
		until grep -q ready "$3/log"; do sleep 0.02; done
		echo $! >"$3/pid"
		"$2" --json -p $! -d 300ms >"$3/out"
		"$2" --json -d 100ms >"$3/all"' - "$LOAD" "$WAKELAT" "$TMP"
	check_with "$TMP/pid" 'any(.[0].rows[]; .comm == "inside") and all(.[0].rows[]; .pid == $other[0])'
	check '.[0].rows | length > 0 and all(.[]; .pid > 0 and .pid < 2000)' "$TMP/all"
}

@test "a command is measured from its exec on, with its descendants and nobody else" {
	start_load sleeper:name=stranger
	"$WAKELAT" --json -o "$OUT" -- sh -c '("$0" -d 200ms sleeper:name=grandchild &
		wait); true' "$LOAD"
	names_are '["grandchild", "load", "sh"]'
}

@test "-a measures the whole machine while the command runs" {
	start_load sleeper:name=stranger
	"$WAKELAT" --json -a -o "$OUT" -- sleep 0.2
	check 'any(.[0].rows[]; .comm == "stranger")'
}

@test "after a rename or an exec, later waits go under the new name" {
	"$WAKELAT" --json -o "$OUT" -- bash -c 'sleep 0.02; echo -n renamed >/proc/$$/comm; /bin/sleep 0.02
		echo $$ >"$0"; exec sleep 0.02' "$TMP/pid"
	check_with "$TMP/pid" '[.[0].rows[] | select(.pid == $other[0]).comm] | sort == ["bash", "renamed", "sleep"]'
}

@test "the run ends when the processes of -p have" {
	start_load sleeper
	start_tracer --json -p "$LOADER"
	kill "$LOADER"
	reap "$TRACER"
	check 'length == 1'
	grep -q 'the process has ended' "$ERR"
}

# bats test_tags=host-only
@test "a command's selection has the workers that io_uring starts for it" {
	run "$PROGRAMS/ring_worker"
	((status != 77)) || skip "io_uring is not allowed here"
	"$WAKELAT" --json --keys comm -- "$PROGRAMS/ring_worker" >"$OUT"
	check 'any(.[0].rows[]; .comm | startswith("iou-wrk"))'
}
