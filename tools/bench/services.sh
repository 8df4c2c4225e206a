#!/bin/bash
# services.sh [ROW...]: real servers under real clients, plain and under `govern --preload`, on CPUs
# 0 and 1. A row is SERVICE/LOAD, and either may be a glob; ROWS takes them too. Each row is ROUNDS
# pairs of runs of SECONDS_EACH seconds, in alternating order, each on a new server and from its
# first request on. RECORD names a directory for the governor's recordings and reports.
#
# WAYS lists what is compared with the plain run. By default that is the first, and for one client
# on free CPUs the second too.
#   governed  under `govern --preload`
#   fixed     through the shim, with a fixed spin of 40 us: what there is to gain
#   parked    through the shim, with no spin: its own cost
#   idle-poll under `govern --idle-poll`
#   plain     nothing changed: the noise
#
# The loads:
#   one       one client; the server has CPU 0 and the client CPU 1
#   both      likewise, with the client under a governor of its own
#   unpinned  one client, on whichever CPUs the kernel chooses
#   many      16 clients
#   one-cpu   one client, on the same CPU as the server and the governor
#   busy      16 clients, and a busy loop on each CPU
#   quota     16 clients, and half a CPU for the server and the governor together
#   shared    as one-cpu, but both runs of a pair at once, each with half of that CPU. The machine's
#             drift is then the same for both, so a cost of one percent shows. It takes one way.
#
# The paced loads have a table of their own, from paced.bash. The server has CPU 0 and the client CPU 1,
# unless the load ends in -unpinned:
#   2000, 10000  so many requests a second, measured after the first three seconds
#   bursts       2,000 a second, for one second in five
# shellcheck disable=SC2030,SC2031 # each side of a shared pair has a WORK of its own
set -euo pipefail
: "${ROUNDS:=10}" "${SECONDS_EACH:=3}"
# shellcheck source=governed.bash
source "$(dirname "$0")/governed.bash"
# shellcheck source=services.bash
source "$(dirname "$0")/services.bash"
# shellcheck source=paced.bash
source "$(dirname "$0")/paced.bash"

ALL_ROWS=(redis/one redis/both rust/one rust/unpinned {postgres,nginx,memcached}/one
	{redis,rust,postgres,nginx,memcached,python,java,node,go}/{many,one-cpu,busy,quota,shared}
	{redis,nginx,postgres,go,java,node}/{2000,10000,bursts} redis/{2000,10000}-unpinned)
GOVERN=("$BUILD/wakelat" govern --preload --json --pin-dir "$WORK/bpffs" --run-dir "$WORK/run")
SERVER='' BESIDE=''
RUNS=$WORK/runs
MEET=() # runs a command once the other side of a shared pair is ready too
declare -A FIXED_NS=([fixed]=40000 [parked]=0)

# Servers that are not root must reach the shim, the socket and their files.
chmod 755 "$WORK"
mkdir "$RUNS" "$WORK"/{server,client,0,1}
mkfifo "$WORK/meeting"
cp "$BUILD/wakelat" "$BUILD/libwakelat-preload.so" "$WORK"
GOVERN[0]=$WORK/wakelat

# Version 2 counts the CPU time. The quota is there too, unless version 1 has the controller.
USAGE=$(findmnt -n -o TARGET -t cgroup2 | head -n 1)/wakelat-bench-$$
LIMIT=$(findmnt -n -o TARGET -t cgroup -O cpu | head -n 1 || true)
LIMIT=${LIMIT:+$LIMIT/wakelat-bench-$$}
CGROUPS=("$USAGE"{,-0,-1})
[[ -z $LIMIT ]] || CGROUPS+=("$LIMIT"{,-0,-1})
[[ -n $LIMIT ]] || echo +cpu >"${USAGE%/*}/cgroup.subtree_control"
mkdir "${CGROUPS[@]}"

stop_server() {
	[[ -n $SERVER ]] || return 0
	# The fixed governor passes no signal on, and ends with its child.
	if [[ $(ps -o comm= -p "$SERVER") == fixed_governor ]]; then
		pkill -P "$SERVER" || true
	else
		kill "$SERVER" 2>/dev/null || true
	fi
	wait "$SERVER" || true
	SERVER=''
}

