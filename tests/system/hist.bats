# `wakelat hist`: events, selection, exactness and bad input. hist_cases.bats has the language.
# shellcheck disable=SC2016 # triggers and jq filters have variables of their own
# bats file_tags=any-load

load helpers
load hist_helpers
load callers

setup() {
	needs_root
}

@test "the manual's examples: system calls, read sizes, bytes read and mallocs by process" {
	hist_json raw_syscalls/sys_enter hist:key=common_pid.execname \
		syscalls/sys_enter_read hist:key=common_pid.execname,count \
		syscalls/sys_exit_read 'hist:key=common_pid.execname:values=ret:sort=ret if ret >= 0' \
		uprobe:libc:malloc hist:key=common_pid.execname \
		--comm 'hw_*' -- "$WORKLOAD" io
	check '(.[0].rows | map([.labels.common_pid, .hitcount])) ==
			[["hw_alpha", 39], ["hw_beta", 61], ["hw_gamma_15char", 109]] and
		(.[1].rows[-1] | [.labels.common_pid, .keys.count, .hitcount]) == ["hw_gamma_15char", 8, 19] and
		(.[2].rows | map(.vals.ret)) == [5264, 58326, 1037418] and .[3].hits == 0'
	hist_json uprobe:libc:malloc hist:key=common_pid.execname -- bash -c :
	check '.[0].rows | length == 1 and .[0].labels.common_pid == "bash" and .[0].hitcount > 100'
}

@test "the manual's example: kernel stacks that issue disk I/O" {
	local disk
	truncate -s 1M "$TMP/disk"
	disk=$(losetup --find --show "$TMP/disk") || skip "no loop device"
	on_teardown losetup --detach "$disk"
	echo mq-deadline >"/sys/block/${disk##*/}/queue/scheduler" || skip "no I/O scheduler"
	on_teardown sh -c "echo none >/sys/block/${disk##*/}/queue/scheduler"
	hist_json block/block_rq_insert hist:key=stacktrace -- \
		dd if="$disk" of=/dev/null bs=4k count=8 iflag=direct status=none
	check '.[0] | .hits >= 8 and (.rows[-1] | .hitcount == 8 and (.keys.common_stacktrace |
		length > 5 and all(test("^[\\w.]+\\+0x[0-9a-f]+/0x[0-9a-f]+")) and any(test("^blk_"))
		and (.[0] | test("^__traceiter|^perf_trace") | not)))'
}

@test "a stack stays one key when another tracer takes the event in mid-run" {
	local other=$TRACEFS/instances/wakelat_test_$$ event=filelock/flock_lock_inode type
	"$WAKELAT" hist --list $event >/dev/null # mounts tracefs
	# The field lost its prefix in Linux 6.9.
	type=$(grep -oP ' \K(fl_)?type(?=;)' "$TRACEFS/events/$event/format")
	start_tracer hist --json $event "hist:keys=stacktrace if comm == \"hw_flock\" && $type == 1"
	ln -s "$(command -v flock)" "$TMP/hw_flock"
	"$TMP/hw_flock" "$TMP/file" true
	mkdir "$other"
	on_teardown rmdir "$other"
	echo 1 >"$other/events/$event/enable"
	"$TMP/hw_flock" "$TMP/file" true
	stop_tracer
	check '.[0].rows | map(.hitcount) == [2] and any(.[0].keys.common_stacktrace[]; test("sys_flock"))'
}

@test "counts and sums are exact when all CPUs hit one key" {
	needs_cpus 2
	hist_json "$LSEEK" 'hist:keys=offset:vals=fd if fd == 999' -- "$STORM" 2 300000 1 lseek
	check '.[0] | .dropped == 0 and (.rows | map([.hitcount, .vals.fd])) == [[600000, 600000 * 999]]'
}

@test "CPUs that add the same keys at once get one row for each, up to the last row" {
	hist_json "$LSEEK" 'hist:keys=offset:size=16384:v=offset:onmax($v).save(fd) if fd == 999' \
		"$LSEEK" 'hist:keys=offset,common_pid:size=1024 if fd == 999' -- "$STORM" 2 16384 16384 lseek
	check '(.[0] | .entries == 16384 and .dropped == 0 and
			all(.rows[]; .hitcount == 2 and .tracked[0].max == .keys.offset)) and
		(.[1] | .entries == 1024 and .hits == 1024 and .dropped == 2 * 16384 - 1024)'
	grep -q "1024 rows are full, and 31744 events .* try size=8192" "$ERR"
}

