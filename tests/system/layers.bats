#!/usr/bin/env bats
# A folder includes only the folders before it: see docs/architecture.md.
# bats file_tags=host-only,any-load,self-contained

load helpers

# A command's folders come after all libraries, and include no other command's.
FOLDERS=(base sys symbols probe cli stats explain sched lines trace history client client/preload fastpath
	governor cmd/{watch,why,top,record,serve,report,govern,ping,callers,doctor} cmd/hist{/language,/recipe,/run,} .)

# includes_between_folders DIR: "FILE FOLDER INCLUDED-FOLDER" for each include of a folder's header.
includes_between_folders() {
	(cd "$1" && grep -rHE --include='*.[ch]' '^#include "[a-z/]+/' .) |
		sed -E 's|^((.*)/[^/]*):#include "(.*)/.*|\1 \2 \3|; s| \./| |'
}

# misplaced_includes DIR: those that point down the order, or that name a folder outside it.
misplaced_includes() {
	includes_between_folders "$1" | awk -v order="${FOLDERS[*]}" '
		BEGIN { for (i = split(order, names); i; i--) rank[names[i]] = i }
		function command(folder, parts) { return split(folder, parts, "/") > 1 && parts[1] == "cmd" ? parts[2] : "" }
		!($2 in rank) || !($3 in rank) || rank[$3] > rank[$2] ||
			(command($3) != "" && $2 != "." && command($3) != command($2))'
}

# What the objects need from outside, but for each other and the pure parts of base/.
outside_symbols() {
	local sources objects
	cd "$ROOT" || return
	sources=(user/{stats,explain,fastpath}/*.c user/base/{error,hash_map,nearest,string_pool,text,timestamp,units}.c)
	objects=("${sources[@]/%.c/.o}")
	cd "$BUILD" || return
	comm -23 <(nm -u "${objects[@]}" | awk '$1 == "U" { print $2 }' | sort -u) \
		<(nm -g --defined-only "${objects[@]}" | awk 'NF == 3 { print $3 }' | sort -u)
}

# symbol_circles OBJECT...: the objects that need each other's symbols, directly or through others.
symbol_circles() {
	nm -A -g "$@" | awk '
		{ object = $1; sub(/:.*/, "", object) }
		$2 ~ /^[Uw]$/ { needs[object, $3]; next }
		{ definer[$3] = object }
		END {
			for (pair in needs) {
				split(pair, part, SUBSEP)
				if (part[2] in definer) print part[1], definer[part[2]]
			}
		}' | tee "$TMP/needs" | { tsort >/dev/null || true; } 2>&1
}

@test "no object files need each other's symbols in a circle" {
	local objects
	mapfile -t objects < <(cd "$ROOT" && find user -name '*.c' | sed 's/c$/o/')
	cd "$BUILD"
	run symbol_circles "${objects[@]}"
	[[ -z $output ]] || fail "$output"
	(($(wc -l <"$TMP/needs") > 1000))
}

@test "a circle through calls and a variable is found, and a chain is none" {
	cd "$TMP"
	echo 'int shared; void b(void); void a(void) { b(); }' >a.c
	echo 'void c(void); void b(void) { c(); }' >b.c
	echo 'extern int shared; void c(void) { shared++; }' >c.c
	cc -c a.c b.c c.c
	[[ -z $(symbol_circles a.o b.o) ]]
	[[ $(symbol_circles a.o b.o c.o | grep -o '[abc]\.o' | sort | xargs) == 'a.o b.o c.o' ]]
}

@test "every folder includes only the folders before it" {
	(($(includes_between_folders "$ROOT/user" | wc -l) > 500))
	run misplaced_includes "$ROOT/user"
	[[ -z $output ]] || fail "$output"
}

@test "an include that points down the order, joins two commands, or comes from an unlisted folder, is found" {
	mkdir -p "$TMP"/user/{sys,cli,new,cmd/top}
	echo '#include "cli/options.h"' >"$TMP/user/sys/down.c"
	echo '#include "sys/cgroup.h"' >"$TMP/user/cli/up.c"
	echo '#include "base/text.h"' >"$TMP/user/new/unlisted.c"
	echo '#include "cmd/why/run.h"' >"$TMP/user/cmd/top/across.c"
	[[ $(misplaced_includes "$TMP/user" | sort) == $'./cmd/top/across.c cmd/top cmd/why\n./new/unlisted.c new base\n./sys/down.c sys cli' ]]
}

@test "stats, explain and fastpath include nothing that does I/O" {
	local allowed='"(stats|explain|fastpath)/|"base/(array|error|hash_map|nearest|span|string_pool|text|timestamp|units|vector|workload)\.h"'
	allowed+='|"client/gaps\.h"|"[a-z_]+(_abi)?\.h"'
	allowed+='|<(arpa/inet|ctype|errno|inttypes|limits|math|std(arg|bool|def|int|io|lib)|string|strings)\.h>'
	grep -rh '^#include' "$ROOT"/user/{stats,explain,fastpath} >"$OUT"
	run ! grep -vE "$allowed" "$OUT"
	run ! grep 'skel\.h' "$OUT"
}

@test "stats, explain and fastpath call only memory, string and arithmetic functions" {
	local allowed='(mem|str|stp)[a-z]+|[cm]alloc|realloc(array)?|free|qsort(_r)?|v?snprintf|abort|errno_location|stack_chk_fail'
	allowed+='|ctype_(b|tolower)_loc|exp2?|ldexp|log2?|pow|sqrt|fm(in|ax)|GLOBAL_OFFSET_TABLE_'
	# Tables and text go to a stream that the caller gives, with the times that it gives as local ones.
	allowed+='|fput[cs](_unlocked)?|fprintf|fwrite|overflow|localtime_r|mktime|timegm'
	# Sentences are made in memory.
	allowed+='|open_memstream|fclose|asprintf|inet_ntop'
	# It also asks libc how wide a character is.
	allowed+='|call_once|(new|use)locale|wcwidth'
	outside_symbols >"$OUT"
	grep -q calloc "$OUT"
	run ! grep -vE "^_*(isoc[0-9]+_)?($allowed)(_chk)?$" "$OUT"
}

@test "files are made only by the functions that are safe for root" {
	cd "$ROOT/user"
	# The governor's locks are in a directory that directory_prepare() has checked.
	[[ $(grep -rlE 'O_CREAT|O_TRUNC|O_TMPFILE|\b(fopen|freopen|gzopen)\([^,]*, "[wa]|\b(creat|mko?stemp)\(' . | sort | xargs) == \
		'./cli/outfile.c ./governor/claim.c ./governor/cpu_holds.c ./sys/directory.c' ]]
}
