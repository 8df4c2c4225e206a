#!/usr/bin/env bats
# why --since and slow --since, on a history whose lines are known.
# bats file_tags=host-only,any-load,self-contained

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

@test "it says for how long requests were sampled, and an incident among many is not given as one request's" {
	gzip >>"$HISTORY/20260105T100101.000Z.jsonl.gz" <<-EOF
		{"type":"why","version":2,"start_ns":0,"end_ns":10000000000,"time":"2026-01-05T10:01:20.000Z","workload":"cache","findings":[{"kind":"long-run","ns":900000000,"request_ns":311000},{"kind":"backend","ns":700000000,"request_ns":70000000}]}
		{"type":"history","version":1,"start_ns":0,"end_ns":10000000000,"time":"2026-01-05T10:01:20.000Z","stall_ns":50000000,"left_out":0,"unsampled_ns":8000000000}
	EOF
	"$WAKELAT" why "${SPAN[@]}" >"$OUT"
	says 'not recorded  quick requests for 20% of that time'
	says '1. backend, 70.0ms of a request from'
	says '2. long-run, 900ms from'
	"$WAKELAT" why "${SPAN[@]}" --json >"$OUT"
	check '.[-1].seen_share == 0.8'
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

# add_names WORKLOAD PROCESS UNIT CONTAINER [CGROUP]: it ran. 0.1.0 stored no cgroup.
add_names() {
	jq -nc '{type: "workloads", version: 1, time: "2026-01-05T10:01:10Z", workloads: [$ARGS.positional |
		{workload: .[0], process: .[1], unit: .[2], container: .[3]} + if .[4] then {cgroup: .[4]} else {} end]}' \
		--args "$@" | gzip >>"$HISTORY/20260105T100101.000Z.jsonl.gz"
}

# finds WORKLOADS ARGS...: the answer is about just these.
finds() {
	"$WAKELAT" why "${SPAN[@]}" "${@:2}" >"$OUT" 2>"$ERR"
	[[ $(sed -n '2,$ {/^Nothing matched/d; s/^\([^ :]\+\).*/\1/p}' "$OUT" | sort | xargs) == "$1" ]] || fail "${*:2}: $(<"$OUT")"
}

@test "TARGET and the flags find what they find live, in a history of 0.1.0 as far as its fields go" {
	local id=7c0ffee12345 old=01dc0ffee123 rest
	rest=$(printf '%052d' 0)
	add_names redis@6379.service redis-server redis@6379.service ''
	add_names systemd-journal systemd-journal '' ''
	add_names $old app "docker-$old$rest.scope" $old
	add_names $id app '' $id "/docker/$id$rest"
	add_names job.service job job.service '' /batch.slice/batch-night.slice/job.service
	finds redis@6379.service redis
	finds systemd-journal systemd-journald
	finds job.service batch.slice
	finds job.service --unit batch-night.slice
	finds $id --container 7c0f
	finds $id "$id$rest"
	finds '' "${id}1"
	finds $old --container 01dc
	add_names cafe app '' cafe "/docker/1234abcd1234$rest"
	add_names cafe0ffee123 app '' cafe0ffee123 "/docker/cafe0ffee123$rest"
	finds cafe --container cafe
	finds cafe0ffee123 --container cafe0
	finds $old "$old$rest"
	finds '' --unit postgres
	finds 'shop/api-1/app shop/api-2/app' --process 'jav*'
	finds shop/api-2/app --pod api-2 --container app
	"$WAKELAT" why "${SPAN[@]}" 'odd\x1b[2J"' >"$OUT"
	says 'waited 60.0ms'
}

@test "a unit of exactly that name wins over its client, and the answer says so" {
	add_names mariadb mariadb '' ''
	add_names mariadb.service mariadbd mariadb.service ''
	finds mariadb.service mariadb
	grep -q "'mariadb' is taken to mean the unit mariadb.service" "$ERR"
	finds mariadb --process mariadb
	[[ ! -s $ERR ]]
}

@test "files that were unpacked, copied or given another date are read, and no line counts twice" {
	"$WAKELAT" slow "${SPAN[@]}" >"$TMP/wanted"
	cd "$HISTORY"
	gunzip 20260105T100010.000Z.jsonl.gz
	"$WAKELAT" slow "${SPAN[@]}" | diff "$TMP/wanted" -
	cp 20260105T100101.000Z.jsonl.gz copy.jsonl.gz
	zcat -f ./*.jsonl* >"$TMP/all" && mv "$TMP/all" all.jsonl
	"$WAKELAT" slow "${SPAN[@]}" 2>"$ERR" | diff "$TMP/wanted" -
	[[ ! -s $ERR ]]
	zstd -q --rm all.jsonl
	ln -s copy.jsonl.gz link.jsonl.gz
	"$WAKELAT" slow "${SPAN[@]}" 2>"$ERR" | diff "$TMP/wanted" -
	grep -q 'all.jsonl.zst: it is compressed with zstd' "$ERR"
	grep -q 'link.jsonl.gz: it is a symbolic link' "$ERR"

	rm ./*.jsonl*
	gzip <"$ROOT/tests/data/history/version-1.jsonl" >20260105T093000.000Z.jsonl.gz
	touch -d @0 20260105T093000.000Z.jsonl.gz
	"$WAKELAT" slow "${SPAN[@]}" | diff "$TMP/wanted" -
}

@test "the hour that daylight saving repeats is printed with its zone, and is not guessed" {
	export TZ=CET-1CEST,M3.5.0,M10.5.0/3
	jq -nc '(0, 1) | {type: "wait", version: 1, time: "2025-10-26T0\(.):30:05Z", comm: "db", workload: "db", wait_ns: 2e8},
		{type: "history", version: 1, time: "2025-10-26T0\(.):30:10Z", start_ns: 0, end_ns: 1e10}' >"$HISTORY/autumn.jsonl"
	"$WAKELAT" why --history "$HISTORY" --since '2025-10-26 01:00' --until 04:00 >"$OUT"
	says 'From 2025-10-26 01:00:00 CEST to 04:00:00 CET, 20.0s of 4h00m'
	says 'not recorded  2025-10-26 02:30:10 CEST to 02:30:00 CET (59m50s)'
	says '2025-10-26 02:30:05.000 CEST  db'
	says '2025-10-26 02:30:05.000 CET  db'
	refused 2 '02:25 comes twice .* add .02:00 or .01:00' why --history "$HISTORY" --since '2025-10-26 02:25'
	refused 2 '--until: 02:35 comes twice' report "$HISTORY" --since 2025-10-26 --until 02:35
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

@test "a line that cannot be used is named with its fault, and the others are read" {
	sed -n '3 s/"wait_ns":\([0-9]*\)/"wait_ns":"\1"/; 2,3p' "$ROOT/tests/data/history/version-1.jsonl" >"$HISTORY/edited.jsonl"
	"$WAKELAT" why "${SPAN[@]}" >"$OUT" 2>"$ERR"
	grep -q 'edited.jsonl: line 2 is damaged: "wait_ns" is missing or not a whole number' "$ERR"
	says '30.0s of 2m00s'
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
