#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2209 # backquotes, dollars and "time" are meant literally
# bats file_tags=any-load,self-contained

load helpers
load callers

setup_file() {
	cc -O2 -shared -fPIC "$SUBJECTS/plugin.c" -o "$BATS_FILE_TMPDIR/libfirst.so"
	cp "$BATS_FILE_TMPDIR/libfirst.so" "$BATS_FILE_TMPDIR/libsecond.so"
}

setup() {
	needs_root
}

# return_offset FILE FUNCTION CALLEE: where objdump has the instruction after that call.
return_offset() {
	objdump -d --no-show-raw-insn --disassemble="$2" "$1" |
		awk -v callee="<$3>" 'found { sub(":", "", $1); print "0x" $1; exit } $NF == callee { found = 1 }'
}

@test "the top sites, largest last, at the offsets that objdump shows, with the rate and the cost" {
	local start
	start=0x$(nm "$FILESERVER" | awk '$3 == "fill_read_vec" { print $1 }')
	run -0 --separate-stderr "$WAKELAT" callers work -- "$FILESERVER" sites
	[[ ${lines[0]} == '     250  fileserver`listener+0x'* ]]
	[[ ${lines[1]} == "$(printf '    1000  fileserver`fill_read_vec+0x%x' \
		$(($(return_offset "$FILESERVER" fill_read_vec work) - start)))" ]]
	[[ ${lines[2]} =~ ^Calls:\ +1250\ in\ .*\ rate\ of\ [0-9]+/s$ ]]
	[[ ${lines[4]} =~ ^Cost:\ +the\ uprobe\ added\ about\ [1-9][0-9.]*[nu]s\ a\ call ]]

	run -0 --separate-stderr "$WAKELAT" callers --top 1 work -- "$FILESERVER" sites
	[[ ${lines[0]} == *fill_read_vec* && $output == *'1 with 250 calls left out'* ]]
}

@test "every call of the functions that go to the vDSO or through an IFUNC is counted" {
	for function in time gettimeofday clock_gettime memcpy memset malloc; do
		WHAT=$function callers "$function" -- "$FILESERVER" sites
		usual_counts
	done
}

@test "the same in a process that is already running, whether or not it has called them yet" {
	for function in time memcpy malloc; do
		WHAT=$function WARM=1 start_subject "$FILESERVER" sites
		trace_subject "$function"
		usual_counts
	done
	WHAT=time start_subject "$FILESERVER" sites
	trace_subject time
	usual_counts
	run -1 grep missed "$ERR"
}

@test "an IFUNC is followed to what the program chose, not to what we would choose" {
	WHAT=memcpy callers memcpy -- env GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-AVX512F,-AVX512VL,-AVX_Fast_Unaligned_Load \
		"$FILESERVER" sites
	usual_counts
	compile "$TMP/fileserver" -static 2>/dev/null
	WHAT=memset callers memset -- "$TMP/fileserver" sites
	check '[.[0].rows[] | select(.site | test("listener|fill_read_vec")).count] == [250, 1000]'
}

@test "calls through a function pointer" {
	for function in time work; do
		callers "$function" -- "$FILESERVER" pointer
		counted 'fileserver`by_pointer=1000'
	done
}

@test "threads that start later, forks, and programs that a script starts" {
	for function in time malloc; do
		WHAT=$function start_subject "$FILESERVER" threads
		trace_subject "$function"
		usual_counts 4
		WHAT=$function callers "$function" -- sh -c '"$0" forks; "$0" threads' "$FILESERVER"
		usual_counts 7
	done
}

@test "a thread that is born while breakpoints are being set is counted once" {
	WHAT=time start_subject "$FILESERVER" churn
	trace_subject time
	usual_counts 8
}

@test "only the selected process counts" {
	WHAT=malloc start_subject "$FILESERVER" sites
	start_tracer callers --json malloc -p "$SUBJECT"
	WHAT=malloc "$FILESERVER" sites
	open_gate
	reap "$TRACER"
	usual_counts
	WHAT=malloc callers malloc --comm 'file*' -- sh -c '"$0" sites' "$FILESERVER"
	check 'all(.[0].rows[]; .site | test("^(sh|dash|bash)`") | not)'
	usual_counts
}

@test "one thread of a process" {
	for function in time work; do
		WHAT=$function WARM=1 start_subject "$FILESERVER" threads
		start_tracer callers --json "$function" -t "$SUBJECT"
		open_gate
		reap "$SUBJECT"
		stop_tracer
		check '.[0].calls == 0'
		WHAT=$function start_subject "$FILESERVER" sites
		start_tracer callers --json "$function" -t "$SUBJECT"
		open_gate
		reap "$SUBJECT"
		stop_tracer
		usual_counts
	done
}

