#!/usr/bin/env bats
# Requests in serve's metrics and in its history, and what changed.
# shellcheck disable=SC2016 # jq's variables

load helpers
load exchanges
load perfetto
load serve

HISTORY=$TMP/history
SHOP_LABELS='workload="wl-shop.service",namespace="",pod="",container=""'

setup() {
	needs_root
}

# of_shop NAME [LABEL]: its sample in the last scrape.
of_shop() {
	sample "workload_$1{$SHOP_LABELS${2:+,$2}}"
}

@test "the metrics of requests and calls agree with why on the same scene" {
	start_shop
	start_server -c "$SLICE"
	local server=$TRACER
	start_tracer why --json -c "$SLICE"
	ask_shop 5 "call $STOCK_AT"
	stop_tracer
	wait_until metric_is "workload_request_seconds_count{$SHOP_LABELS}" 5
	check ".[0].requests | .count == 5 and ($(of_shop request_seconds_sum) * 1e9) as \$sum |
		\$sum > 5 * 60e6 and \$sum <= 5 * .max_ns * 1.01 and
		($(of_shop request_part_seconds_total 'part="backend"') * 1e9 / 5 / .slowest[0].ns | . > 0.9 and . < 1.1)"
	[[ $(of_shop request_seconds_bucket 'le="0.033554432"') == 0 ]]
	# The gauge is of the last scan, which may have come before the last reply.
	wait_until metric_is "workload_open_requests{$SHOP_LABELS}" 0
	check ".[0].calls[0].count == $(of_shop calls_total "peer=\"$STOCK_AT\"") and
		$(of_shop call_seconds_total "peer=\"$STOCK_AT\"") >= 5 * 0.06"
	[[ $(sample 'seen_share{what="requests"}') == 1 ]]
	[[ ${WAKELAT_VM-} ]] || promtool check metrics <"$METRICS"

	start_peer hold "$SHOP_AT" 3 hang
	wait_until metric_is "workload_open_requests{$SHOP_LABELS}" 3
	kill "$SHOP"
	wait_until metric_is "workload_open_requests{$SHOP_LABELS}" 0
	TRACER=$server stop_tracer
}

has_sampled() {
	scrape && [[ $(sample "seen_share{what=\"${1:-requests}\"}") == 0.[0-8]* ]]
}

# bats test_tags=host-only
@test "at a high rate requests are sampled, also without privileges, and a hang is still seen" {
	start_shop
	start_server -c "$SLICE"
	spawn "${EXCHANGES[@]}" ask "$SHOP_AT" 100000000 quick >/dev/null
	wait_until has_sampled
	wait_until has_sampled softirqs
	local count
	count=$(of_shop request_seconds_count)
	wait_until metric_reaches "workload_request_seconds_count{$SHOP_LABELS}" $((count + 1))
	start_peer hold "$SHOP_AT" 3 hang
	wait_until metric_reaches "workload_open_requests{$SHOP_LABELS}" 3
}

# slow_requests -ge|-eq COUNT: of the shop's that took over 33 ms.
slow_requests() {
	local all quick
	scrape || return
	all=$(of_shop request_seconds_count) quick=$(of_shop request_seconds_bucket 'le="0.033554432"')
	test $((${all:-0} - ${quick:-0})) "$@"
}

# bats test_tags=host-only
@test "a flood of quick requests hides no slow one of a quiet service, and multiplies none" {
	start_shop
	start_peer serve "$TMP/shop.socket"
	taskset -pc 0 "$PEER" >/dev/null
	echo "$PEER" >"$SLICE/wl-shop.service/cgroup.procs"
	start_server -c "$SLICE" --history "$HISTORY"
	spawn "${EXCHANGES[@]}" ask "$STOCK_AT" 100000000 quick >/dev/null
	wait_until has_sampled
	ask_shop 10 'sleep 50'
	wait_until slow_requests -ge 10
	slow_requests -eq 10
	[[ $(of_shop request_part_seconds_total 'part="timer"') == 0.[45]* ]]
	# This client preempts its server and asks again, so the server never idles, and nothing wakes it.
	# Nothing need show that the first reply was asked for.
	taskset -c 0 chrt -f 1 "${EXCHANGES[@]}" ask "$TMP/shop.socket" 10 'sleep 50' >/dev/null
	wait_until slow_requests -ge 19
	slow_requests -le 20
	stop_tracer
	"$WAKELAT" why --since 10m --history "$HISTORY" --json >"$OUT"
	check '.[-1].seen_share < 0.9'
}

