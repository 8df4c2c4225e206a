#!/bin/bash
# What each tracer adds to a request and its reply over loopback TCP, in ROUNDS interleaved rounds of
# SECONDS_EACH: flat out, where why samples, and at a rate at which it does not. Then why's memory
# and CPU time with many connections. PARTS picks among these, and ONLY is a pattern for the tracers.
set -euo pipefail
# shellcheck source=tracer.bash
source "$(dirname "$0")/tracer.bash"
needs bpftrace runqlat jq
build/wakelat hist --list sock/sk_data_ready >/dev/null # mounts tracefs for bpftrace
PACED_RATE=20000 CROWD_RATE=10000
WHY=(build/wakelat why --json -o "$WORK/answer")
# shellcheck disable=SC2016 # bpftrace's variables
THREE_EVENTS='
tracepoint:sock:sk_data_ready { @arrived[args->skaddr] = nsecs; }
tracepoint:sock:sock_recv_length { $at = @arrived[args->sk]; if ($at) { @read = hist(nsecs - $at); } }
tracepoint:sock:sock_send_length { $at = @arrived[args->sk]; if ($at) { @replied = hist(nsecs - $at); } }'

# Prints what why's answer says of the machine's requests, or null.
requests_seen() {
	jq -cn 'first(inputs | .requests | objects | {count, p50_ns, seen_share}) // null' "$WORK/answer"
}

# measure NAME [COMMAND...]: one figure, with the tracer's share of a core meanwhile.
measure() {
	local cpu_ns=0 began took ns made
	(($# == 1)) || [[ $1 =~ ${ONLY-} ]] || return 0
	: >"$WORK/answer"
	(($# == 1)) || start_tracer taskset -c 0 "${@:2}"
	(($# == 1)) || cpu_ns=$(tracer_cpu_ns)
	began=${EPOCHREALTIME/./}
	time_loop
	took=$((${EPOCHREALTIME/./} - began))
	(($# == 1)) || cpu_ns=$(($(tracer_cpu_ns) - cpu_ns))
	(($# == 1)) || stop_tracer
	read -r ns made <<<"$FIGURE"
	echo "{\"name\": \"$1\", \"round\": $round, \"ns\": ${ns/-/null}, \"made\": $made," \
		"\"cpu_ns\": $cpu_ns, \"us\": $took, \"requests\": $(requests_seen)}" >>"$WORK/figures"
}

# Medians over the quiet rounds. A ratio is to no tracer in the same round.
print_figures() {
	printf '\n%s\n%-18s %6s %7s %21s %7s %10s %8s %7s\n' "$1" '' rounds ns 'ratio, with quartiles' '% CPU' \
		seen_share counted 'p50 ns'
	jq -rs '
	def quantile(q): map(numbers) | sort | ((length - 1) * q) as $at |
		if length > 0 then (.[$at | floor] + .[$at | ceil]) / 2 else 0 end;
	def median(f): map(f) | quantile(0.5);
	map(select(.name == "no tracer").ns) as $bare |
	to_entries | group_by(.value.name) | sort_by(.[0].key)[] | map(.value) |
	map(select(.ns and $bare[.round]) | .ns / $bare[.round]) as $ratios |
	[.[0].name, ($ratios | length), median(.ns), ($ratios | quantile(0.5, 0.25, 0.75)),
		median(.cpu_ns / .us / 10)] +
	(map(select(.requests)) | if length == 0 then [] else
		[median(.requests.seen_share), median(.requests.count / .made), median(.requests.p50_ns)] end) |
	@tsv' "$WORK/figures" | awk -F'\t' '{
		printf "%-18s %6d %7.0f %7.3f (%.2f - %.2f) %7.1f", $1, $2, $3, $4, $5, $6, $7
		print (NF > 7 ? sprintf(" %10.2f %8.2f %7.0f", $8, $9, $10) : "") }'
	rm "$WORK/figures"
}

# exchanges RATE TITLE
exchanges() {
	start_loop build/bench/requests time "$LAST_CPU" "${SECONDS_EACH:-2}" "$1"
	for ((round = 0; round < ${ROUNDS:-9}; round++)); do
		measure 'two clock hooks' build/bench/attach build/bench/clock.bpf.o
		measure watch build/wakelat watch
		measure 'why --no-requests' "${WHY[@]}" --no-requests
		measure 'no tracer'
		measure 'serve --history' build/wakelat serve --listen 127.0.0.1:0 --history "$WORK/history"
		measure 'runqlat -P' stdbuf -oL runqlat -P
		measure why "${WHY[@]}"
		measure bpftrace bpftrace -q -B none -e "$THREE_EVENTS $SAY_TRACING"
		[[ ! bpftrace =~ ${ONLY-} ]] || counted @replied
	done
	stop_loop
	print_figures "$2"
}

# crowd CONNECTIONS: looks for five seconds, once every connection has made a request.
crowd() {
	local before cpu_ns resident peak maps seconds=5
	: >"$WORK/crowd"
	build/bench/requests crowd "$LAST_CPU" "$1" $CROWD_RATE >"$WORK/crowd" &
	HELPER=$!
	until grep -q ready "$WORK/crowd"; do kill -0 "$HELPER" && sleep 0.05 || exit; done
	start_tracer taskset -c 0 "${WHY[@]}"
	sleep $(($1 / CROWD_RATE + 2))
	before=$(tracer_cpu_ns)
	sleep $seconds
	cpu_ns=$(($(tracer_cpu_ns) - before))
	resident=$(awk '/^VmRSS/ { print $2 / 1024 }' "/proc/$TRACER/status")
	read -r peak maps _ < <(tracer_memory)
	stop_tracer
	kill "$HELPER"
	wait "$HELPER" || true
	HELPER=
	echo "$1 $cpu_ns $resident $maps $peak $(requests_seen | jq -r '"\(.count // 0) \(.seen_share // 1)"')" |
		awk -v seconds=$seconds '{ printf "%11d %7.1f %8.1f %8.1f %8.1f %8.1f %9d %10.2f\n",
			$1, $2 / seconds / 1e7, $3, $4, $3 + $4, $5, $6, $7 }'
}

for part in ${PARTS:-flat paced crowd}; do
	case $part in
	flat) exchanges 0 'A request and its reply, flat out' ;;
	paced) exchanges $PACED_RATE "A request and its reply, $PACED_RATE times a second" ;;
	crowd)
		printf '\n%s\n%11s %7s %8s %8s %8s %8s %9s %10s\n' "why, with $CROWD_RATE requests a second" \
			connections '% CPU' 'RSS MiB' 'maps MiB' sum 'peak RSS' requests seen_share
		for connections in ${CONNECTIONS:-0 5000 50000}; do crowd "$connections"; done
		;;
	*) echo "requests.sh: PARTS may name flat, paced and crowd" >&2 && exit 2 ;;
	esac
done
