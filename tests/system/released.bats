#!/usr/bin/env bats
# What was written against the released commit keeps working: see tests/data/released/README.md.
# bats file_tags=host-only

load helpers
load govern
load serve
load released

RELEASED=$ROOT/tests/data/released
SOURCES=$RELEASED/src

# none_is_gone RELEASED-LIST PRESENT-LIST
none_is_gone() {
	local released gone
	released=$(<"$1")
	[[ -n $released ]] || fail "nothing to compare with" || return
	gone=$(grep -vxFf "$2" <<<"$released") || return 0
	fail "released, and now gone:"$'\n'"$gone"
}

has_released_fields() {
	cd "$TMP" && "capture_$1" >/dev/null &&
		none_is_gone <(list_fields "$RELEASED/$1.jsonl") <(list_fields "$1.jsonl")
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

@test "a flag, field or label that is gone or changed is noticed" {
	sed 's/"max_ns":\([0-9]*\)/"max_ns":"\1"/' "$RELEASED/why.jsonl" >"$TMP/changed"
	run -1 none_is_gone <(list_fields "$RELEASED/why.jsonl") <(list_fields "$TMP/changed")
	[[ ${lines[1]} == 'why 1 .max_ns number' ]]
	run -1 none_is_gone "$RELEASED/flags.txt" <(sed 's/^watch --top=/watch --top/' "$RELEASED/flags.txt")
	[[ ${lines[1]} == 'watch --top=' ]]
	run -1 none_is_gone <(list_metrics "$RELEASED/metrics.txt") <(sed 's/group=/name=/' "$RELEASED/metrics.txt" | list_metrics -)
	[[ $output == *'wakelat_group_live{group}'* ]]
	run -1 none_is_gone /dev/null "$RELEASED/flags.txt"
}

@test "every command has its released flags" {
	none_is_gone "$RELEASED/flags.txt" <(list_flags)
}

# A field such as a waker's stack shows only if the run had such a wait, so a run may be repeated.
@test "the JSON lines have their released fields, with the same types" {
	local name
	for name in watch why slow ping doctor hist callers; do
		PATIENCE=10 wait_until has_released_fields $name
	done
}

@test "the governor's lines, its pinned map and the metrics are as released" {
	has_released_fields govern || has_released_fields govern
	none_is_gone <(list_metrics "$RELEASED/metrics.txt") <(list_metrics metrics.txt)
	none_is_gone <(list_bounds "$RELEASED/metrics.txt") <(list_bounds metrics.txt)
	# The same members in the same order. Later ones may be cut from `reserved`.
	local members='/^struct wakelat_group /,/^}/p; /^struct wakelat_decision /,/owner_pid/p'
	[[ $(sed -n "$members" "$RELEASED/decisions.btf" | wc -l) == 11 ]]
	diff <(sed -n "$members" "$RELEASED/decisions.btf") <(sed -n "$members" decisions.btf)
}

@test "released JSON lines make a report" {
	local name
	for name in watch govern; do
		"$WAKELAT" report "$RELEASED/$name.jsonl" -o "$TMP/$name.html"
	done
	grep -q talker "$TMP/watch.html"
	grep -q asker "$TMP/govern.html"
}

@test "released recordings replay whole, and under systrap to the same decisions" {
	local file
	for file in "$RELEASED"/version-{1,2}.periods; do
		"$WAKELAT" replay --policy systrap "$file" | cmp - "${file%.periods}.systrap"
		"$WAKELAT" replay --json "$file" >"$OUT"
		check "map(.period) == [range(1; $(wc -l <"$file"))]"
	done
}

@test "a map that the released commit pinned is used as it is" {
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
