#!/usr/bin/env bats
# why --since and slow --since, on a history whose lines are known.
# bats file_tags=host-only,any-load

load helpers

setup() {
	export TZ=UTC
	HISTORY=$TMP/history
	SPAN=(--history "$HISTORY" --since 2026-01-05T10:00:00Z --until '2026-01-05 10:02')
	mkdir "$HISTORY"
	head -n 6 "$ROOT/tests/data/history/version-1.jsonl" | gzip >"$HISTORY/20260105T100010.000Z.jsonl.gz"
	tail -n +7 "$ROOT/tests/data/history/version-1.jsonl" | gzip >"$HISTORY/20260105T100101.000Z.jsonl.gz"
	touch "$HISTORY/20260105T100013.250Z.pftrace"
}

says() {
	grep -qF -- "$1" "$OUT" || fail "no '$1' in:"$'\n'"$(cat "$OUT")"
}

@test "why --since gives what was recorded, then each workload's findings and stalls, worst first" {
	"$WAKELAT" why "${SPAN[@]}" >"$OUT"
	diff - "$OUT" <<-EOF
		From 2026-01-05 10:00:00 to 10:02:00 UTC, 30.0s of 2m00s was recorded (25%). A stall is a wait of 50ms or more.
		  not recorded  2026-01-05 10:00:20 to 10:01:00 (40.0s)
		  not recorded  2026-01-05 10:01:10 to 10:02:00 (50.0s)
		  not recorded  7 stalls one by one, as they came too fast

		shop/api-1/app
		  1. throttled, 4.0s in 2 periods from 2026-01-05 10:00:10 to 10:01:10
		     The worst was from 2026-01-05 10:01:00 to 10:01:10:
		     Its quota held it for 3.0s.
		  2. cpu-bound, 500ms from 2026-01-05 10:01:00 to 10:01:10:
		     It was busy.
		  2026-01-05 10:01:03.000  java (40) of shop/api-1/app waited 3.0s for CPU 1: throttled

		postgresql.service
		  1. stall, 200ms from 2026-01-05 10:00:10 to 10:00:20:
		     One wait took 200ms, behind gzip.
		  2026-01-05 10:00:13.250  postgres (2217) of postgresql.service waited 200ms for CPU 1: contention
		    behind gzip (900) of backup.service for 199ms
		    trace  $HISTORY/20260105T100013.250Z.pftrace

		odd\x1b[2J"
		  2026-01-05 10:01:04.000  odd\x1b[2J" (50) waited 60.0ms for CPU 1: idle
	EOF
}

@test "a workload with a stall comes before one that only cost more" {
	gzip >>"$HISTORY/20260105T100101.000Z.jsonl.gz" <<-EOF
		{"type":"why","version":1,"time":"2026-01-05T10:01:10.000Z","workload":"paused","findings":[{"kind":"blocked","ns":90000000000}]}
	EOF
	"$WAKELAT" why "${SPAN[@]}" >"$OUT"
	[[ $(grep '^[a-z]' "$OUT" | tail -n 1) == paused ]]
}

@test "TARGET is a unit, pod, container or process; a wrong or unclear one is no all-clear" {
	local target
	for target in postgresql postgresql.service postgres --unit=postgresql; do
		"$WAKELAT" why "${SPAN[@]}" --json "$target" >"$OUT"
		check 'map(.workload) == ["postgresql.service", "postgresql.service", null]'
	done
	"$WAKELAT" why "${SPAN[@]}" shop/api-1 >"$OUT"
	says 'Its quota held it for 3.0s.'
	says 'shop/api-1/proxy: no finding and no stall in the time that was recorded'
	"$WAKELAT" why "${SPAN[@]}" ngnix.service >"$OUT"
	says "Nothing matched: no unit, pod, container or process named 'ngnix.service' was seen to run; did you mean nginx.service?"
	run -2 "$WAKELAT" why "${SPAN[@]}" java
	[[ $output == *'fits different workloads'*shop/api-1/app*shop/api-2/app* ]]
	# The names were listed before this span began.
	"$WAKELAT" why --history "$HISTORY" --since 2026-01-05T10:01Z nginx >"$OUT"
	says 'nginx.service: no finding'
	"$WAKELAT" why --history "$HISTORY" --since 10m nginx >"$OUT"
	says 'no period was recorded'
	run ! grep 'no finding' "$OUT"
}

@test "slow --since lists the waits from MIN up, and says when a trace is gone" {
	rm "$HISTORY"/*.pftrace
	"$WAKELAT" slow "${SPAN[@]}" 100ms >"$OUT"
	[[ $(grep -c '^2026' "$OUT") == 3 ]]
	says 'java (40) of shop/api-1/app was still waiting after 1.0s'
	says '.pftrace (not kept)'
	"$WAKELAT" slow "${SPAN[@]}" --json 2s api-1 -o "$OUT"
	check 'map(select(.type == "wait").wait_ns) == [3e9]'
	check '.[-1] | .type == "coverage" and .recorded_ns == 30e9 and .span_ns == 120e9 and .left_out == 7 and
		.gaps[0] == {since: "2026-01-05T10:00:20.000Z", until: "2026-01-05T10:01:00.000Z"}'
}

@test "a damaged file is named, its time counts as not recorded, and the rest is read" {
	truncate -s -9 "$HISTORY/20260105T100101.000Z.jsonl.gz"
	"$WAKELAT" why "${SPAN[@]}" --json postgres >"$OUT" 2>"$ERR"
	[[ $(<"$ERR") == "wakelat: $HISTORY/20260105T100101.000Z.jsonl.gz: it is damaged or cut short; what is whole in it was read" ]]
	check '.[0].tid == 2217 and (.[-1] | .recorded_ns == 20e9 and (.damaged | length) == 1)'
}

@test "--since needs no privilege but to read the directory" {
	needs_root
	setpriv --bounding-set -all --inh-caps -all "$WAKELAT" why "${SPAN[@]}" >"$OUT"
	says 'behind gzip'
}

@test "a wrong span, or a flag that belongs to a live run, is refused with the way out" {
	refused 2 "there is no history in $TMP/none" why --since 1h --history "$TMP/none"
	refused 2 '--until goes with --since' why --until 1h
	refused 2 "--since: 'noon' is not a time" why --since noon
	refused 2 '--since: .*unit' why --since 10
	refused 2 'is not after --since' why --since 1h --until 2h
	refused 2 'is not in the past' slow --since 2200-01-01
	refused 2 'kept by workload' why --since 1h -p 1
	refused 2 'measures nothing' why --since 1h -d 5
	refused 2 "'b' is not expected" why --since 1h a b
}