@test "intervals add up to the whole, drops included" {
	hist_json -i 10ms "$LSEEK" 'hist:keys=offset:vals=whence:size=128 if fd == 999' -- "$STORM" 2 $((12800 * LOAD)) 256 lseek
	check "(12800 * $LOAD)"' as $half | length > 2 and (map(.hits) | add) == $half and
		(map(.dropped) | add) == $half and (map(.rows[].vals.whence) | add) == $half and
		([.[].rows[]] | group_by(.keys.offset) | all(map(.hitcount) | add == $half / 128)) and
		.[1].start_ns == .[0].end_ns'
}

@test "user functions give six arguments and a signed return value, however many threads call them" {
	hist_json "uprobe:$STORM:storm_call" 'hist:keys=arg1,arg2.ustring,arg4*100+arg5:vals=arg6:sort=arg1' \
		"uretprobe:$STORM:storm_call" hist:keys=ret:sort=ret -- "$STORM" 16 2000 2 call
	check '(.[0].rows | map([.keys.arg1, .keys.arg2, .keys["arg4*100+arg5"], .hitcount, .vals.arg6])) ==
			[[0, "d", 405, 16000, 96000], [1, "d", 405, 16000, 96000]] and
		(.[1].rows | map([.keys.ret, .hitcount])) == [[-109, 16000], [-108, 16000]]'
}

@test "a function's entry and return meet in a synthetic event" {
	hist_json -s 'done u64 key; s64 got' "uprobe:$STORM:storm_call" 'hist:keys=common_pid:t=common_timestamp' \
		"uretprobe:$STORM:storm_call" 'hist:keys=common_pid:d=common_timestamp-$t:onmatch(uprobe.storm_call).done(arg1,ret)' \
		synthetic/done hist:keys=key,got:sort=key --show synthetic/done -- "$STORM" 2 30 3 call
	check 'length == 1 and (.[0].rows | map([.keys.key, .keys.got, .hitcount])) == [[0, -108, 20], [1, -109, 20], [2, -110, 20]]'
}

@test "a probe that perf probe made has its variables, members and strings" {
	command -v perf >/dev/null || skip "needs perf"
	local group=wakelat_test_$$
	"$WAKELAT" hist --list sched/sched_switch >/dev/null # mounts tracefs
	perf --buildid-dir "$TMP" probe -q -x "$STORM" -a "$group:call=storm_call key text=text:string request->code name=request->name:string"
	on_teardown wait_until remove_probe uprobe "$group/call"
	hist_json "$group/call" 'hist:keys=name,code:vals=key if text == "d" && code < 0' -- "$STORM" 1 10 5 call
	check '.[0].rows | map([.keys.name, .keys.code, .hitcount, .vals.key]) == [["inner", -7, 10, 20]]'
}

@test "-p selects a process, and a uprobe follows all its threads" {
	mkfifo "$TMP/go"
	spawn bash -c 'read -r <"$0"; exec "$@"' "$TMP/go" "$STORM" 3 100 1 call
	start_tracer hist --json -p "$SPAWNED" "uprobe:$STORM:storm_call" hist:keys=common_pid
	"$STORM" 1 7 1 call
	echo >"$TMP/go"
	reap "$TRACER"
	check '.[0].rows | map(.hitcount) == [100, 100, 100]'
}

@test "in a pid namespace, common_pid is the id seen there" {
	unshare --pid --fork --mount-proc "$WAKELAT" hist --json "$LSEEK" 'hist:keys=common_pid if fd == 999' \
		-a -- "$STORM" 1 5 1 lseek >"$OUT"
	check '.[0].rows | map([.keys.common_pid, .hitcount]) == [[3, 5]]'
}

@test "perf, beside us, still sees every event" {
	command -v perf >/dev/null || skip "needs perf"
	start_tracer hist --json "$LSEEK" 'hist:keys=fd if fd == 999 && offset == 0'
	perf stat -x, -o "$TMP/perf" -e syscalls:sys_enter_lseek --filter 'fd == 999' "$STORM" 1 1000 10 lseek
	stop_tracer
	grep -q '^1000,' "$TMP/perf"
	check '.[0].hits >= 100'
}

@test "a string too long for a synthetic field is cut, and a stack passes through one" {
	hist_json -s 'ran char cut[5]; long[] from' sched/sched_process_exec \
		'hist:keys=pid:st=stacktrace:onmatch(sched.sched_process_exec).ran(filename,$st)' \
		synthetic/ran 'hist:keys=cut,from.stacktrace if cut == "./hw"' -- "$WORKLOAD" exec
	check '.[1] | .hits == 5 and all(.rows[].keys; .cut == "./hw" and any(.from[]; test("execve")))'
}

@test "a command's own exec counts, also if another tracer had that event first" {
	start_tracer hist sched/sched_process_exec hist:keys=pid -p $$
	OUT=$TMP/second ERR=$TMP/second.err hist_json sched/sched_process_exec hist:keys=filename -- /bin/true
	check '.[0].rows | map([.keys.filename, .hitcount]) == [["/bin/true", 1]]' "$TMP/second"
}