# start_beside: governs the running server with idle polling, and returns once the probes are live.
start_beside() {
	: >"$WORK/beside"
	"${GOVERN[@]/--preload/--idle-poll}" --name server -c "$USAGE" -o "$WORK/report" \
		${RECORD:+--record "$RECORD/paced-$PORT.periods"} 2>"$WORK/beside" &
	BESIDE=$!
	until grep -q ^Tracing "$WORK/beside"; do
		kill -0 $BESIDE 2>/dev/null || { cat "$WORK/beside" >&2 && exit 1; }
		sleep 0.01
	done
}

stop_beside() {
	[[ -z $BESIDE ]] || { kill "$BESIDE" && wait "$BESIDE"; }
	BESIDE=''
}
trap '[[ $LIMITS == 0 ]] || set_limits 0; stop_beside; stop_server; rmdir "${CGROUPS[@]}"; clean_up' EXIT

# set_quota MICROSECONDS|max: in each 100 ms.
set_quota() {
	if [[ -n $LIMIT ]]; then
		echo "${1/max/-1}" >"$LIMIT/cpu.cfs_quota_us"
	else
		echo "$1 100000" >"$USAGE/cpu.max"
	fi
}

quantile() {
	sort -g | awk -v q="$1" '{ v[NR] = $1 }
		END { at = 1 + q * (NR - 1); i = int(at); print v[i] + (at - i) * (v[i + (i < NR)] - v[i]) }'
}

# Prints the time, then the CPU time of the server with its governor, and of the neighbours, in us.
clocks() {
	local used pid ns theirs=0
	read -r _ used <"$USAGE/cpu.stat"
	for pid in "${NEIGHBOURS[@]}"; do
		read -r ns _ <"/proc/$pid/schedstat"
		((theirs += ns / 1000)) || true
	done
	echo "${EPOCHREALTIME/[.,]/} $used $theirs"
}

join_cgroups() {
	echo 0 >"$USAGE/cgroup.procs"
	[[ -z $LIMIT ]] || echo 0 >"$LIMIT/cgroup.procs"
}

is_listening() {
	[[ -n $(ss -Hltn "sport = :$PORT") ]]
}

# start_server SERVICE [GOVERNOR...]
start_server() {
	local service=$1 command
	shift
	PORT=$((20000 + RANDOM % 10000))
	while is_listening; do ((PORT++)); done
	"server_$service"
	(
		join_cgroups
		exec taskset -c "$ALL_CPUS" "$@" taskset -c "$SERVER_CPUS" "${command[@]}"
	) >"$WORK/said" 2>"$WORK/log" &
	SERVER=$!
	while [[ $service != rust ]] && ! is_listening; do
		kill -0 $SERVER 2>/dev/null || { cat "$WORK/log" >&2 && exit 1; }
		sleep 0.01
	done
}

# load SERVICE: prints the rate, p99, and the CPUs that the server and the neighbours used.
load() {
	local before
	before=$(clocks)
	if [[ $1 == rust ]]; then
		wait "$SERVER"
		cp "$WORK/said" "$WORK/result"
	else
		"client_$1" >"$WORK/result"
	fi
	awk -v before="$before" -v after="$(clocks)" 'NF == 2 && $1 > 0 {
		split(before, a); split(after, b); found = 1
		print $1, $2, (b[2] - a[2]) / (b[1] - a[1]), (b[3] - a[3]) / (b[1] - a[1])
	}
	END { if (!found) { print "services.sh: the client gave no result" >"/dev/stderr"; exit 1 } }' "$WORK/result"
}

# wrap WAY NAME [OPTION...]: sets `wrapper` to what runs a command in that way.
wrap() {
	case $1 in
	governed) wrapper=("${GOVERN[@]}" --name "${@:2}" --) ;;
	idle-poll) wrapper=("${GOVERN[@]/--preload/--idle-poll}" --name "${@:2}" --) ;;
	fixed | parked)
		wrapper=("$BUILD/tests/fixed_governor" "${RUNS%/*}/$2" "${FIXED_NS[$1]}"
			env "LD_PRELOAD=${RUNS%/*}/libwakelat-preload.so")
		;;
	*) wrapper=() ;;
	esac
}

