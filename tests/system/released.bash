# Runs of $WAKELAT that show every released flag, field and metric. tests/data/released holds what
# the released commits gave for them.
# shellcheck disable=SC2016,SC2153,SC2154 # jq's variables, and those of the other helpers

# "COMMAND FLAG", with "=" after a flag that takes a value.
list_flags() {
	local command
	for command in $("$WAKELAT" --help | awk '/^Commands:/ { on = 1; next } on && !NF { exit } on { print $1 }'); do
		"$WAKELAT" "$command" --help | sed -n '/^Options:/,/^Examples:/p' | grep -E '^  (-|    --)' |
			sed -E 's/^ +//; s/  .*//; s/,//' | awk -v command="$command" '{
				flags = $2 ~ /^--/ ? 2 : 1
				for (i = 1; i <= flags; i++) print command, $i (NF > flags ? "=" : "") }'
	done | sort -u
}

# A run has entries in these lists only if an interrupt or its own end fell into a wait.
BY_CHANCE=' \.(open_waits|sources)\[\]'

# list_fields FILE: "TYPE VERSION PATH JSON-TYPE" for each field that is not null. A finding's fields
# are listed under its kind. Version 2 of `why` changed only what `verdict` means, so it must have
# every field of version 1.
list_fields() {
	gojq -r '. as $line | paths(. != null) as $path | [$line.type,
		(if [$line.type, $line.version] == ["why", 2] then 1 else $line.version end),
		($path | if .[0] == "findings" and length > 1 then .[1] = $line.findings[.[1]].kind else . end |
			map(if type == "number" then "[]" else ".\(.)" end) | add),
		(getpath($path) | type)] | map(tostring) | join(" ")' "$1" |
		grep -vE "$BY_CHANCE" | sort -u
}

# list_metrics FILE: each family with its type, and each series' name with the names of its labels.
list_metrics() {
	sed -E '/^# HELP/d; /^#/!{ s/="([^"\\]|\\.)*"//g; s/ [^ ]*$// }' "$1" | sort -u
}

# The released histogram's bounds, which queries name.
list_bounds() {
	grep -oE '\ble="[^"]*"' "$1" | sort -u
}

CROWD=(-- "$PROGRAMS/load" -d 150ms 'busy:name=hog,cpu=0' 'busy:name=hog,cpu=0,nice=1'
	'pingpong:name=talker,cpu=0,peer_cpu=0')

# Each capture_NAME writes NAME.jsonl, in the working directory.

capture_watch() {
	"$WAKELAT" watch --json -o watch.jsonl -i 100ms --keys comm,pid,tid,cpu,cgroup,kind,waker "${CROWD[@]}"
}

# why_for TIME LOAD...: adds a line on that load to why.jsonl. It may run on both CPUs, unless it says otherwise.
why_for() {
	"$WAKELAT" why --json -o why.last -d "$1" -- taskset -c 0,1 "${@:2}" && cat why.last >>why.jsonl
}

# A line for each of these findings: own-threads with pinned, stall, blocked, throttled, neighbours.
capture_why() {
	why_for 400ms "$LOAD" busy:name=hog,cpu=0,copies=2
	"$WAKELAT" why --json -o why.last --comm victim -- "$PROGRAMS/plant" stay 120ms 2
	cat why.last >>why.jsonl
	why_for 600ms "$PROGRAMS/actor" holder:lock=0,sleep=150ms,unlock=0,sleep=20ms waiter:lock=0,unlock=0,sleep=5ms
	make_cpu_cgroup
	set_quota 20000000
	why_for 900ms sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP" "$PROGRAMS/actor" burst:every=230ms,work=40ms
	start_named neighbour busy:cpu=0,name=neighbour
	why_for 400ms "$LOAD" busy:cpu=0,name=victim
	kill "$LOADER"
}

# The first wait of each kind, and the summary.
capture_slow() {
	"$WAKELAT" slow --json -o slow.all --stacks 1ms -- sh -c '"$0" stay 5ms 5 && exec "$@"' "$PROGRAMS/plant" "${CROWD[@]:1}" &&
		jq -cs '(map(select(.type == "wait" and (.comm == "victim" or .kind == "preempted"))) | unique_by(.kind)[]), last' \
			slow.all >slow.jsonl
}

capture_ping() {
	"$WAKELAT" ping --json --explain --idle 1ms 0 1 park 20 >ping.jsonl
}

capture_doctor() {
	{ "$WAKELAT" doctor --json || true; } >doctor.jsonl
}

capture_hist() {
	"$WAKELAT" hist --json -o hist.jsonl syscalls/sys_exit_read \
		'hist:keys=common_pid.execname:vals=ret:bytes=ret:onmax($bytes).save(ret)' \
		-- dd if=/dev/zero of=/dev/null count=9 status=none &&
		"$WAKELAT" hist --json --list sched/sched_waking >>hist.jsonl
}

capture_callers() {
	local subject=(-- dd if=/dev/zero of=/dev/null count=9 status=none)
	"$WAKELAT" callers --json libc:write "${subject[@]}" >callers.jsonl &&
		"$WAKELAT" callers --json --stacks libc:write "${subject[@]}" >>callers.jsonl
}

# Also writes run.periods, decisions.btf and metrics.txt.
capture_govern() {
	start_subject follow
	start_tracer "${GOVERN[@]}" --json --record run.periods -p "$SUBJECT" --dispatcher comm:asker
	local governor=$TRACER
	says spins
	wait_until published governed '.period > 60'
	"$WAKELAT" status --pin-dir "$PINS" --json >govern.jsonl
	bpftool btf dump map pinned "$MAP" all format c >decisions.btf
	OUT=$TMP/server start_server -p "$SUBJECT" --keys comm,pid,tid,cpu,cgroup,kind,waker
	wait_until metrics_mention 'comm="asker"'
	cp "$METRICS" metrics.txt
	stop_tracer
	TRACER=$governor stop_tracer
	kill "$SUBJECT"
	cat "$OUT" >>govern.jsonl
	"$WAKELAT" replay --json run.periods | tail -n 3 >>govern.jsonl
}

# Writes workloads.txt: a scrape of a victim that has stalled behind a hog.
capture_workload_metrics() {
	start_victim
	start_server --process victim
	stall_for 100ms
	wait_until metrics_mention 'wakelat_workload_behind_seconds_total{workload="victim"'
	wait_until eval 'scrape && grep -q "^wakelat_workload_stalls_total{workload=.victim.*contention.} [1-9]" "$METRICS"'
	cp "$METRICS" workloads.txt
	stop_tracer
}
