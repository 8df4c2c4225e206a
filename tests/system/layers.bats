#!/usr/bin/env bats
# Data flows one way: see docs/architecture.md.
# bats file_tags=host-only

load helpers

# What the objects need from outside, but for each other and the pure parts of base/.
outside_symbols() {
	local sources objects
	cd "$ROOT" || return
	sources=(user/stats/*.c user/fastpath/*.c user/base/{error,text,units}.c)
	objects=("${sources[@]/%.c/.o}")
	cd "$BUILD" || return
	comm -23 <(nm -u "${objects[@]}" | awk '$1 == "U" { print $2 }' | sort -u) \
		<(nm -g --defined-only "${objects[@]}" | awk 'NF == 3 { print $3 }' | sort -u)
}

@test "stats and fastpath include nothing that does I/O" {
	local allowed='"(stats|fastpath)/|"base/(array|error|text|units)\.h"|"[a-z_]+(_abi)?\.h"'
	allowed+='|<(ctype|errno|inttypes|limits|math|search|std(arg|bool|def|int|io|lib)|string|strings)\.h>'
	grep -rh '^#include' "$ROOT/user/stats" "$ROOT/user/fastpath" >"$OUT"
	run ! grep -vE "$allowed" "$OUT"
	run ! grep 'skel\.h' "$OUT"
}

@test "stats and fastpath call only memory, string and arithmetic functions" {
	local allowed='(mem|str|stp)[a-z]+|[cm]alloc|realloc(array)?|free|qsort(_r)?|v?snprintf|abort|errno_location|stack_chk_fail'
	allowed+='|t(search|find|destroy)|ctype_b_loc|exp2?|log2?|pow|sqrt|fm(in|ax)|GLOBAL_OFFSET_TABLE_'
	# text.c writes to a stream that its caller gives.
	allowed+='|fputs(_unlocked)?|overflow'
	outside_symbols >"$OUT"
	grep -q calloc "$OUT"
	run ! grep -vE "^_*(isoc[0-9]+_)?($allowed)(_chk)?$" "$OUT"
}

@test "only cmd and main include cmd" {
	run ! grep -rl '#include "cmd/' "$ROOT/user" --exclude-dir=cmd --exclude=main.c
}