# run_once WAY SERVICE LOAD ROUND: the way "base" is the plain run that the others are divided by.
run_once() {
	local way=$1 record=${RECORD:+$RECORD/$2-$3-$4} wrapper=()
	[[ $3 != both ]] || wrap "$way" client -o /dev/null
	AS_CLIENT=("${wrapper[@]}" taskset -c "$CLIENT_CPUS")
	wrap "$way" server -o "$WORK/report" ${record:+--record "$record.periods"}
	[[ $2 != rust ]] || wrapper+=("${MEET[@]}")
	start_server "$2" "${wrapper[@]}"
	[[ $2 == rust ]] || "${MEET[@]}" true
	load "$2" >>"$RUNS/$way" 2> >(grep -v '^Tracing' >&2)
	[[ $3 != shared ]] || keep_cpu_until_both_are_done
	stop_server
	if [[ $way == governed || $way == idle-poll ]]; then
		jq -r '.groups[0].summary | "\(.verdict) \(.gain | "\(.ratio) \(.low) \(.high)")"' "$WORK/report"
		[[ -z $record ]] || cp "$WORK/report" "$record.json"
	else
		echo '- null'
	fi >>"$RUNS/$way.verdicts"
}

# Or the slower side would have the whole CPU for its last requests.
keep_cpu_until_both_are_done() {
	: >"$WORK/done"
	until [[ -e $WORK/../0/done && -e $WORK/../1/done ]]; do :; done
}

# run_side 0|1 WAY SERVICE ROUND: its server, client and governor have one cgroup, and files of their own.
run_side() (
	local ends=('<' '>')
	MEET=(sh -c ": ${ends[$1]}\"\$0\"; exec \"\$@\"" "$WORK/meeting")
	local WORK=$WORK/$1 USAGE=$USAGE-$1 LIMIT=${LIMIT:+$LIMIT-$1}
	trap 'stop_server; : >"$WORK/done"' EXIT
	join_cgroups
	taskset -cp 0 $BASHPID >/dev/null
	run_once "$2" "$3" shared "$4"
)

# run_shared WAY SERVICE ROUND
run_shared() {
	local side=$(($3 % 2))
	rm -f "$WORK"/[01]/done
	run_side $side base "$2" "$3" &
	run_side $((!side)) "$@"
	wait $!
}

# print_row ROW WAY. A verdict of yes agrees if the client saw a gain in that pair; an interval, if
# it holds the client's median ratio.
print_row() {
	local plain=$RUNS/base governed=$RUNS/$2 ratios ratio
	ratios=$(paste -d' ' "$governed" "$plain" | awk '{ print $1 / $5 }')
	ratio=$(quantile 0.5 <<<"$ratios")
	printf '%-18s %-8s %5d %8.0f %5.2f %4.2f-%4.2f %7.0f %7.0f %5.2f %5.2f' "$1" "$2" "$ROUNDS" "$(median "$plain" 1)" \
		"$ratio" "$(quantile 0.25 <<<"$ratios")" "$(quantile 0.75 <<<"$ratios")" \
		"$(median "$plain" 2)" "$(median "$governed" 2)" \
		"$(median "$plain" 3)" "$(median "$governed" 3)"
	paste -d' ' <(echo "$ratios") "$governed.verdicts" | awk -v ratio="$ratio" \
		-v plain="$(median "$plain" 4)" -v governed="$(median "$governed" 4)" \
		-v gain="$(awk '$2 != "null" { print $2 }' "$governed.verdicts" | quantile 0.5)" '
		{ if (++count[$2] > count[usual]) usual = $2 }
		$2 ~ /^(spin(-at-times)?|poll)$/ { yes++; true_yes += $1 > 1 }
		$3 != "null" { intervals++; held += $4 <= ratio && ratio <= $5 }
		END {
			printf " %6s %5s %5s %5s  %s\n", (plain > 0 ? sprintf("%.2f", governed / plain) : "-"),
				intervals ? sprintf("%.2f", gain) : "-", (true_yes + 0) "/" (yes + 0),
				(held + 0) "/" (intervals + 0), usual
		}'
}

