#!/usr/bin/env bats
# wakelat report: how it reads and writes files. page.bats looks at the page.
# bats file_tags=host-only,self-contained

load helpers

setup() {
	SAMPLE=$ROOT/tests/data/report/two-intervals.jsonl
	cd "$TMP" || return
}

# page_data ARGS...: what the page would draw, in $OUT.
page_data() {
	"$WAKELAT" report "$@" | grep '^{"type":"page"' >"$OUT"
}

# bats test_tags=any-load
@test "rows past the page's limit share one row, and no wait is lost" {
	"$PROGRAMS/make_run" 2 2100 >run.jsonl
	page_data run.jsonl
	check ".[0].runs[0].rows | length == 2001 and .[-1].key == null and
		(map(.count) | add) == $(jq -s '[.[].rows[].count] | add' run.jsonl)"
}

# bats test_tags=any-load
@test "a file as people save it gives the same page as a clean one" {
	"$WAKELAT" report - <"$SAMPLE" >plain.html
	{ printf '\xef\xbb\xbf{"type":"ping"}\n' && sed 's/$/\r\n/' "$SAMPLE"; } >windows
	gzip <"$SAMPLE" >packed
	{ head -n 1 "$SAMPLE" | gzip && tail -n 1 "$SAMPLE"; } >joined
	sed '1i Tracing CPU waits; Ctrl-C ends it.\nnohup: ignoring input
		1a wakelat: the process has ended' "$SAMPLE" >with-messages
	sed 's/Z"/+00:00"/' "$SAMPLE" >offset
	sed 's/T10:\([^Z]*\)Z"/ 05:\1-0500"/' "$SAMPLE" >zoned
	gojq -c . "$SAMPLE" | sed 's/\([,:]\)\([["]\)/ \1 \2/g' >sorted
	sed 's/"count":4,/"count":4.0,/; s/_ns":\([0-9]\)000000000,/_ns":\1e+9,/g; s/"comm"/"c\\u006fmm"/g' "$SAMPLE" >respelled
	grep -q 'e+9.*"c.u006fmm"' respelled
	for file in windows packed joined with-messages offset zoned sorted respelled; do
		TZ=JST-9 "$WAKELAT" report - <$file | cmp - plain.html
	done
}

# bats test_tags=any-load
@test "runs that are joined in any order share a time axis" {
	"$PROGRAMS/make_run" 30 2 >run.jsonl
	page_data - <run.jsonl
	jq '.runs[0] | del(.rows[].trend, .groups)' "$OUT" >wanted
	{ tail -n 10 run.jsonl && head -n 20 run.jsonl; } | page_data -
	jq '.runs[0] | del(.rows[].trend, .groups)' "$OUT" | cmp - wanted
	cat run.jsonl run.jsonl >twice.jsonl
	refused 2 'line 31: an earlier line covers the same time' report twice.jsonl
}

# bats test_tags=any-load
@test "compressed data that stops short gives its whole lines and a warning" {
	"$PROGRAMS/make_run" 100 2 | gzip | head -c 20000 >cut.gz
	page_data cut.gz 2>"$ERR"
	check ".[0].runs[0] | .intervals == $(zcat cut.gz 2>/dev/null | wc -l) and .intervals > 10 and (.notices | length == 1)"
	grep -q 'cut.gz: the compressed data stops short' "$ERR"
}

