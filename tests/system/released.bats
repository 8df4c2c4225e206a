#!/usr/bin/env bats
# What was written against the released commits keeps working: see tests/data/released/README.md.
# bats file_tags=host-only
# shellcheck disable=SC2016 # jq's variables

load waits
load stall
load govern
load serve
load released

FIRST=$ROOT/tests/data/released/1a0d933
SECOND=$ROOT/tests/data/released/b697c70
SOURCES=$FIRST/src

# none_is_gone RELEASED-LIST PRESENT-LIST
none_is_gone() {
	local released gone
	released=$(<"$1")
	[[ -n $released ]] || fail "nothing to compare with" || return
	gone=$(grep -vxFf "$2" <<<"$released") || return 0
	fail "released, and now gone:"$'\n'"$gone"
}

# has_released LISTER FILE: LISTER finds in FILE all that it finds in each commit's file of that name.
has_released() {
	none_is_gone <("$1" "$FIRST/$2") <("$1" "$2")
	none_is_gone <("$1" "$SECOND/$2") <("$1" "$2")
}

# build_client LIBRARY...: the released example, with the released header, as $TMP/pool.
build_client() {
	cc -O2 -D_GNU_SOURCE -iquote "$SOURCES/user" -I "$SOURCES/user/client" -o "$TMP/pool" \
		"$SOURCES/examples/pool.c" "$@" -pthread
}

client_spins() {
	start_tracer "${GOVERN[@]}" --json -i 50ms -- "$TMP/pool" 1 1000000000
	wait_until reported '.spins_won > 0'
	stop_tracer
	check 'last.groups[0].clients | .joined == 1 and .refused == 0 and .rejected_reports == 0'
}

# bats test_tags=any-load
@test "a flag, field or label that is gone or changed is noticed" {
	sed 's/"max_ns":\([0-9]*\)/"max_ns":"\1"/' "$FIRST/why.jsonl" >"$TMP/changed"
	run -1 none_is_gone <(list_fields "$FIRST/why.jsonl") <(list_fields "$TMP/changed")
	[[ ${lines[1]} == 'why 1 .max_ns number' ]]
	jq -c 'del(.findings[] | select(.kind == "stall").behind)' "$SECOND/why.jsonl" >"$TMP/changed"
	run -1 none_is_gone <(list_fields "$SECOND/why.jsonl") <(list_fields "$TMP/changed")
	[[ ${lines[1]} == 'why 1 .findings.stall.behind array' ]]
	jq -c '.version = 3' "$SECOND/why.jsonl" >"$TMP/changed"
	run -1 none_is_gone <(list_fields "$SECOND/why.jsonl") <(list_fields "$TMP/changed")
	jq -c '.version = 2' "$SECOND/watch.jsonl" >"$TMP/changed"
	run -1 none_is_gone <(list_fields "$SECOND/watch.jsonl") <(list_fields "$TMP/changed")
	run -1 none_is_gone "$FIRST/flags.txt" <(sed 's/^watch --top=/watch --top/' "$FIRST/flags.txt")
	[[ ${lines[1]} == 'watch --top=' ]]
	run -1 none_is_gone <(list_metrics "$FIRST/metrics.txt") <(sed 's/group=/name=/' "$FIRST/metrics.txt" | list_metrics -)
	[[ $output == *'wakelat_group_live{group}'* ]]
	run -1 none_is_gone /dev/null "$FIRST/flags.txt"
}

# bats test_tags=any-load
@test "every command has its released flags" {
	cd "$TMP"
	list_flags >flags.txt
	has_released cat flags.txt
}

@test "the JSON lines have their released fields, with the same types" {
	local name
	needs_realtime
	cd "$TMP"
	for name in watch why slow ping doctor hist callers; do
		"capture_$name" >/dev/null
		has_released list_fields $name.jsonl
	done
}

@test "the governor's lines, its pinned map and the metrics are as released" {
	cd "$TMP"
	capture_govern
	has_released list_fields govern.jsonl
	has_released list_metrics metrics.txt
	has_released list_bounds metrics.txt
	# The same members in the same order. Later ones may be cut from `reserved`.
	local members='/^struct wakelat_group /,/^}/p; /^struct wakelat_decision /,/owner_pid/p'
	[[ $(sed -n "$members" "$FIRST/decisions.btf" | wc -l) == 11 ]]
	diff <(sed -n "$members" "$FIRST/decisions.btf") <(sed -n "$members" decisions.btf)
}

@test "the workloads' metrics are as released" {
	cd "$TMP"
	capture_workload_metrics
	none_is_gone <(list_metrics "$SECOND/workloads.txt") <(list_metrics workloads.txt)
}

# bats test_tags=any-load
@test "released JSON lines make a report" {
	local commit
	for commit in "$FIRST" "$SECOND"; do
		"$WAKELAT" report "$commit/watch.jsonl" | grep -c talker
		"$WAKELAT" report "$commit/govern.jsonl" | grep -c asker
	done
	"$WAKELAT" report "$SECOND/why.jsonl" | grep '^{"type":"page"' >"$OUT"
	check '.[0].runs[0].causes | .names as $names | [$names[.waiters[].findings[].kind]] | unique ==
		["blocked", "neighbours", "own-threads", "pinned", "stall", "throttled"]'
}

