#!/usr/bin/env bats
# Guests and users' own cgroups: they go by their operators' names, and can borrow nobody's.
# shellcheck disable=SC2016 # jq's and inner shells' variables
# bats file_tags=any-load

load waits
load workloads
load serve

ME=t$$
NOBODY=(setpriv --reuid 54321 --regid 54321 --clear-groups)

# sleeper_in PATH NAME: a thread called $ME$NAME, in that cgroup below $TOP.
sleeper_in() {
	prepare_host
	mkdir -p "$(cgroup_mount v2)$TOP/$1"
	start_load_in "$(cgroup_mount v2)$TOP/$1" "sleeper:name=$ME$2"
}

watch_sleepers() {
	"$WAKELAT" --json --host-root "$HOST_ROOT" --keys comm,workload,unit,container --comm "$ME*" -d 100ms "$@" >"$OUT" 2>"$ERR"
}

# selects 'NAME...' ARGS...
selects() {
	watch_sleepers "${@:2}"
	check "[.[].rows[].comm | ltrimstr(\"$ME\")] | sort | join(\" \") == \"$1\""
}

workloads_are() {
	check "[.[].rows[] | {(.comm | ltrimstr(\"$ME\")): .workload}] | add == $1"
}

# bats test_tags=long
@test "guests that run the same unit stay apart, and the host's unit wins their name" {
	sleeper_in "lxc.payload.$ME-one/system.slice/$ME.service" one
	sleeper_in "lxc.payload.$ME-two/system.slice/$ME.service" two
	sleeper_in "machine.slice/machine-qemu\\x2d7\\x2d$ME\\x2dvm.scope/libvirt/vcpu0" vm
	watch_sleepers
	workloads_are "{one: \"lxc:$ME-one/$ME.service\", two: \"lxc:$ME-two/$ME.service\", vm: \"qemu:$ME-vm\"}"
	selects 'one two' --unit "$ME"
	selects one --container "$ME-one"
	selects two --workload "lxc:$ME-two/$ME.service"
	selects vm --workload "qemu:$ME-vm"
	run -2 "$WAKELAT" why "$ME" -d 1ms
	[[ $output == *"  --unit lxc:$ME-one/$ME.service"* ]]
	sleeper_in "system.slice/$ME.service" host
	selects host --unit "$ME"
	selects one --unit "lxc:$ME-one/$ME"

	"$WAKELAT" serve -c "$TOP" --history "$TMP/history" --listen 127.0.0.1:0 -d 100ms 2>"$ERR"
	"$WAKELAT" why --since 1m --history "$TMP/history" --json --unit "$ME" >"$OUT"
	check 'any(.type == "coverage" and .workloads == 1)'
}

@test "two guests on one CPU are each other's neighbours" {
	prepare_host
	local name place
	for name in 17 18; do
		place=$(cgroup_mount v2)$TOP/slurmstepd.scope/job_$name/step_0
		mkdir -p "$place"
		start_load_in "$place" busy:cpu=0
	done
	"$WAKELAT" why --json --keys workload -c "$(cgroup_mount v2)$TOP" -d 400ms >"$OUT"
	check 'map([.workload, .verdict, .behind[0].workload]) | sort ==
		[["slurm:17", "neighbours", "slurm:18"], ["slurm:18", "neighbours", "slurm:17"]]'
}