# measure SERVICE LOAD
measure() {
	local round turn way ways=(base governed)
	ALL_CPUS=0,1 SERVER_CPUS=0,1 CLIENT_CPUS=0,1 CLIENTS=16
	case $2 in
	one | both) CLIENTS=1 SERVER_CPUS=0 CLIENT_CPUS=1 ;;
	unpinned) CLIENTS=1 ;;
	one-cpu | shared) CLIENTS=1 ALL_CPUS=0 SERVER_CPUS=0 CLIENT_CPUS=0 ;;
	busy) start_neighbours ;;
	quota) set_quota 50000 ;;
	esac
	[[ ! $2 =~ ^(one|both|unpinned)$ ]] || ways=(governed base fixed)
	[[ -z ${WAYS-} ]] || read -ra ways <<<"base $WAYS"
	if [[ $1 == redis ]]; then
		AS_CLIENT=(taskset -c "$CLIENT_CPUS")
		start_server redis
		calibrate_redis
		stop_server
	fi
	if [[ $2 == shared ]]; then
		ways=("${ways[@]:0:2}")
		REQUESTS=$((${REQUESTS:-0} / 2))
		WORK=$WORK/0 "prepare_$1"
		WORK=$WORK/1 "prepare_$1"
	fi
	rm -f "$RUNS"/*
	for ((round = 0; round < ROUNDS; round++)); do
		if [[ $2 == shared ]]; then
			run_shared "${ways[1]}" "$1" $round
			continue
		fi
		for turn in "${!ways[@]}"; do
			run_once "${ways[round % 2 ? -1 - turn : turn]}" "$1" "$2" $round
		done
	done
	stop_neighbours
	set_quota max
	for way in "${ways[@]}"; do
		[[ $way == base ]] || print_row "$1/$2" "$way"
	done
}

is_chosen() {
	local pattern
	for pattern in "${@:2}"; do
		# shellcheck disable=SC2053 # a glob
		[[ $1 != $pattern && ${1%/*} != $pattern ]] || return 0
	done
	return 1
}

read -ra patterns <<<"${*:-${ROWS:-*}}"
rows=()
for row in "${ALL_ROWS[@]}"; do
	! is_chosen "$row" "${patterns[@]}" || rows+=("$row")
done
if ((${#rows[@]} == 0)) || [[ ! $ROUNDS$SECONDS_EACH =~ ^[1-9][0-9]+$ ]]; then
	echo "services.sh: give whole numbers as ROUNDS and SECONDS_EACH, and rows among: ${ALL_ROWS[*]}" >&2
	exit 2
fi

if [[ ! " ${WAYS-} " =~ ^(\ +(governed|idle-poll|fixed|parked|plain))*\ +$ ]]; then
	echo "services.sh: WAYS takes governed, idle-poll, fixed, parked and plain" >&2
	exit 2
fi

print_flat_out_heading() {
	printf '%-18s %-8s %5s %8s %5s %9s %15s %11s %6s %5s %5s %5s  %s\n' row way pairs plain/s ratio quartiles \
		'p99/us: plain,gov' 'CPUs' others gain yes held verdict
}

declare -A installed
heading=''
for row in "${rows[@]}"; do
	service=${row%/*} table=flat_out
	[[ ! ${row#*/} =~ ^([0-9]|bursts) ]] || table=paced
	[[ $heading == "$table" ]] || "print_${table}_heading"
	heading=$table
	[[ -v installed[$service] ]] || installed[$service]=$(if "prepare_$service" >&2; then echo yes; fi)
	if [[ -z ${installed[$service]} ]]; then
		echo "$row: skipped, as it or its client is not installed"
	elif [[ $table == flat_out ]]; then
		measure "$service" "${row#*/}"
	elif "$BUILD/wakelat" doctor | grep 'idle CPUs can be asked to poll' >/dev/null; then
		measure_paced "$service" "${row#*/}"
	else
		echo "$row: skipped, as idle CPUs cannot be asked to poll here"
	fi
done
