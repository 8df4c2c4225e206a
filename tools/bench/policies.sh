#!/bin/bash
# policies.sh [SCENARIO...]: a request and response workload under five policies, on CPUs 0 and 1.
# The runs are interleaved, and each figure is the median of ROUNDS.
set -euo pipefail
# shellcheck source=governed.bash
source "$(dirname "$0")/governed.bash"

read -ra policies <<<"${POLICIES:-park spin haltpoll systrap adaptive exact} ${BASELINE:+baseline}"
(($# > 0)) || set -- free one-cpu busy copies paced pool barrier alternate shim shim-busy

# run_one POLICY WORKLOAD SECONDS START: prints handoff's line.
run_one() {
	local policy=$1 handoff=("$BUILD/bench/handoff" "$2") rest=("$3" "$4" "${NEIGHBOURS[@]}")
	case $policy in
	systrap | adaptive) govern --policy "$policy" ${RECORD:+--record "$RECORD/$scenario-$policy-$round-$BASHPID.periods"} -- "${handoff[@]}" follow "${rest[@]}" ;;
	baseline) GOVERNOR=$BASELINE govern -- "${handoff[@]}" follow "${rest[@]}" ;;
	shim-base) GOVERNOR=$BASELINE govern --preload -- "${handoff[@]}" sem "${rest[@]}" ;;
	exact) govern --exact -- "${handoff[@]}" follow "${rest[@]}" ;;
	shim) govern --preload -- "${handoff[@]}" sem "${rest[@]}" ;;
	*) "${handoff[@]}" "$policy" "${rest[@]}" ;;
	esac
}

# Adds up rates and CPU time, and averages the latencies.
run_copies() {
	local start=$(($(date +%s%N) + 700000000)) copy pids=()
	for copy in 1 2 3 4; do
		run_one "$1" free "$SECONDS_EACH" $start >"$WORK/copy$copy" &
		pids+=($!)
	done
	wait "${pids[@]}"
	awk '{ for (i = 1; i <= 5; i++) s[i] += $i } END { print s[1], s[2] / NR, s[3] / NR, s[4], s[5], 0, 0 }' "$WORK"/copy[1-4]
}

run_scenario() {
	case $1 in
	busy | shim | shim-busy) run_one "$2" free "$SECONDS_EACH" 0 ;;
	copies) run_copies "$2" ;;
	alternate) run_one "$2" alternate 4 0 ;;
	*) run_one "$2" "$1" "$SECONDS_EACH" 0 ;;
	esac
}

# print_rows SCENARIO POLICY...
print_rows() {
	local scenario=$1 policy best='' column figures
	shift
	for policy; do
		[[ $policy =~ ^(park|spin|sem|sem-spin)$ ]] || continue
		if [[ -z $best ]] || (($(median "$WORK/$policy" 1 | cut -d. -f1) > $(median "$WORK/$best" 1 | cut -d. -f1))); then
			best=$policy
		fi
	done
	for policy; do
		figures=$(for column in 1 2 3 4 5 6 7; do median "$WORK/$policy" $column; done | xargs)
		awk -v scenario="$scenario" -v policy="$policy" -v ratio="$(median_ratio "$WORK/$policy" "$WORK/${best:-$1}")" '{
			governed = policy ~ /systrap|adaptive|exact|shim|baseline/
			printf "%-10s %-9s %10d %8.2f %9.2f %9.2f %6.1f %9s %11s %7s\n", scenario, policy,
				$1, ratio, $2 / 1000, $3 / 1000, $4 + $5, governed ? sprintf("%.2f", $5) : "-",
				scenario ~ /busy/ ? sprintf("%.0f", $6) : "-",
				governed && scenario == "alternate" ? sprintf("%.0f", $7) : "-"
		}' <<<"$figures"
	done
}

printf '%-10s %-9s %10s %8s %9s %9s %6s %9s %11s %7s\n' scenario policy trips/s vs-fixed \
	p50/us p99/us CPU% governor% neighbours% lag/ms
for scenario; do
	chosen=("${policies[@]}")
	[[ $scenario != shim* ]] || chosen=(sem sem-spin shim ${BASELINE:+shim-base})
	[[ $scenario != *busy ]] || start_neighbours
	for policy in "${chosen[@]}"; do
		: >"$WORK/$policy"
	done
	for ((round = 0; round < ROUNDS; round++)); do
		for policy in "${chosen[@]}"; do
			run_scenario "$scenario" "$policy" >>"$WORK/$policy"
		done
	done
	stop_neighbours
	print_rows "$scenario" "${chosen[@]}"
done