@test "the program behind a wrapper is found" {
	callers work -- env A=1 nice -n 1 "$FILESERVER" sites
	usual_counts
	callers work -- sh -c "$FILESERVER sites; true"
	usual_counts
}

@test "a running process that calls exec gets its breakpoint again, and the gap is reported" {
	WHAT=gettimeofday start_subject "$FILESERVER" exec "$FILESERVER" sites
	start_tracer callers --json -i 20ms gettimeofday -p "$SUBJECT"
	open_gate
	wait_until is_ready 2
	wait_until has_lines $(($(wc -l <"$OUT") + 2))
	open_gate
	reap "$TRACER"
	usual_counts
	grep -q 'calls in the moment before were missed' "$ERR"
}

@test "a cgroup's processes are found" {
	make_cgroup v2
	WHAT=time start_subject "$FILESERVER" threads
	echo "$SUBJECT" >"$CGROUP/cgroup.procs"
	start_tracer callers --json time -c "$CGROUP"
	open_gate
	reap "$SUBJECT"
	stop_tracer
	usual_counts 4
}

@test "a process whose main thread has exited is still counted" {
	start_subject "$FILESERVER" orphan
	open_gate
	wait_until grep -q "^State:.Z" "/proc/$SUBJECT/status"
	trace_subject work
	usual_counts
}

@test "a main thread that exits in mid-run is noticed, and the counting goes on" {
	start_subject "$FILESERVER" orphan
	start_tracer callers --json -i 20ms work -p "$SUBJECT"
	open_gate
	wait_until grep -q "^State:.Z" "/proc/$SUBJECT/status"
	wait_until has_lines $(($(wc -l <"$OUT") + 2))
	open_gate
	reap "$TRACER"
	usual_counts
	grep -q 'calls in the moment before were missed' "$ERR"
}

@test "intervals add up to the whole" {
	COUNT=50000 callers -i 5ms work -- "$FILESERVER" threads
	usual_counts 200
	check 'length > 2 and all(.[]; .calls == ([.rows[].count] | add // 0) and .dropped == 0)'
}

@test "sites that find no room are counted as dropped; many runs of one program need no more room" {
	callers --size 1 work -- "$FILESERVER" sites
	check '.[0] | .calls == 1250 and .dropped == 250 and .rows[0].count == 1000'
	callers --size 4 "$FILESERVER:work" -- sh -c 'for i in $(seq 40); do "$0" sites; done' "$FILESERVER"
	usual_counts 40
}

@test "hundreds of short programs each get their breakpoint" {
	WHAT=gettimeofday COUNT=4 callers gettimeofday -- sh -c 'for i in $(seq 300); do "$0" sites; done' "$FILESERVER"
	counted 'fileserver`fill_read_vec=1200' 'fileserver`listener=300'
}

@test "a program that cannot be given its breakpoint is reported, runs on, and the others still count" {
	WHAT=gettimeofday callers gettimeofday -- sh -c '"$0" sites && "$1" "$0" sites' "$FILESERVER" "$PROGRAMS/use_breakpoints"
	usual_counts
	grep -q 'calls of 1 process were missed: every hardware breakpoint is in use' "$ERR"
}

@test "a stripped program gives the addresses that addr2line takes, with or without PIE" {
	for flag in -pie -no-pie; do
		compile "$TMP/whole" "$flag"
		strip -o "$TMP/fileserver" "$TMP/whole"
		WHAT=malloc callers malloc -- "$TMP/fileserver" sites
		counted "fileserver\`$(return_offset "$TMP/whole" fill_read_vec malloc@plt)=1000" \
			"fileserver\`$(return_offset "$TMP/whole" listener malloc@plt)=250"
	done
}

# A root with a stripped file server in /opt, and its debug file where the build id says.
make_root() {
	local id
	id=$(readelf -n "$FILESERVER" | awk '/Build ID/ { print $3 }')
	DEBUG_FILE=$TMP/debug/.build-id/${id:0:2}/${id:2}.debug
	mkdir -p "$(dirname "$DEBUG_FILE")" "$TMP/private"
	objcopy --only-keep-debug "$FILESERVER" "$DEBUG_FILE"
	strip -o "$TMP/stripped" "$FILESERVER"
}

start_in_namespace() {
	start_subject unshare --mount sh -ec 'mount -t tmpfs none "$0/private"
		cp "$0/stripped" "$0/private/fileserver"
		mount --bind "$0/debug" /usr/lib/debug
		exec "$0/private/fileserver" sites' "$TMP"
}

@test "a process in another mount namespace is named from its own files and debug files" {
	make_root
	start_in_namespace
	[[ ! -e $TMP/private/fileserver ]]
	trace_subject work
	usual_counts
}