@test "several events get headings, one does not, and the command's status is ours" {
	run -7 --separate-stderr "$WAKELAT" hist sched:sched_process_exit hist:keys=pid "$LSEEK" hist:keys=fd -- sh -c 'exit 7'
	[[ $(grep '^==>' <<<"$output") == "==> sched/sched_process_exit <=="$'\n'"==> $LSEEK <==" ]]
	run -0 --separate-stderr "$WAKELAT" hist "$LSEEK" hist:keys=fd 0.01 2
	[[ ${lines[0]} == '# event histogram' && $(grep -c '^Totals' <<<"$output") == 2 ]]
}

@test "--list prints events, and the fields of one" {
	run -0 "$WAKELAT" hist --list 'sched:sched_wak*'
	[[ $output == *$'sched/sched_wakeup\n'*sched/sched_waking* && $output != *' '* ]]
	run -0 "$WAKELAT" hist --list sched_switch
	[[ ${lines[0]} == sched/sched_switch && $output =~ next_pid\ +s32\ +pid_t ]]
	hist_json --list uretprobe:libc:read
	check '.[0].fields[0] == { name: "ret", type: "s64", declared: "long" }'
	(($("$WAKELAT" hist --list | wc -l) > 500))
	hist_refused 'no event matches' --list 'nothing*'
}

@test "a wrong call is refused with the way out" {
	hist_refused 'did you mean sched/sched_switch' sched/sched_swtich hist:keys=cpu
	hist_refused 'did you mean sched/sched_switch' sched_switch hist:keys=cpu
	hist_refused 'there is no event' ../events/sched/sched_switch hist:keys=cpu
	hist_refused 'did you mean next_pid' sched/sched_switch hist:keys=next_pdi
	hist_refused 'did you mean malloc' uprobe:libc:mallco hist:keys=arg1
	hist_refused 'LIBRARY:FUNCTION' uprobe:malloc hist:keys=arg1
	hist_refused 'IFUNC' uprobe:libc:strlen hist:keys=arg1
	hist_refused 'filename.ustring' syscalls/sys_enter_openat 'hist:keys=flags if filename == "x"'
	hist_refused 'needs a TRIGGER' sched/sched_switch
	hist_refused 'needs its EVENT' hist:keys=pid
	hist_refused 'one pair of quotes' sched/sched_switch hist:keys=cpu if cpu == 1
	hist_refused 'nothing to show' sched/sched_switch hist:keys=cpu --show sched/sched_waking
	hist_refused 'give an EVENT'
}

@test "return probes are refused on a kernel where they would kill programs under seccomp" {
	[[ $HOSTTYPE == x86_64 ]] || skip "only x86-64 had that fault"
	build_subject old_kernel
	tracefs_probe uprobe back "r $STORM:0x8"
	export LD_PRELOAD=$BATS_FILE_TMPDIR/old_kernel.so
	refused 1 'can kill programs under seccomp' hist "uretprobe:$STORM:storm_call" hist:keys=ret -- true
	refused 1 'can kill programs under seccomp' hist "$PROBE" hist:keys=common_pid -- true
	refused 1 'an IFUNC needs -p.*seccomp' callers memset -- true
	hist_json "uprobe:$STORM:storm_call" hist:keys=arg1 -- true
}

@test "a uprobe that ftrace is using is refused, with the way out" {
	tracefs_probe uprobe busy "p $STORM:0x8"
	echo 1 >"$TRACEFS/events/$PROBE/enable"
	on_teardown sh -c 'echo 0 >"$0"' "$TRACEFS/events/$PROBE/enable"
	refused 1 "ftrace is using.*'enable'" hist "$PROBE" hist:keys=common_pid -- true
}

@test "an instruction that the kernel will not probe is refused, though nobody runs its file yet" {
	[[ $HOSTTYPE == x86_64 ]] || skip "the instruction is x86's"
	cc -x c -o "$TMP/halts" - <<<'__asm__(".globl halt; .type halt, @function; halt: hlt; ret"); int main(void) {}'
	refused 1 'cannot probe the first instruction' hist "uprobe:$TMP/halts:halt" hist:keys=arg1 -- "$TMP/halts"
}

@test "with -p, uprobes outlive the main thread" {
	start_subject "$FILESERVER" orphan
	start_tracer hist --json -p "$SUBJECT" "uprobe:$FILESERVER:work" hist:keys=common_pid
	open_gate
	wait_until grep -q 'calls in the moment before were missed' "$ERR"
	open_gate
	reap "$TRACER"
	check '.[0].hits == 1250'
}