@test "neither a process nor a user's cgroup can borrow a name" {
	local place
	new_pod cgroupfs shop web-0
	new_id
	name_container app
	sleeper_in "$POD_CGROUP/$CONTAINER_ID" pod
	sleeper_in "ci.service" ci
	place=$(cgroup_mount v2)$TOP/ci.service
	chown -R 54321 "$place"
	"${NOBODY[@]}" mkdir "$place/$CONTAINER_ID"
	start_load_in "$place/$CONTAINER_ID" "sleeper:name=${ME}old"
	sleeper_in "user@54321.service/$CONTAINER_ID" user
	cp "$LOAD" "$TMP/ci.service"
	LOAD=$TMP/ci.service start_load "sleeper:name=${ME}bare"

	start_tracer --json --host-root "$HOST_ROOT" --keys comm,workload --comm "$ME*" -i 50ms
	"${NOBODY[@]}" mkdir "$place/nginx.service"
	start_load_in "$place/nginx.service" "sleeper:name=${ME}new"
	wait_until grep -q "${ME}new" "$OUT"
	stop_tracer
	workloads_are "{pod: \"shop/web-0/app\", ci: \"ci.service\", old: \"ci.service\", new: \"ci.service\",
		user: \"user@54321.service/${CONTAINER_ID:0:12}\", bare: \"process:ci.service\"}"
	selects pod --container "$CONTAINER_ID"
	selects pod --workload shop/web-0/app
	selects bare --workload process:ci.service

	"$WAKELAT" serve -c "$TOP" --history "$TMP/history" --listen 127.0.0.1:0 -d 100ms 2>"$ERR"
	"$WAKELAT" why --since 1m --history "$TMP/history" --json nginx >"$OUT"
	check 'any(.type == "coverage" and .workloads == 0)'
}

@test "a name is taken as we print it and as systemd does, live and from a history" {
	local unit=$ME'@site\x2da.service' name
	sleeper_in "system.slice/$unit" odd
	watch_sleepers
	"$WAKELAT" serve -c "$TOP" --history "$TMP/history" --listen 127.0.0.1:0 -d 100ms 2>"$ERR"
	for name in "$(jq -r '.rows[0].unit' "$OUT")" "$unit"; do
		selects odd --unit "$name"
		selects odd -c "$TOP/system.slice/$name"
		"$WAKELAT" why --since 1m --history "$TMP/history" --json --workload "$name" >"$OUT"
		check 'any(.type == "coverage" and .workloads == 1)'
	done
	sleeper_in "$ME"'@DOMAIN\x5cuser.service' slash
	selects slash --unit "$ME"'@DOMAIN\x5cuser'
	selects slash --unit "$ME"'@DOMAIN\x5cx5cuser'
}

@test "a container that only the v1 hierarchy shows is not its runtime's unit" {
	[[ $(cgroup_mount cpu) && $(cgroup_mount v2) ]] || skip "needs both hierarchies"
	new_id
	sleeper_in system.slice/containerd.service early
	mkdir -p "$(cgroup_mount cpu)$TOP/docker/$CONTAINER_ID"
	echo "$LOADER" >"$(cgroup_mount cpu)$TOP/docker/$CONTAINER_ID/cgroup.procs"
	sleeper_in system.slice/containerd.service runtime
	sleeper_in lxc.payload.web/system.slice/a.service guest
	mkdir "$(cgroup_mount cpu)$TOP/lxc.payload.web"
	echo "$LOADER" >"$(cgroup_mount cpu)$TOP/lxc.payload.web/cgroup.procs"
	watch_sleepers
	workloads_are "{early: \"${CONTAINER_ID:0:12}\", runtime: \"containerd.service\", guest: \"lxc:web/a.service\"}"
	selects early --container "${CONTAINER_ID:0:12}"
	"$WAKELAT" why --json "${CONTAINER_ID:0:12}" -d 50ms >"$OUT"
	check '.[0].threads == 2'
}

@test "a pod whose names are so long that the kubelet cuts its log's name keeps them" {
	local pod log
	pod=$(printf 'p%.0s' {1..200})
	new_pod systemd shop "$pod"
	new_id
	log=${pod}_shop_app-$CONTAINER_ID
	ln -s nowhere "$HOST_ROOT/var/log/containers/${log:0:251}.log"
	sleeper_in "$POD_CGROUP/cri-containerd-$CONTAINER_ID.scope" long
	watch_sleepers
	workloads_are "{long: \"shop/$pod/app\"}"
}

@test "the kernel's threads of all CPUs are one workload for each stem, which can be selected" {
	needs_cpus 2
	start_tracer --json --keys workload,comm --workload migration
	# Moving a running thread is their job.
	taskset -c 0 taskset -c 1 taskset -c 0 true
	stop_tracer
	check '.[0].rows | length >= 2 and all(.workload == "migration" and (.comm | test("^migration/")))'
}