# bats test_tags=host-only
@test "--no-requests leaves their metrics out" {
	start_shop
	start_server -c "$SLICE" --no-requests
	ask_shop 3 quick
	wait_until metrics_mention "wakelat_workload_run_seconds_total{$SHOP_LABELS}"
	run ! grep -E '^wakelat_(workload_(request|open|oldest|call)|seen_share)' "$METRICS"
}

# keep_history COUNT LINE: one run of serve, in which the shop is asked that.
keep_history() {
	start_server -c "$SLICE" --history "$HISTORY"
	ask_shop "$@"
	stop_tracer
}

# bats test_tags=host-only
@test "after a slow backend has recovered and serve has restarted, why says what grew" {
	start_shop
	keep_history 500 'sleep 2'
	keep_history 5 "call $STOCK_AT"
	keep_history 500 'sleep 2'
	"$WAKELAT" why --since 10m --history "$HISTORY" wl-shop >"$OUT"
	grep -qE "^     p99 [0-9.]+ms, usually [0-9.]+ms .* What grew: calls to $STOCK_AT, to " "$OUT" || fail "$(<"$OUT")"
	grep -qE '^  1\. backend, [0-9.]+ms of a request' "$OUT"
	"$WAKELAT" why --since 10m --history "$HISTORY" --json >"$OUT"
	check "map(select(.verdict == \"backend\"))[0].usual | .p50_ns > 2e6 and .p99_ns < 30e6 and (.as_usual | not) and
		.grew.part == \"backend\" and .grew.peer == \"$STOCK_AT\" and .grew.ns >= 60e6 and .grew.usual_ns == 0"

	start_tracer why -c "$SLICE" --history "$HISTORY"
	ask_shop 5 "call $STOCK_AT"
	stop_tracer
	tr -s ' \n' ' ' <"$OUT" | grep -q " usual p99 .* What grew: calls to $STOCK_AT" || fail "$(<"$OUT")"
	(($(wc -L <"$OUT") <= 80))
}

# bats test_tags=host-only,long
@test "a service that is always slow is called usual, and a very slow request gets a trace" {
	start_shop
	keep_history 4 'sleep 260'
	zcat "$HISTORY"/*.gz >"$OUT"
	check 'map(select(.type == "request")) | length >= 1 and length < 4 and all(.part == "timer" and .latency_ns >= 260e6)'
	# The same minute, at ten earlier times.
	jq -c 'select(.type == "usual") | range(10) as $i | .end_ns = .start_ns + 60e9 |
		.time = (now - 120 * ($i + 1) | floor | todate)' "$OUT" >"$HISTORY/earlier.jsonl"
	"$WAKELAT" why --since 1m --history "$HISTORY" wl-shop >"$OUT"
	grep -q 'That is usual for it.$' "$OUT" || fail "$(<"$OUT")"
	local trace
	trace=$(grep -A 1 'a request took' "$OUT" | sed -n 's/^    trace  //p')
	[[ -s $trace ]]

	start_tracer why -c "$SLICE" --history "$HISTORY" --json
	ask_shop 4 'sleep 260'
	stop_tracer
	check '.[0] | .usual.as_usual and .usual.grew == null and (.findings[0] | .kind == "internal" and .usual)'
	needs_perfetto
	query "$trace" "select 'slice', name from slice where name like 'request%' and dur >= 260e6" >"$OUT"
	has_row slice 'request: timer'
}