@test "a debug file of another build is not believed" {
	make_root
	compile "$TMP/other" -O1
	objcopy --only-keep-debug "$TMP/other" "$DEBUG_FILE"
	WHAT=malloc start_in_namespace
	trace_subject malloc
	check '[.[0].rows[].site | test("^fileserver`0x")] == [true, true]'
}

@test "a program that was replaced on disk is named from the file that runs" {
	cp "$FILESERVER" "$TMP/fileserver"
	start_subject "$TMP/fileserver" sites
	rm "$TMP/fileserver"
	cp /bin/true "$TMP/fileserver"
	trace_subject work
	usual_counts
}

@test "inside a pid namespace" {
	WHAT=time unshare --pid --fork --mount-proc "$WAKELAT" callers --json time -- "$FILESERVER" forks >"$OUT"
	usual_counts 3
}

@test "libraries that are loaded later, even at the address of one that was unloaded" {
	local plugins=("$BATS_FILE_TMPDIR"/lib{first,second}.so)
	callers time -- "$FILESERVER" plugins "${plugins[@]}"
	counted 'libfirst.so`plugin_step=1000'
	counted 'libsecond.so`plugin_step=2000'
	start_subject "$FILESERVER" plugins "${plugins[@]}"
	trace_subject "${plugins[1]}:plugin_step"
	counted 'libsecond.so`plugin_run=2000'
	check '.[0].calls == 2000'
}

@test "a library's calls are exact while another thread keeps changing the memory map" {
	COUNT=20000 callers "$BATS_FILE_TMPDIR/libfirst.so:plugin_step" -- "$FILESERVER" contended "$BATS_FILE_TMPDIR/libfirst.so"
	counted 'libfirst.so`plugin_run=20000'
}

@test "a function in a library that the program finds by its RUNPATH" {
	mkdir "$TMP/lib"
	cp "$BATS_FILE_TMPDIR/libfirst.so" "$TMP/lib"
	compile "$TMP/fileserver" -L"$TMP/lib" -Wl,--no-as-needed -lfirst -Wl,-rpath,'$ORIGIN/lib'
	callers plugin_step -- "$TMP/fileserver" plugins libfirst.so
	counted 'libfirst.so`plugin_run=1000'
}

@test "C++ names are demangled, and a name stands for its overloads" {
	c++ -O2 "$SUBJECTS/shop.cc" -o "$TMP/shop"
	callers shop::Cart::add -- "$TMP/shop"
	counted 'shop`void shop::fill<int>(shop::Cart&, int)=30' 'shop`void shop::fill<double>(shop::Cart&, int)=7'
	callers 'shop:shop::Cart::add(double)' -- "$TMP/shop"
	check '.[0].calls == 7'
	refused 2 'did you mean shop::Cart::add' callers shop::Cart::ad -- "$TMP/shop"
}

folded() {
	"$WAKELAT" callers --folded "$@" >"$OUT" 2>"$ERR" || fail "exit $?: $(cat "$ERR")"
}

has_line() {
	grep -qE "$1" "$OUT" || fail "no line matches $1:"$'\n'"$(cat "$OUT" "$ERR")"
}

@test "whole stacks without frame pointers, every one of them" {
	for function in work time memcpy; do
		WHAT=$function COUNT=400 folded "$function" -- "$FILESERVER" serve
		has_line "^_start;.*;main;serve;store_data;listener;$function 300$"
		has_line "^_start;.*;main;serve;fetch_data;listener;$function 100$"
		run -1 grep sampled "$ERR"
	done
	COUNT=4 run -0 --separate-stderr "$WAKELAT" callers --stacks --top 1 work -- "$FILESERVER" serve
	[[ ${lines[0]} == '       3  fileserver`work+0x0' ]]
	[[ ${lines[2]} == '          fileserver`store_data+0x'* ]]
}

@test "stacks lead through libc, a signal handler and a thread's start" {
	folded work -- "$FILESERVER" signal
	has_line '^_start;.*;main;interrupted;(raise|gsignal);.*;on_signal;.*qsort.*;compare;listener;work 1$'
	COUNT=40 callers --stacks work -- "$FILESERVER" threads
	check '.[0] | (.sampled | not) and [.rows[].count] == [40, 160] and
		all(.rows[].stack; (.[-1] | startswith("libc.so.6`")) and any(.[]; test("thread_main")))'
}

@test "a stack too deep to copy says that it is cut" {
	folded work -- "$FILESERVER" sparse
	has_line '^_start;.*;main;sparse;listener;work 1$'
	COUNT=40 folded work -- "$FILESERVER" deep
	has_line '^_start;.*;main;(descend;){41}listener;work 1$'
	COUNT=100 folded work -- "$FILESERVER" deep
	has_line '^\[cut\];(descend;){60,}listener;work 1$'
}

