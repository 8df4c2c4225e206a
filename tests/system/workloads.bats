#!/usr/bin/env bats
# Units, pods, containers and processes, as keys and as selectors.
# shellcheck disable=SC2016 # jq's and inner shells' variables
# bats file_tags=any-load

load waits
load workloads
load serve

# Names that no other test has, since the tests look at the whole machine.
ME=w$$

watch_json() {
	"$WAKELAT" --json --host-root "$HOST_ROOT" -d 200ms "$@" >"$OUT" 2>"$ERR"
}

# has_thread NAME: some thread on the machine has this name.
has_thread() {
	grep -qsxF -- "$1" /proc/[0-9]*/task/[0-9]*/comm
}

# sleepers_are JSON: the names of the threads in $OUT that start with $ME, without that.
sleepers_are() {
	check "[.[].rows[].comm | select(startswith(\"$ME\")) | ltrimstr(\"$ME\")] | unique == $1"
}

# selects JSON ARGS...
selects() {
	watch_json "${@:2}"
	sleepers_are "$1"
}

pods_are_named() {
	new_pod "$1" shop web-0
	run_unnamed "$LOAD" "sleeper:name=${ME}pause"
	local sandbox=${CONTAINER_ID:0:12}
	run_in_pod app "$LOAD" "sleeper:name=${ME}app"
	local app=$CONTAINER_ID
	new_pod "$1" test web-0
	run_in_pod app "$LOAD" "sleeper:name=${ME}twin"
	wait_until has_thread "${ME}twin"
	watch_json --keys comm,workload,namespace,pod,container,process --comm "$ME*"
	check '[.[0].rows[] | [.workload, .namespace, .pod, .container, .process]] | sort == ([
		["shop/web-0/'"$sandbox"'", "shop", "web-0", "'"$sandbox"'", "load"],
		["shop/web-0/app", "shop", "web-0", "app", "load"],
		["test/web-0/app", "test", "web-0", "app", "load"]] | sort)'
	selects '["app", "pause"]' --pod shop/web-0
	selects '["app", "twin"]' --container app
	selects '["twin"]' --pod test/web-0 --container app
	selects '["app"]' --container "${app:0:8}"
}

# bats test_tags=long
@test "pods and containers are keys and selectors, under the cgroupfs driver's paths" {
	pods_are_named cgroupfs
}

@test "pods and containers are keys and selectors, under the systemd driver's paths" {
	pods_are_named systemd
}

