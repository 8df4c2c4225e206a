#!/usr/bin/env bats
# Requests and calls are timed on every kind of socket. incidents.bats judges the findings on real servers.
# shellcheck disable=SC2016 # jq's variables

load helpers
load exchanges
load perfetto

TIMES=$TMP/times

setup() {
	needs_root
}

# answer_to COUNT LINE ARGUMENT...: runs wakelat on the last peer while the client asks it.
answer_to() {
	start_tracer "${@:3}" -p "$PEER"
	"${EXCHANGES[@]}" ask "$PEER_AT" "$1" "$2" >"$TIMES"
	stop_tracer
}

# The client's clock also runs while the client itself is woken, so ours is the lower.
times_requests_on() {
	start_peer serve "$1"
	answer_to 9 'sleep 60' why --json
	check ".[0].requests | .count == 9 and .open == 0 and .seen_share == 1 and ([.fine[][2]] | add) == 9 and
		.p50_ns >= 60e6 and .p50_ns <= 1.07 * $(sort -n "$TIMES" | sed -n 5p) and .max_ns <= $(sort -n "$TIMES" | tail -n 1)"
	check '.[0].requests.typical[0] | .part == "timer" and .ns >= 60e6'
	check '.[0].findings | any(.kind == "internal" and .state == "timer" and .request_ns >= 60e6)'
}

# They take the socket tracepoints of Linux 6.3, or a kprobe.
needs_unix_and_udp() {
	[[ -d /sys/bus/event_source/devices/kprobe ]] || grep -qa btf_trace_sk_data_ready /sys/kernel/btf/vmlinux ||
		skip "this kernel has no hook for Unix sockets and UDP"
}

@test "requests over IPv4 are counted, timed and split" {
	times_requests_on tcp
}

@test "so are those over IPv6" {
	grep -qs ' lo$' /proc/net/if_inet6 || skip "loopback has no IPv6"
	times_requests_on tcp6
}

@test "so are those over a Unix socket" {
	needs_unix_and_udp
	times_requests_on "$TMP/socket"
}

@test "a call has its peer, whose hostile name stays text, and its backend's own cause" {
	needs_unix_and_udp
	start_peer serve "$TMP/"$'x\e[2J'
	local backend=$PEER path=$PEER_AT
	start_peer serve tcp
	answer_to 5 "call $path" why --json
	check '.[0].calls | length == 1 and .[0].count == 5 and (.[0].peer | endswith("/x\\x1b[2J")) and .[0].p50_ns >= 60e6'
	check ".[0].findings | any(.kind == \"backend\" and .chain[0].pid == $backend and .chain[0].state == \"timer\")"
	answer_to 5 "call $path" why
	run ! grep -q $'\e' "$OUT"
	grep -q '^  calls ' "$OUT"
	(($(wc -L <"$OUT") <= 80))
}

@test "a call over UDP is timed" {
	needs_unix_and_udp
	start_peer resolve
	local port=$PEER_AT
	start_peer serve tcp
	answer_to 5 "resolve $port" why --json
	check ".[0].calls | length == 1 and .[0].peer == \"127.0.0.1:$port\" and .[0].count == 5 and .[0].p50_ns >= 60e6"
	check '.[0].requests.typical[0].part == "backend"'
}

@test "requests that hung before the attach are open, and idle connections are not" {
	start_peer serve tcp
	local server=$PEER address=$PEER_AT
	start_peer hold "$address" 2 quick
	start_peer hold "$address" 3 hang
	"$WAKELAT" why --json -p "$server" -d 1200ms >"$OUT"
	check '.[0] | .verdict == "unanswered" and .findings[0].count == 3 and .requests.open == 3 and
		.requests.count == 0 and .requests.oldest_open_ns > 1.2e9'
}

@test "heartbeats that clients answer at once are no requests, slow or unanswered" {
	start_peer beat
	start_tracer why --json -i 200ms -p "$PEER"
	spawn "${EXCHANGES[@]}" pong "$PEER_AT" >"$TIMES"
	wait_until awk 'END { exit NR < 3 }' "$TIMES"
	stop_tracer
	check 'all(0 + .requests.count + .requests.open == 0 and all(.findings[]; .kind != "internal" and .kind != "unanswered"))'
	check 'any(.[].unseen[]; contains("late write"))'
}

@test "--no-requests times none, and says so" {
	start_peer serve tcp
	answer_to 3 'sleep 60' why --json --no-requests
	check '.[0] | .requests == null and .calls == [] and (.unseen | any(test("left out"))) and .threads > 0'
	refused 2 'cannot go with --no-requests' slow --requests --no-requests
	refused 2 'cannot go with a history' slow --requests --since 1m
}

@test "slow --requests prints each slow request, whose parts add up, and no quick one" {
	start_peer serve tcp
	start_tracer slow --requests 200ms --json -p "$PEER"
	"${EXCHANGES[@]}" ask "$PEER_AT" 3 quick >"$TIMES"
	"${EXCHANGES[@]}" ask "$PEER_AT" 2 'sleep 250' >"$TIMES"
	wait_until has_lines 2
	stop_tracer
	check "map(select(.type == \"request\")) | length == 2 and all(.pid == $PEER and .part == \"timer\" and
		.latency_ns >= 250e6 and ([.parts[].ns] | add) == .latency_ns)"
	check '.[-1] | .type == "why" and .requests.count == 5'
	answer_to 1 'sleep 250' slow --requests 200ms
	grep -qE '^[0-9:.]{12} python3 +[0-9]+ +[0-9]{6,} timer +[0-9]+%$' "$OUT" || fail "$(<"$OUT")"
}

# bats test_tags=host-only
@test "--stacks shows where the requests' work is" {
	start_peer serve tcp
	answer_to 5 'work 80' why --json --stacks
	check '.[0].findings[] | select(.kind == "work") | .typical_ns > 70e6 and any(.culprit_stack[]; test("_PyEval_EvalFrame"))'
}

# bats test_tags=host-only,long
@test "a slow request is a slice with its parts, and trips the recorder" {
	needs_perfetto
	local slices="select name, count(*), min(dur) >= 250e6, min(extract_arg(arg_set_id, 'debug.part_ns.timer')) >= 250e6
		from slice where name like 'request:%' group by 1"
	start_peer serve tcp
	answer_to 2 'sleep 250' record -o "$TMP/trace"
	query "$TMP/trace" "$IMPORT_ERRORS" "$slices" >"$OUT"
	has_no_import_error
	has_row 'request: timer' 2 1 1
	answer_to 1 'sleep 250' record -o "$TMP/traces" --trigger 200ms
	grep -q 'python3 (.*) answered a request after .*: timer' "$OUT" || fail "$(<"$OUT")"
	query "$TMP"/traces/* "$slices" >"$OUT"
	has_row 'request: timer' 1 1 1
}