# A process for which $TMP/app holds the file server, and a link to it by its absolute path. For us
# that directory holds another program, under both names.
start_in_container() {
	mkdir "$TMP/app"
	cp "$FILESERVER" "$TMP/app/fileserver"
	cp "$FILESERVER" "$TMP/app/link"
	start_subject unshare --mount sh -ec 'mount -t tmpfs none "$0"
		cp "$1" "$0/fileserver"
		cp "$2" "$0/libc.so.6"
		ln -s "$0/fileserver" "$0/link"
		LD_LIBRARY_PATH=$0 exec "$0/fileserver" sites' \
		"$TMP/app" "$FILESERVER" "$(ldd "$FILESERVER" | awk '$1 == "libc.so.6" { print $3 }')"
}

@test "/proc/PID/root leads to the container's file, also through an absolute link" {
	start_in_container
	start_tracer hist --json "uprobe:/proc/$SUBJECT/root$TMP/app/fileserver:work" hist:keys=common_pid \
		"uprobe:/proc/$SUBJECT/root$TMP/app/link:work" hist:keys=common_pid \
		"uprobe:/proc/$SUBJECT/exe:work" hist:keys=common_pid "uprobe:$TMP/app/fileserver:work" hist:keys=common_pid
	open_gate
	reap "$SUBJECT"
	stop_tracer
	check 'map(.hits) == [1250, 1250, 1250, 0]'
}

@test "with -p, a library's name and a path mean what they mean to that process" {
	WHAT=malloc start_in_container
	start_tracer hist --json -p "$SUBJECT" uprobe:libc:malloc hist:keys=common_pid \
		"uprobe:$TMP/app/link:fill_read_vec" hist:keys=common_pid
	open_gate
	reap "$TRACER"
	check '.[0].hits >= 1250 and .[1].hits > 0'
	run -1 grep missed "$ERR"
}

@test "with a cgroup selected, a library's name means its processes' copy as well as ours" {
	make_cgroup v2
	WHAT=malloc start_in_container
	echo "$SUBJECT" >"$CGROUP/cgroup.procs"
	start_tracer hist --json -c "$CGROUP" uprobe:libc:malloc 'hist:keys=common_pid if comm == "fileserver"'
	open_gate
	reap "$SUBJECT"
	WHAT=malloc sh -c 'echo $$ >"$0/cgroup.procs"; exec "$1" sites' "$CGROUP" "$FILESERVER"
	stop_tracer
	check '.[0].rows | length == 2 and all(.hitcount >= 1250)'
}

@test "common_flags tells interrupts from threads, and common_preempt_count counts the locks held" {
	hist_json -a timer/hrtimer_expire_entry 'hist:keys=common_pid if !(common_flags & 0x18)' \
		timer/hrtimer_expire_entry 'hist:keys=common_pid if common_flags & 8' \
		irq/softirq_entry 'hist:keys=common_pid if !(common_flags & 0x10)' irq/softirq_entry hist:keys=common_pid \
		"$LSEEK" 'hist:keys=common_preempt_count if fd == 999 && !(common_flags & 0xd8)' \
		sched/sched_switch 'hist:keys=common_preempt_count' \
		-- sh -c 'sleep 0.1; "$0" 1 5 1 lseek' "$STORM"
	check '.[0].hits == 0 and .[1].hits > 0 and .[2].hits == 0 and .[3].hits > 0 and
		(.[4].rows | map([.keys.common_preempt_count, .hitcount])) == [[0, 5]]'
	# A switch has preemption off and the run queue locked. Not every kernel keeps that count.
	check '[.[5].rows[].keys.common_preempt_count % 16] | unique | . == [2] or . == [0]'
	run -1 grep 'interrupts off' "$ERR"
	hist_json "$LSEEK" hist:keys=common_flags -- true
	grep -q 'interrupts off' "$ERR"
}

@test "columns and the caret line up after double-width names" {
	"$WAKELAT" hist task/task_rename hist:keys=common_pid.execname,newcomm -- bash -c \
		'for name in 作業者 plain 作業; do (printf %s $name >/proc/self/comm; printf %s $name >/proc/self/comm); done' >"$OUT"
	grep -q '^{ common_pid: bash .*作業者' "$OUT"
	[[ $(grep '^{' "$OUT" | while IFS= read -r row; do LC_ALL=C.UTF-8 wc -L <<<"$row"; done | sort -u | wc -l) == 1 ]]
	run -2 --separate-stderr "$WAKELAT" hist sched/sched_waking 'hist:keys=pid if comm == "作業者" && x'
	# shellcheck disable=SC2154 # `run` sets stderr_lines
	[[ $(LC_ALL=C.UTF-8 wc -L <<<"${stderr_lines[1]}") == "${#stderr_lines[2]}" ]]
}
