# Shared by the tests of the scheduler commands.
# shellcheck disable=SC2034 # the tests read these variables

load "${BASH_SOURCE[0]%/*}/helpers"

LOAD=$PROGRAMS/load
STATS=$TMP/schedstat

# With autogroups, sessions share the CPU first, and threads' nice values only within one.
set_session_nice() {
	echo "$1" >/proc/self/autogroup
}

setup() {
	needs_root
	# What a test plants should outweigh whatever else runs on the machine.
	renice -n -15 -p $BASHPID >/dev/null
	local nice
	if read -r _ _ nice 2>/dev/null </proc/self/autogroup; then
		echo -15 >/proc/self/autogroup
		on_teardown set_session_nice "$nice"
	fi
}

# start_load ARGS...: starts `load`, and returns once its threads exist. Its pid is in $LOADER.
start_load() {
	LOAD_LOG=$(mktemp "$TMP/load.XXXX")
	spawn "${LOAD_PREFIX[@]}" "$LOAD" "$@" >"$LOAD_LOG"
	LOADER=$SPAWNED
	wait_until grep -q ready "$LOAD_LOG"
}

# start_load_in CGROUP_DIRECTORY ARGS...
start_load_in() {
	# shellcheck disable=SC2016 # for the inner shell
	local LOAD_PREFIX=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$1")
	start_load "${@:2}"
}

# Lets a load that was started with -w run, and waits until its threads are parked again.
run_load() {
	kill -USR1 "$LOADER"
	wait_until grep -q 'done' "$LOAD_LOG"
}

# tid_of NAME: prints the id of the load's thread of that name.
tid_of() {
	grep -lx "$1" /proc/"$LOADER"/task/*/comm | cut -d/ -f5
}

# check_with FILE JQ_FILTER: as `check`, with FILE's lines in $other.
check_with() {
	jq -es --slurpfile other "$1" "$JQ_DEFINITIONS $2" "$OUT" >/dev/null ||
		fail "not true: $2"$'\n'"$(head -n 20 "$1"; jq -c 'del(.rows[]?["fine", "log2", "linear"])' "$OUT" | head -c 4000)"
}

# No thread has more waits, over all reports, than the kernel counted switches. Together they lack at most
# what was declared, which is the smaller part.
# shellcheck disable=SC2016 # jq's variables
agrees_with_schedstat() {
	check_with "$STATS" '[.[].rows[]] as $rows | declared as $unseen |
		[$other[] | . as $kernel | .switches - ([$rows[] | select(.tid == $kernel.tid).count] | add // 0)] |
		length > 0 and min >= 0 and add <= $unseen and add < ($other | map(.switches) | add) / 2' &&
		adds_up
}

# What the format promises of every line.
# shellcheck disable=SC2016
adds_up() {
	check 'length > 0 and all(.[]; .hits == ([.rows[].count] | add // 0) + .dropped and all(.rows[];
		. as $row | all(.log2, .fine, .linear; (map(.[2]) | add) == $row.count) and
		.max_ns >= .fine[-1][0] and .max_ns <= .fine[-1][1] and .max_ns <= .sum_ns and
		.min_ns >= .fine[0][0] and .min_ns <= .fine[0][1] and .mean_ns == (.sum_ns / .count | floor) and
		.sum_ns >= (.fine | map(.[0] * .[2]) | add) and .sum_ns <= (.fine | map(.[1] * .[2]) | add) and
		.p50_ns <= .p90_ns and .p90_ns <= .p99_ns and .p99_ns <= .p999_ns and .p999_ns <= .max_ns))'
	check '. as $all | all(range(1; length); $all[.].start_ns == $all[. - 1].end_ns)'
}

needs_realtime() {
	chrt -f 1 true 2>/dev/null || skip "real-time scheduling is not allowed here"
}
