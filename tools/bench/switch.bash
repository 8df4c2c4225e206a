# Shared by the benchmarks of a context switch, which run build/bench/switch as their loop.

# measure NAME PEER [COMMAND...]: one figure, unless $ONLY leaves that tracer out.
measure() {
	(($# == 2)) || [[ $1 =~ ${ONLY-} ]] || return 0
	(($# == 2)) || OUTPUT=/dev/null start_tracer taskset -c 0 "${@:3}"
	time_loop
	(($# == 2)) || stop_tracer
	echo "$1|$2|$FIGURE" >>"$WORK/figures"
}

# measure_wakelat NAME PEER ARGS...: this build, and $BASELINE if it is set. They take turns to go first.
measure_wakelat() {
	local turn
	# shellcheck disable=SC2154 # the benchmark counts its rounds
	for turn in "$round" $((round + 1)); do
		if ((turn % 2 == 0)); then
			measure "$1" "$2" build/wakelat "${@:3}"
		elif [[ ${BASELINE-} && $1 =~ ${ONLY-} ]]; then
			ONLY='' measure "$1, baseline" "$2" "$BASELINE" "${@:3}"
		fi
	done
}

# print_figures TITLE: each tracer's median over the rounds in which the machine was quiet.
print_figures() {
	awk -F'|' -v title="$1" '
	function median(name) {
		return (sorted[name, int((rounds[name] + 1) / 2)] + sorted[name, int(rounds[name] / 2) + 1]) / 2
	}
	!($1 in peer) { order[count++] = $1; peer[$1] = $2 }
	$3 != "-" {
		for (i = ++rounds[$1]; i > 1 && sorted[$1, i - 1] > $3 + 0; i--)
			sorted[$1, i] = sorted[$1, i - 1]
		sorted[$1, i] = $3 + 0
	}
	END {
		bare = median("no tracer")
		printf "\n%s\n%-38s %6s %7s %7s  %s\n", title, "", "rounds", "ns", "added", "against its peer"
		for (i = 0; i < count; i++) {
			name = order[i]
			printf "%-38s %6d", name, rounds[name]
			if (rounds[name] && bare)
				printf " %7.0f %7.0f", median(name), median(name) - bare
			if (rounds[name] && bare && rounds[peer[name]])
				printf "  %.2f of %s", (median(name) - bare) / (median(peer[name]) - bare), peer[name]
			if (rounds[name] && bare && rounds[name ", baseline"])
				printf ", %.2f of the baseline", (median(name) - bare) / (median(name ", baseline") - bare)
			print ""
		}
	}' "$WORK/figures"
	rm "$WORK/figures"
}
