# What the kernel itself counted during a scene, to show without wakelat that a fault took hold.

declare -A COUNTERS=() BEFORE=()

# read_pressure NAME FILE: the time in which some thread of a group was held up.
read_pressure() {
	local line
	read -r line <"$2"
	COUNTERS[$1]=${line##*total=}
}

# read_cpu_stat NAME KEY DIRECTORY: v1 has throttled_time in nanoseconds for v2's throttled_usec.
read_cpu_stat() {
	local key value
	while read -r key value; do
		[[ $key != "$2_usec" ]] || COUNTERS[$1]=$value
		[[ $key != "$2_time" ]] || COUNTERS[$1]=$((value / 1000))
	done <"$3/cpu.stat"
}

# read_counters GROUP LIMITED_GROUP: all in microseconds. It starts no process.
read_counters() {
	local group=${TOP[v2]}/$1 name idle iowait softirq steal
	COUNTERS=([window]=${EPOCHREALTIME/./})
	while read -r name _ _ _ idle iowait _ softirq steal _ && [[ $name == cpu* ]]; do
		case $name in
		cpu) COUNTERS[steal]=${steal}0000 COUNTERS[idle]=$((idle + iowait))0000 ;;
		cpu0) COUNTERS[cpu0_idle]=$((idle + iowait))0000 ;;
		cpu1) COUNTERS[cpu1_softirq]=${softirq}0000 ;;
		esac
	done </proc/stat
	read_cpu_stat scene_run usage "${TOP[v2]}"
	read_cpu_stat run usage "$group"
	read_cpu_stat throttled throttled "${TOP[cpu]:-${TOP[v2]}}/$2"
	read_pressure wait "$group/cpu.pressure"
	read_pressure io "$group/io.pressure"
	read_pressure memory "$group/memory.pressure"
}

start_counting() {
	local name
	read_counters "$@"
	for name in "${!COUNTERS[@]}"; do
		BEFORE[$name]=${COUNTERS[$name]}
	done
}

# Prints JSON members: how much each counter has grown, in milliseconds.
print_growth() {
	local name
	for name in "${!COUNTERS[@]}"; do
		printf '"%s":%de-3,' "$name" $((10#${COUNTERS[$name]} - 10#${BEFORE[$name]}))
	done
}

# Prints the first and the last microsecond that the answer covers, on the wall clock.
answer_window() {
	# shellcheck disable=SC2016 # jq's variables
	gojq -ers -L "$HERE" 'include "grade"; (.[-1].time | epoch_ms * 1000) as $last |
		"\($last - (.[-1].end_ns - .[0].start_ns) / 1000 | floor) \($last | floor)"' "$RUN.json" 2>/dev/null ||
		echo "$ASKED_US ${EPOCHREALTIME/./}"
}

# count_latencies CONNECTIONS: reads a client's lines of END LATENCY, in microseconds, and counts
# the requests that ended while `why` looked.
# shellcheck disable=SC2034 # the runner reads these variables
count_latencies() {
	local first last count p50 p99 below above
	read -r first last < <(answer_window)
	read -r count p50 p99 below above CLIENT_WORST_MS < <(
		awk -v first="$first" -v last="$last" '$1 >= first + 0 && $1 <= last + 0 { print $2 }' | sort -n |
			awk 'function at(percent, step, rank) {
					rank = int((NR * percent + 99) / 100)
					return NR ? us[(rank + step) in us ? rank + step : rank] "e-3" : "null"
				}
				{ us[NR] = $1 } END { print NR, at(50), at(99), at(99, -1), at(99, 1), at(100) }'
	)
	printf -v CLIENT_COUNTS '"client_%s":%s,' pool "$1" count "$count" p50 "$p50" p99 "$p99" \
		p99_below "$below" p99_above "$above"
}