# bats test_tags=any-load
@test "a history's directory gives the page of its lines, of a span, and despite a damaged file" {
	mkdir history
	jq -ncf "$ROOT/tests/data/report/incidents.jq" >lines
	head -n 200 lines | gzip >history/20261225T100000.000Z.jsonl.gz
	tail -n +201 lines | gzip >history/20261225T102320.000Z.jsonl.gz
	touch -d '2026-12-25 11:00 UTC' history/*
	page_data lines
	jq '.runs[0].causes' "$OUT" >wanted
	page_data history
	jq '.runs[0].causes' "$OUT" | cmp - wanted

	page_data history --since '2026-12-25 11:49:55 +01:00' --until 2026-12-25T10:50:15Z
	check '.[0].runs[0].causes | .reports == 3 and (.stalls | map(.ns)) == [2e8]'
	refused 2 'nothing from that time' report history --until 2026-01-01
	refused 2 'for a history' report lines --since 1h
	refused 2 'holds no history' report .
	refused 2 'cannot be compared' report "$SAMPLE" history

	echo damaged >history/20261225T100000.000Z.jsonl.gz
	tail -n 1 lines | jq -c 'del(.start_ns)' | gzip >history/20261225T110000.000Z.jsonl.gz
	page_data history 2>"$ERR"
	check '.[0].runs[0] | .causes.stalls_seen == 31 and (.notices | length == 2)'
	grep -q '20261225T100000.000Z.jsonl.gz: it is damaged' "$ERR"
	grep -q '1 of its lines could not be used.*start_ns' "$ERR"
}

# bats test_tags=any-load
@test "of more gaps than a page can keep, the shortest are bridged and counted as unrecorded" {
	jq -L "$ROOT/tests/data/report" -nc 'include "lines"; range(3000) | (11 * . + 2 * (. / 100 | floor)) as $s |
		period("history"; $s; $s + 10)' >lines
	page_data lines
	# shellcheck disable=SC2016 # jq's variables
	check '.[0].runs[0].causes.columns | length <= 2048 and (map(.measured_s) | add) == 30000 and
		([range(1; length) as $i | select(.[$i].start_us - .[$i - 1].end_us == 3e6)] | length) == 29'
}

# bats test_tags=any-load
@test "the released lines of why and slow make a page, in which no waiting time is lost" {
	local name
	for name in why slow; do
		page_data "$ROOT/tests/data/released/1a0d933/$name.jsonl"
		check "[.[0].runs[0].causes.columns[].shares | .[range(4; length; 5)]] | add /
			$(jq -s 'map(.sum_ns) | add' "$ROOT/tests/data/released/1a0d933/$name.jsonl") - 1 | fabs < 0.001"
	done
	check ".[0].runs[0].causes.stalls | length == $(grep -c '"type":"wait"' "$ROOT/tests/data/released/1a0d933/slow.jsonl")"
}

@test "a stall that why has just measured is on the page, with its length and its culprit" {
	needs_root
	needs_cpus 2
	cp /bin/sh victim
	cp /bin/sh culprit
	spawn taskset -c 0 ./victim -c 'while :; do :; done'
	start_tracer why --json -i 100ms -p "$SPAWNED"
	taskset -c 1 timeout 0.25 chrt -f 1 taskset -c 0 ./culprit -c 'while :; do :; done' || true
	wait_until grep -q '"kind":"stall"' "$OUT"
	stop_tracer
	mv "$OUT" why.jsonl
	page_data why.jsonl
	# shellcheck disable=SC2016 # jq's variables
	check '.[0].runs[0].causes | .names as $names | .stalls | map(select(.ns > 1e8)) |
		length == 1 and (.[0] | (.open | not) and .ns > 2e8 and $names[.cause] == "contention")'
	check ".[0].runs[0].causes | .names[.stalls[0].culprits[0].name] == $(jq -s '[.[].findings[] |
		select(.kind == "stall").behind[] | select(.comm == "culprit")][0].workload' why.jsonl)"
}

# bats test_tags=any-load
@test "every line of a history that serve has just written is used" {
	needs_root
	for _ in 1 2; do
		"$WAKELAT" serve --listen 127.0.0.1:0 --history history --stall 1ms -d 300ms
	done
	page_data history
	zcat history/*.jsonl.gz >lines
	check ".[0].runs[0] | .notices == [] and (.causes | .reports == 2 and
		([.waiters[].reports] | add // 0) == $(jq -s 'map(select(.type == "why")) | length' lines))"
}

# bats test_tags=any-load
@test "a very long line takes little more memory than its text" {
	local row
	row=$(jq -c '.rows[0] | .fine = [range(40) | [1000 * . + 1, 1000 * . + 999, 1]] | .count = 40' "$SAMPLE" | head -n 1)
	{
		head -n 1 "$SAMPLE" | sed 's/"rows":.*/"rows":[/' | tr -d '\n'
		yes "$row," | head -n 20000 | tr -d '\n'
		echo "$row]}"
	} >long.jsonl
	(($(stat -c %s long.jsonl) > 13000000))
	prlimit --data=50000000 "$WAKELAT" report long.jsonl | grep '^{"type":"page"' >"$OUT"
	check '.[0].runs[0].total.count == 20001 * 40'
	sed 's/"rows":\[/&{"comm":[/; s/]}$/]}]}/' long.jsonl >nested.jsonl
	run -2 prlimit --data=50000000 "$WAKELAT" report nested.jsonl
	[[ $output == *'line 1: "count" is missing'* ]]
}

# bats test_tags=any-load
@test "bad input is refused with its cause, and no file is harmed" {
	cp "$SAMPLE" run.jsonl
	echo kept >run.html
	zstd -q run.jsonl
	jq -c 'del(.rows[].comm)' run.jsonl >other.jsonl
	jq -sc . run.jsonl >list.json
	refused 2 'one file of JSON lines' report
	refused 2 'cannot open missing' report missing -o run.html
	refused 2 'no whole report' report /dev/null -o run.html
	refused 2 'line 1: it is compressed with zstd.*zstdcat' report run.jsonl.zst -o run.html
	refused 2 'line 1: .*one list.*jq -c' report list.json -o run.html
	refused 2 'run.html: line 1: it is not a JSON object' report run.html
	refused 2 'longer than 256 MB' report /dev/zero -o run.html
	refused 2 'same --keys' report run.jsonl other.jsonl -o run.html
	refused 2 'would overwrite' report run.jsonl -o ./run.jsonl
	refused 1 "cannot write to '/dev/full': No space" report run.jsonl -o /dev/full
	[[ $(<run.html) == kept ]]
	cmp run.jsonl "$SAMPLE"
}