@test "a container outside a pod goes by its first twelve digits" {
	new_id
	run_container "system.slice/docker-$CONTAINER_ID.scope" "$LOAD" sleeper
	watch_json --keys workload,namespace,pod,container --container "$CONTAINER_ID"
	check "[.[0].rows[] | [.workload, .namespace, .pod, .container]] ==
		[[\"${CONTAINER_ID:0:12}\", \"\", \"\", \"${CONTAINER_ID:0:12}\"]]"
}

@test "a pod that is made anew under its name is followed" {
	new_pod systemd shop db-0
	run_in_pod main "$LOAD" "sleeper:name=${ME}first"
	start_tracer --json --host-root "$HOST_ROOT" --pod db-0 --keys pod,comm --comm "$ME*" -i 50ms
	wait_until grep -q "${ME}first" "$OUT"
	stop_container "$CONTAINER_ID"
	rmdir "$HOST_ROOT"/var/log/pods/*
	new_pod systemd shop db-0
	run_in_pod main "$LOAD" "sleeper:name=${ME}second"
	wait_until grep -q "${ME}second" "$OUT"
	stop_tracer
	check '[.[].rows[].pod] | unique == ["db-0"]'
}

@test "--container waits for a name to appear, and says that nothing matches until then" {
	new_pod cgroupfs shop db-0
	run_unnamed "$LOAD" "sleeper:name=${ME}late"
	start_tracer --json --host-root "$HOST_ROOT" --container main -i 20ms
	wait_until grep -q "so far, nothing matched: no running container is named 'main'" "$ERR"
	name_container main
	wait_until grep -q "${ME}late" "$OUT"
	stop_tracer
	[[ $(grep -c 'nothing matched' "$ERR") == 1 ]]
}

@test "a pod's hostile name stays text" {
	new_pod cgroupfs $'n\e[2J' $'p"\n\xff'
	run_in_pod $'c\\\a' "$LOAD" sleeper
	watch_json --keys workload --pod $'p"\n\xff'
	check '.[0].rows[0].workload == "n\\x1b[2J/p\"\\x0a\\xff/c\\x5c\\x07"'
	"$WAKELAT" --host-root "$HOST_ROOT" --keys workload --pod $'p"\n\xff' -d 100ms >"$OUT" 2>&1
	"$WAKELAT" --host-root "$HOST_ROOT" --pod $'p"\n' -d 1ms >>"$OUT" 2>&1
	grep -qF 'workload: n\x1b[2J/p"\x0a\xff/c\x5c\x07' "$OUT"
	run ! env LC_ALL=C grep -q '[^[:print:]]' "$OUT"
}

@test "--unit and -c follow a real service through a restart, even while wakelat is stopped" {
	local whom
	start_systemd
	add_service "$ME-other" "$LOAD" "sleeper:name=${ME}other"
	for whom in "--unit=$ME-db" "--cgroup=$TOP/app.slice/$ME-db.service"; do
		add_service "$ME-db" "$LOAD" "sleeper:name=${ME}db"
		start_tracer --json --keys comm,pid,unit,workload,cgroup "$whom"
		kill -STOP "$TRACER"
		for _ in 1 2; do
			user_systemctl restart "$ME-db"
			wait_until has_thread "${ME}db"
			user_systemctl show -P MainPID "$ME-db"
		done >"$TMP/pids"
		user_systemctl stop "$ME-db"
		kill -CONT "$TRACER"
		stop_tracer
		check_with "$TMP/pids" '($other | length) == 2 and $other - [.[0].rows[].pid] == []'
		check "[.[0].rows[] | [.unit, .workload, .cgroup]] | unique ==
			[[\"$ME-db.service\", \"$ME-db.service\", \"$TOP/app.slice/$ME-db.service\"]]"
	done
}

@test "the processes of a login session go by their names" {
	make_cgroup v2 session-3.scope
	start_load_in "$CGROUP" sleeper:name=thread
	"$WAKELAT" --json --keys workload,unit,pod -c "$CGROUP" -d 200ms >"$OUT"
	check "[.[0].rows[] | [.workload, .unit, .pod]] == [[\"load\", \"${CGROUP##*/}\", \"\"]]"
}

@test "a cgroup that lives briefly keeps its name, also among thousands" {
	make_cgroup v2
	start_tracer --json --keys cgroup -c "$CGROUP"
	mkdir "$CGROUP/brief"
	sh -c 'echo $$ >"$0/cgroup.procs"; sleep 0.01' "$CGROUP/brief"
	wait_until rmdir "$CGROUP/brief"
	on_teardown find "$CGROUP" -mindepth 1 -type d -delete
	# More than the ring holds.
	kill -STOP "$TRACER"
	mkdir "$CGROUP"/{1..2000}
	kill -CONT "$TRACER"
	sh -c 'echo $$ >"$0/cgroup.procs"; sleep 0.01' "$CGROUP/2000"
	stop_tracer
	check "[.[0].rows[].cgroup] | sort == [\"/${CGROUP##*/}/2000\", \"/${CGROUP##*/}/brief\"]"
}

@test "--process selects all threads of the processes so named, and --comm says what it left out" {
	prepare_host
	cp "$LOAD" "$TMP/${ME}main"
	start_load "sleeper:name=${ME}else"
	LOAD=$TMP/${ME}main start_load "sleeper:name=${ME}io" "sleeper:name=${ME}gc"
	selects '["gc", "io"]' --process "${ME}m*" --comm "${ME}[!m]*"
	run ! grep -q 'leaves out\|nothing' "$ERR"
	watch_json --comm "${ME}main"
	grep -q "leaves out 2 threads of the same process.*--process" "$ERR"
}

@test "--children adds descendants, present and later, and the run lasts as long as they do" {
	prepare_host
	mkfifo "$TMP/go"
	start_load "sleeper:name=${ME}else"
	spawn bash -c '("$0" sleeper:name=$1old & echo $! >>"$2/spawned"; wait) & read -r <"$2/go"
		"$0" sleeper:name=$1new & echo $! >>"$2/spawned"' "$LOAD" "$ME" "$TMP" >/dev/null
	local parent=$SPAWNED
	wait_until has_thread "${ME}old"
	selects '[]' -p "$parent"
	grep -q -- '-p leaves out 1 child process; --children' "$ERR"
	start_tracer --json --children -p "$parent" -i 20ms
	echo >"$TMP/go"
	reap "$parent"
	wait_until grep -q "${ME}new" "$OUT"
	wait_until grep -q "${ME}old" "$OUT"
	grep -vx "$TRACER\|$LOADER" "$TMP/spawned" | xargs kill
	reap "$TRACER"
	sleepers_are '["new", "old"]'
	grep -q 'the processes have ended' "$ERR"
}

@test "every command says that nothing matched, with the nearest name" {
	local command
	start_load "sleeper:name=${ME}nginx"
	for command in watch 'slow 1ms' 'hist sched/sched_switch hist:keys=cpu' 'callers libc:getppid'; do
		# shellcheck disable=SC2086 # several words
		"$WAKELAT" $command --comm "${ME}ngnix" -d 10ms >"$OUT" 2>&1
		tr -s " \n" " " <"$OUT" | grep -qE "(wakelat: n|1\. N)othing matched: no thread is named '${ME}ngnix'; did you mean ${ME}nginx" ||
			fail "$command: $(<"$OUT")"
	done
	make_cgroup v2
	"$WAKELAT" -c "$CGROUP" -d 10ms 2>&1 | grep -q '^wakelat: nothing matched: no thread is in the cgroup'
	"$WAKELAT" --comm "${ME}nginx" -p $$ -d 10ms 2>&1 | grep -q '^wakelat: nothing matched: no thread fits all'
}

@test "selectors that cannot be right are refused" {
	refused 2 '--children adds the descendants of -p' --children
	refused 2 "is not a unit's name" --unit system.slice/a.service
	refused 2 'is not a directory' --host-root "$TMP/none"
	refused 2 'kernel cuts names' --process a-name-of-sixteen
	make_cgroup v2
	mkdir "$CGROUP"/abcd{0,1}"$(printf '%059d' 0)"
	on_teardown find "$CGROUP" -mindepth 1 -type d -delete
	refused 2 "'abcd' starts the ids of abcd.* and abcd" --container abcd
}

@test "a bare word is a unit, pod, container or process, and one that fits several is refused" {
	# means WORD TEXT: why traces the threads that TEXT describes.
	means() {
		"$WAKELAT" why --host-root "$HOST_ROOT" "$1" -d 1ms >"$OUT" 2>"$ERR"
		grep -qF "Tracing requests and CPU waits $2, for" "$ERR" || fail "$1: $(<"$ERR")"
	}
	new_pod systemd shop "$ME-web"
	run_in_pod "$ME-app" "$LOAD" sleeper
	new_pod systemd test "$ME-web"
	run_in_pod "$ME-side" "$LOAD" sleeper
	cp "$LOAD" "$TMP/$ME-pg"
	make_cgroup v2 pg@main.service
	LOAD=$TMP/$ME-pg start_load_in "$CGROUP" sleeper
	means "wakelat-test-$$-pg" "in unit '${CGROUP##*/}'"
	means "shop/$ME-web" "in pod 'shop/$ME-web'"
	means "$ME-app" "in container '$ME-app' in pod 'shop/$ME-web'"
	means "$ME-pg" "of processes named '$ME-pg'"
	means "$ME-pgg" "of processes named '$ME-pgg'"
	tr -s ' \n' ' ' <"$OUT" | grep -q "did you mean $ME-pg"

	run -2 "$WAKELAT" why --host-root "$HOST_ROOT" "$ME-web" -d 1ms
	[[ ${#lines[@]} == 3 && $output == *"  --pod shop/$ME-web"* && $output == *"  --pod test/$ME-web"* ]]
	LOAD=$TMP/$ME-pg start_load sleeper
	run -2 "$WAKELAT" why "$ME-pg" -d 1ms
	[[ $output == *"  --unit ${CGROUP##*/} --process $ME-pg"* ]]
}

@test "serve waits for a cgroup that does not exist yet" {
	make_cgroup v2
	start_server --keys cgroup -c "/${CGROUP##*/}/later//db/"
	mkdir -p "$CGROUP"/later/{db,other}
	on_teardown wait_until rmdir "$CGROUP"/later/{db,other,}
	start_load_in "$CGROUP/later/other" sleeper
	start_load_in "$CGROUP/later/db" sleeper
	wait_until metric_reaches "wait_seconds_count{cgroup=\"/${CGROUP##*/}/later/db\"}" 10
	run ! grep -q later/other "$METRICS"
}
