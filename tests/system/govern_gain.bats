# The slow loop: what counts as progress, the gain against a planted one, and quotas.
# bats file_tags=host-only

load helpers
load govern

# replayed JQ_FILTER: the last period that is recorded so far passes the filter.
# A look takes a CPU from the program, so there is one for each flush.
replayed() {
	[[ $TMP/run -nt $TMP/looked ]] || return
	touch -r "$TMP/run" "$TMP/looked"
	"$WAKELAT" replay --json "$TMP/run" 2>/dev/null | tail -n 1 | jq -es "any($1)" >/dev/null
}

# govern_until JQ_FILTER ARGS...: governs until a period passes the filter. The report is in $REPORT.
govern_until() {
	REPORT=$TMP/report
	start_tracer "${GOVERN[@]}" --json -o "$REPORT" --record "$TMP/run" "${@:2}"
	wait_until replayed "$1"
	stop_tracer
}

summary_has() {
	check "last.groups[0].summary | $1" "$REPORT"
}

# The planted gain is 2, but for the moments in which the fast loop parks.
GAIN_OF_TWO='.verdict == "spin" and (.gain | .of == "progress" and .low > 1 and .low < 2 and .high > 1.8 and
	.ratio > 2 / 1.25 and .ratio < 2 * 1.25)'
PROVEN='.gain.low > 1.3'

@test "sends, and writes to a file or to another's pipe, are progress, and the planted gain is found" {
	local output
	for output in udp file pipe; do
		mkfifo "$OUT"
		spawn cat "$OUT" >/dev/null
		govern_until "$PROVEN" -- "$PROGRAMS/planted_gain" $output 2
		summary_has "$GAIN_OF_TWO"' and .comparison.measure == "writes" and .comparison.spin_cpus > 0'
		[[ $("$WAKELAT" replay --json "$TMP/run" | tail -n 1 | jq -c .gain) == "$(jq -c '.groups[0].summary.gain' "$REPORT")" ]]
		rm "$OUT" "$TMP/run"
	done
}

@test "what a program gives to wakelat_progress() counts instead of its sends, and needs no probe" {
	govern_until "$PROVEN" -- "$PROGRAMS/planted_gain" reported 2
	summary_has "$GAIN_OF_TWO"' and .comparison.measure == "wakelat_progress"'
	run ! grep ' sends=' "$TMP/run"
}

@test "writes that stay inside the group are no progress, so handoffs stand in" {
	govern_until '.gain' -- "$PROGRAMS/planted_gain" inside 0.5
	summary_has '.gain.of == "handoffs" and .gain.ratio > 1'
}

@test "spins that win and halve the work are stopped, and the verdict is not yes" {
	govern_until '.pairs >= 2 and .phase == "hold"' -- "$PROGRAMS/planted_gain" udp 0.5
	summary_has '.verdict == "unproven" and .won_share > 0.5'
	"$WAKELAT" replay --json "$TMP/run" >"$OUT"
	check 'map(select(.phase == "hold")) | length > 0 and
		all(.state == "off" and .dispatcher_spin_ns + .worker_spin_ns == 0) and any(.reason == "no-gain")'
	# Writes are counted only for a comparison.
	(($(grep -c ' counted=1' "$TMP/run") < $(wc -l <"$TMP/run") / 2))
}

throttles() {
	awk '$1 == "nr_throttled" { print $2 }' "$CGROUP/cpu.stat"
}

@test "under a quota of 1.7 CPUs it spins, gains, and is never throttled" {
	make_cpu_cgroup
	set_quota 170000000
	# shellcheck disable=SC2016 # for the inner shell
	govern_until '.gain.low > 1 and .period > 120' -- \
		sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP" "$PROGRAMS/planted_gain" inside 1
	summary_has '.verdict == "spin"'
	check 'last.groups[0].quota_cpus == 1.7' "$REPORT"
	(($(throttles) == 0))
}

@test "a quota that parking already uses up is named, and no spin is blamed" {
	make_cpu_cgroup
	set_quota 10000000
	start_subject follow
	echo "$SUBJECT" >"$CGROUP/cgroup.procs"
	start_tracer "${GOVERN[@]}" --record "$TMP/run" -p "$SUBJECT"
	wait_until grep -q 'w.parked=.*[0-9][0-9]' "$TMP/run"
	wait_until published governed '.period > 20'
	stop_tracer
	grep -q '^Group governed: adaptive, a quota of 0.1 CPUs' "$OUT"
	grep -q ' 0 transitions' "$OUT"
	grep -q 'Verdict:  unproven: its CPU quota leaves no room' "$OUT" || fail "$(<"$OUT")"
}

@test "with no client the report says that nobody follows, and the probes are mostly off" {
	start_subject pair
	start_tracer "${GOVERN[@]}" --record "$TMP/run" -p "$SUBJECT"
	wait_until awk '/untraced=1/ { n++ } END { exit n < 6 }' "$TMP/run"
	stop_tracer
	grep -q '^    State: nobody follows' "$OUT"
	grep -q '^    Verdict:  unknown' "$OUT"
	run ! grep -E 'Spinning:|Gain:|trial' "$OUT"
	awk 'NR > 1 { off = /untraced=1/; sub(/.* ns=/, ""); ns[off] += $1 } END { exit ns[1] < 3 * ns[0] }' "$TMP/run"
}