# bats test_tags=long
@test "stacks of a hot function are sampled, say so, and add up to the exact count" {
	COUNT=200000 callers --stacks work -- "$FILESERVER" serve
	check '.[0] | .sampled and .stacks_taken < 100000 and .calls == 200000 and
		([.rows[].count] | add) == 200000 and (.rows | length) == 2'
	check '.[0].rows[1] | (.stack[2] | test("store_data")) and .count > 130000 and .count < 170000'
	COUNT=20000 folded work -- "$FILESERVER" serve
	grep -q 'sampled from' "$ERR"
}

@test "hostile names stay text" {
	objcopy --redefine-sym listener=$'a;b\e[2J\n"' "$FILESERVER" "$TMP/"$'\e]0;x\xff'
	COUNT=4 folded work -- "$TMP/"$'\e]0;x\xff' serve
	has_line ';a\\x3bb\\x1b\[2J\\x0a";work 3$'
	run -1 grep -c $'\e' "$OUT" "$ERR"
	callers work -- "$TMP/"$'\e]0;x\xff' sites
	check '.[0].rows[0].site | startswith("\\x1b]0;x\\xff`a;b\\x1b[2J\\x0a\"+0x")'
}

@test "a program whose section table is rubbish still gets its counts" {
	cp "$FILESERVER" "$TMP/fileserver"
	printf '\377\377\377\377\377\377\377\177' | dd of="$TMP/fileserver" bs=1 seek=40 conv=notrunc status=none
	WHAT=malloc callers --stacks libc:malloc -- "$TMP/fileserver" sites
	check '[.[0].rows[] | select(.stack[1] | startswith("fileserver`0x")).count] | add == 1250'
}

@test "nothing is fetched, even where a debuginfod server is configured" {
	strip -o "$TMP/fileserver" "$FILESERVER"
	COUNT=4 WHAT=malloc DEBUGINFOD_URLS=file://$TMP/server strace -o "$TMP/calls" -e trace=%file,%network \
		"$WAKELAT" callers --stacks malloc -- "$TMP/fileserver" sites >"$OUT"
	grep -q '/usr/lib/debug/.build-id' "$TMP/calls"
	run -1 grep -E "libdebuginfod|$TMP/server|connect\(|AF_INET" "$TMP/calls"
}

@test "the command's exit status comes back" {
	run -3 "$WAKELAT" callers time -- sh -c 'exit 3'
}

@test "a wrong call names its cause, and the command does not start" {
	refused 2 'no function .mallco. .*did you mean malloc' callers mallco -- touch "$TMP/ran"
	[[ ! -e $TMP/ran ]]
	refused 2 'did you mean listener' callers listner -- "$FILESERVER"
	refused 2 'libc.so.6 has no function .work.' callers libc:work -- "$FILESERVER"
	refused 2 'no library or program .*did you mean .*libc' callers libcc:malloc -- "$FILESERVER"
	refused 2 'write PATH:FUNC' callers fill_read_vec -- sh -c "true; $FILESERVER"
	refused 2 'whose calls' callers malloc
	refused 2 'not a 64-bit ELF' callers "$ROOT/LICENSE:main" -- true
	refused 2 'did you mean vfs_read' callers kernel:vfs_raed
	refused 2 'name the function' callers -p 1
	refused 2 'names no function' callers libc: -p 1
	refused 2 'two formats' callers --folded --json malloc -p 1
}

has_state() {
	grep -q "^State:.$2" "/proc/$1/status"
}

is_gone() {
	[[ ! -e /proc/$1 ]] || has_state "$1" Z
}

# While wakelat is stopped it serves no exec, so the command's process is sure to be waiting for it.
# bats test_tags=host-only
@test "however wakelat ends, no process of the command stays stopped" {
	local signal command guard
	mkfifo "$TMP/go"
	for signal in QUIT KILL ABRT; do
		rm -f "$TMP/pid" "$TMP/ran"
		: >"$ERR"
		spawn prlimit --core=0 setsid "$WAKELAT" callers vdso:clock_gettime -- setsid -fw \
			sh -c 'echo $$ >"$0/pid"; read -r _ <"$0/go"; exec touch "$0/ran"' "$TMP" >"$OUT" 2>>"$ERR"
		wait_until test -s "$TMP/pid"
		command=$(<"$TMP/pid") guard=$(pgrep -P "$SPAWNED" -x callers-guard)
		kill -STOP "$SPAWNED"
		wait_until has_state "$SPAWNED" T
		echo >"$TMP/go"
		wait_until has_state "$command" T
		kill "-$signal" -- "-$SPAWNED"
		kill -CONT "$SPAWNED" 2>/dev/null || true
		reap "$SPAWNED" || true
		wait_until test -e "$TMP/ran" || { kill -KILL "$command" && false; }
		wait_until is_gone "$guard"
	done
}
