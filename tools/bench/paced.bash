# The paced rows of services.sh: a client at a fixed rate, against a server that is left alone, one
# whose CPUs poll by a fixed setting, and one under `govern --idle-poll`.
# shellcheck disable=SC2034,SC2154 # the variables are shared with services.sh

WARM_UP=3 BURSTS=3 LIMITS=0

# paced_client SERVICE RATE SECONDS: prints the end and the latency of each request, in us.
paced_client() {
	local request=(http /)
	if [[ $1 == postgres ]]; then
		until pg_isready -q -h 127.0.0.1 -p "$PORT" -U bench -d postgres; do :; done
		taskset -c "$CLIENT_CPUS" pgbench -h 127.0.0.1 -p "$PORT" -U bench -n -S -c 4 -R "$2" -T "$3" --log \
			--log-prefix "$WORK/latencies" postgres >/dev/null
		# Its latencies count from when a request was due.
		awk '{ printf "%d%06d %d\n", $5, $6, $3 - $7 }' "$WORK"/latencies.*
	else
		[[ $1 != redis ]] || request=(redis 'GET key')
		timeout "$3" taskset -c "$CLIENT_CPUS" "$BUILD/tests/client" -r "$2" -c 4 -o "$WORK/latencies.log" "127.0.0.1:$PORT" \
			"${request[@]}" >/dev/null || (($? == 124))
		cat "$WORK/latencies.log"
	fi
	rm "$WORK"/latencies.*
}

# Prints the time, and how long the two CPUs have polled, in us.
poll_clocks() {
	echo "${EPOCHREALTIME/[.,]/} $(($(</sys/devices/system/cpu/cpu0/cpuidle/state0/time) + \
		$(</sys/devices/system/cpu/cpu1/cpuidle/state0/time)))"
}

# set_limits n/a|0: makes the server's CPUs poll, or lets them sleep again.
set_limits() {
	local cpu
	for cpu in ${SERVER_CPUS//,/ }; do
		echo "$1" >"/sys/devices/system/cpu/cpu$cpu/power/pm_qos_resume_latency_us"
	done
	LIMITS=$1
}

# paced_load SERVICE LOAD: the first WARM_UP seconds of load are left out.
paced_load() {
	local burst
	case $2 in
	bursts)
		for ((burst = 0; burst < WARM_UP + BURSTS; burst++)); do
			paced_client "$1" 2000 1 | awk "$burst >= $WARM_UP"
			sleep 4
		done
		;;
	*)
		paced_client "$1" "${2%-unpinned}" $((WARM_UP + SECONDS_EACH)) |
			awk -v skip="$WARM_UP" 'NR == 1 { from = $1 + skip * 1e6 } $1 >= from'
		;;
	esac
}

# run_paced WAY SERVICE LOAD: adds p50, p99, the CPUs that polled, the count, and the governor's
# share of time with polling on, ratio of the p50 and verdict.
run_paced() {
	local before said='0 null -'
	start_server "$2"
	if [[ $1 == polling ]]; then
		set_limits n/a
	elif [[ $1 == governed ]]; then
		start_beside
	fi
	before=$(poll_clocks)
	paced_load "$2" "$3" | cut -d' ' -f2 >"$WORK/result"
	before=$(echo "$before $(poll_clocks)" | awk '{ print ($4 - $2) / ($3 - $1) }')
	[[ $1 != polling ]] || set_limits 0
	if [[ $1 == governed ]]; then
		stop_beside
		said=$(jq -r '(.end_ns - .start_ns) as $ns | .groups[0] |
			"\(.idle_poll.ns / $ns) \(.summary.latency.p50.ratio) \(.summary.verdict)"' "$WORK/report")
	fi
	stop_server
	echo "$(quantile 0.5 <"$WORK/result") $(quantile 0.99 <"$WORK/result") $before $(wc -l <"$WORK/result") $said" >>"$RUNS/$1"
}

# A yes is confirmed if the client saw a lower p50 than in that round's plain run.
measure_paced() {
	local round turn way ways=(base polling governed)
	ALL_CPUS=0,1 SERVER_CPUS=0 CLIENT_CPUS=1
	[[ $2 != *-unpinned ]] || SERVER_CPUS=0,1 CLIENT_CPUS=0,1
	rm -f "$RUNS"/*
	for ((round = 0; round < ROUNDS; round++)); do
		for turn in "${!ways[@]}"; do
			run_paced "${ways[round % 2 ? -1 - turn : turn]}" "$1" "$2"
		done
	done
	printf '%-18s %5d' "$1/$2" "$ROUNDS"
	for way in "${ways[@]}"; do
		printf ' %6.0f %6.0f' "$(median "$RUNS/$way" 1)" "$(median "$RUNS/$way" 2)"
	done
	printf ' %8.2f %5.2f %5.2f %5.2f' "$(median_ratio "$RUNS/governed" "$RUNS/polling")" \
		"$(median "$RUNS/polling" 3)" "$(median "$RUNS/governed" 3)" "$(median "$RUNS/governed" 5)"
	paste -d' ' "$RUNS/governed" "$RUNS/base" | awk '{ if (++count[$7] > count[usual]) usual = $7 }
		$7 == "poll" { yes++; true_yes += $1 < $8 } END { printf " %5s  %s\n", (true_yes + 0) "/" (yes + 0), usual }'
}

print_paced_heading() {
	printf '%-18s %5s %13s %13s %13s %8s %11s %5s %5s  %s\n' 'p50 and p99, us' pairs plain polling governed \
		p50/poll 'CPUs polled' on yes verdict
}