# copy_history TIME: the released history in $HISTORY, with that time on its files, as a checkout
# or an archive may leave it. $SPAN asks for all of it.
copy_history() {
	export TZ=UTC
	HISTORY=$TMP/history
	SPAN=(--since 2026-01-10T09:00:00Z --until 2026-01-10T09:02:00Z)
	cp -rT "$SECOND/history" "$HISTORY"
	touch -d "$1" "$HISTORY"/*
}

text_has() {
	grep -qF -- "$1" "$OUT" || fail "no '$1' in:"$'\n'"$(<"$OUT")"
}

# bats test_tags=any-load
@test "a released history opens whole in why --since and slow --since, whatever its files' times" {
	local time
	for time in now @0 '10 years'; do
		copy_history "$time"
		"$WAKELAT" why --json --history "$HISTORY" "${SPAN[@]}" >"$OUT" 2>"$ERR"
		[[ ! -s $ERR ]]
		diff <(zcat "$HISTORY"/*.gz | jq -c 'select(.type == "why" or .type == "wait")' | sort) \
			<(jq -c 'select(.type != "coverage")' "$OUT" | sort)
		check 'length == 7 and (last | .damaged == [] and .workloads == 3 and .stall_ns == 150e6 and .selective and
			.span_ns == 120e9 and (.recorded_ns - 17142e6 | fabs) < 2e6)'
	done
	"$WAKELAT" why --history "$HISTORY" "${SPAN[@]}" >"$OUT"
	text_has '17.1s of 2m00s was recorded'
	text_has 'starved, 3.1s from 2026-01-10 09:00:33'
	text_has 'pinned, 2.4s from'
	text_has 'stall, 302ms from'
	text_has 'throttled, 935ms from'
	text_has 'blocked, 878ms from'
	"$WAKELAT" slow --history "$HISTORY" "${SPAN[@]}" victim >"$OUT"
	text_has 'victim (198) waited 302ms for CPU 0: contention'
	text_has 'behind hog (322) for 283ms'
	text_has "$HISTORY/20260110T090027.312Z.pftrace"
	text_has 'victim (198) was still waiting after 234ms'
	text_has "$HISTORY/20260110T090037.512Z.pftrace"
}

# bats test_tags=any-load
@test "a released history opens whole in report, whatever its files' times" {
	local time
	for time in now @0 '10 years'; do
		copy_history "$time"
		"$WAKELAT" report "$HISTORY" 2>"$ERR" | grep '^{"type":"page"' >"$OUT"
		[[ ! -s $ERR ]]
		check '.[0].runs[0].causes | .names as $names | (.measured_s - 17.142 | fabs) < 0.002 and
			(.stalls | map([.ns, .open, $names[.culprits[0].name, .trace]]) | sort) == [
				[234385619, true, "hog", "20260110T090037.512Z.pftrace"],
				[302077534, false, "hog", "20260110T090027.312Z.pftrace"]] and
			([.waiters[] | $names[.name] as $name | .findings[] | [$name, $names[.kind], .ns]] | sort) == [
				["batch", "throttled", 935354070], ["locks", "blocked", 877925880], ["victim", "pinned", 2353855755],
				["victim", "stall", 302077534], ["victim", "starved", 3071753140]]'
	done
}

# bats test_tags=any-load
@test "released recordings replay whole, and under systrap to the same decisions" {
	local file
	for file in "$FIRST"/version-{1,2}.periods "$SECOND"/version-3.periods; do
		"$WAKELAT" replay --policy systrap "$file" | cmp - "${file%.periods}.systrap"
		"$WAKELAT" replay --json "$file" >"$OUT"
		check "map(.period) == [range(1; $(wc -l <"$file"))]"
	done
}

@test "a map that a released commit pinned is used as it is" {
	# bpftool pins the maps of an object only if it has a program.
	cat "$SOURCES/bpf/decisions.bpf.c" - <<<'SEC("socket") int keep(void *packet) { return 0; }' |
		clang -target bpf -O2 -g -I "$ROOT/vmlinux" -I "$SOURCES/bpf" -x c -c - -o "$TMP/map.o"
	bpftool prog loadall "$TMP/map.o" "$BPFFS/program" pinmaps "$PINS"
	local id
	id=$(bpftool -j map show pinned "$MAP" | jq .id)
	start_subject follow
	start_tracer "${GOVERN[@]}" -p "$SUBJECT"
	wait_until published governed '.period > 0'
	bpftool map dump id "$id" >"$TMP/entries"
	check ".[0][0] | .key.name == \"governed\" and .value.version == 1 and .value.owner_pid == $TRACER" "$TMP/entries"
}

@test "a client with the released library in it spins under this governor" {
	build_client "$SOURCES"/user/client/*.c
	client_spins
}

@test "a client that was linked against the released library spins with this one" {
	cc -O2 -D_GNU_SOURCE -iquote "$SOURCES/user" -shared -fPIC -Wl,-soname,libwakelat.so.1 \
		-Wl,--version-script="$SOURCES/user/client/libwakelat.map" "$SOURCES"/user/client/*.c -o "$TMP/released.so"
	none_is_gone <(nm -D --defined-only -j "$TMP/released.so") <(nm -D --defined-only -j "$BUILD/libwakelat.so.1")
	build_client "$TMP/released.so" -Wl,-rpath,"$BUILD"
	client_spins
}
