#!/usr/bin/env bats
# What watch prints, how it ends, and what it refuses.
# shellcheck disable=SC2016 # jq's and inner shells' variables
# bats file_tags=any-load,host-only

load waits

@test "the table has the layout of a hist trigger" {
	start_load sleeper
	"$WAKELAT" -t "$(tid_of sleeper)" -d 200ms >"$OUT" 2>"$ERR"
	local time='[0-9.]+[mun]?s'
	local row="\{ comm: sleeper {9}, pid: +$LOADER \} hitcount: +([0-9]+)  wait: +$time  wait%: +[0-9.]+  p50: +$time  p99: +$time  max: +$time"
	[[ $(<"$OUT") =~ ^'# event histogram
#
# trigger info: hist:keys=comm,pid:vals=hitcount,wait:sort=wait:size=16384 [active]
#

'$row'

Totals:
    Hits: '([0-9]+)'
    Entries: 1
    Dropped: 0' ]]
	[[ ${BASH_REMATCH[1]} == "${BASH_REMATCH[2]}" ]]
	[[ $(<"$ERR") == "Tracing CPU waits of thread $(tid_of sleeper), for 200ms; Ctrl-C ends it." ]]
}

@test "histograms have bars that add up to the row" {
	start_load sleeper
	for flags in '--hist log2' '--hist linear' '--bucket 5us' -P -L -m; do
		# shellcheck disable=SC2086 # one or two words
		"$WAKELAT" -t "$(tid_of sleeper)" -d 100ms $flags >"$OUT"
		grep -qE '\|\*{40}\|$' "$OUT"
		[[ $(awk '$2 == "->" { sum += $5 } END { print sum }' "$OUT") == $(awk '/Hits/ { print $2 }' "$OUT") ]]
	done
}

@test "runqlat's flags and INTERVAL COUNT work" {
	start_load sleeper
	"$WAKELAT" -p "$LOADER" -mTL 0.1 3 >"$OUT"
	[[ $(grep -cE '^[0-9]{2}:[0-9]{2}:[0-9]{2}$' "$OUT") == 3 ]]
	grep -q 'keys=comm,tid:' "$OUT"
	grep -qE 'msecs +: count' "$OUT"
}

@test "rows are sorted with the largest last, and --top says what it left out" {
	start_load sleeper:name=slow,period=50ms sleeper:name=quick,period=500us sleeper:name=middle,period=10ms
	names() { "$WAKELAT" -p "$LOADER" --comm '[!l]*' --keys comm -d 400ms "$@" | tee "$OUT" | awk '/^\{/ { printf "%s ", $3 }'; }
	[[ $(names --sort hitcount) == 'slow middle quick ' ]]
	[[ $(names --sort comm.descending) == 'slow quick middle ' ]]
	[[ $(names --sort hitcount --top 1) == 'quick ' ]]
	grep -q '^# 2 of 3 rows left out' "$OUT"
	"$WAKELAT" --json -d 100ms >"$OUT"
	check '.[0].rows | map(.sum_ns) | . == sort'
}

@test "a terminal gets 20 rows" {
	start_load sleeper:copies=30
	script -qec "$WAKELAT -p $LOADER --comm sleeper --keys tid -d 300ms" /dev/null >"$OUT"
	[[ $(grep -c '^{' "$OUT") == 20 ]]
	grep -q '^# 10 of 30 rows left out' "$OUT"
}

@test "a JSON line has the documented fields, and --keys none gives one row" {
	"$WAKELAT" --json --keys none -o "$OUT" -- sleep 0.05
	check '.[0] | keys_unsorted == ["type", "version", "start_ns", "end_ns", "time", "hits", "dropped", "discarded", "rows", "open_waits"]
		and .type == "interval" and .version == 1 and (.time | sub("\\.[0-9]{3}Z$"; "Z") | now - fromdate | fabs < 60)
		and (.rows | map(keys_unsorted)) == [["count", "sum_ns", "run_ns", "max_ns", "p50_ns", "p90_ns", "p99_ns", "p999_ns", "min_ns", "mean_ns", "log2", "fine", "linear"]]'
}

@test "hostile names stay text, and stay apart" {
	start_load $'sleeper:name=a"b\\c\n\e[2J' $'sleeper:name=12345678901234\xc3\xa9' \
		$'sleeper:name=12345678901234\xc4\xa9' 'sleeper:name=\x0a' $'sleeper:name=\n' sleeper:name=é
	"$WAKELAT" --json --keys comm -p "$LOADER" --comm '[!l]*' -d 200ms >"$OUT"
	check '[.[0].rows[].comm] | sort == ["12345678901234\\xc3", "12345678901234\\xc4", "\\x0a", "\\x5cx0a", "a\"b\\x5cc\\x0a\\x1b[2J", "é"]'
	"$WAKELAT" --keys comm -p "$LOADER" --comm '[!l]*' -d 200ms >"$OUT"
	[[ $(grep -c '^{ comm: .* max: ' "$OUT") == 6 ]]
	[[ $(tr -dc '\0-\11\13-\37' <"$OUT" | wc -c) == 0 ]]
	iconv -f UTF-8 -t UTF-8 "$OUT" >/dev/null
	"$WAKELAT" --json --keys comm -p "$LOADER" --comm '\x5cx0a' -d 200ms >"$OUT"
	check '[.[0].rows[].comm] == ["\\x5cx0a"]'
}

@test "each report is flushed into a pipe, and a closed pipe ends the run quietly" {
	"$WAKELAT" --json -t $$ -i 100ms 2>"$ERR" | head -n 1 >"$OUT"
	[[ ${PIPESTATUS[0]} == 0 ]]
	check 'length == 1'
	[[ $(wc -l <"$ERR") == 1 ]]
	"$WAKELAT" 2>"$ERR" | true
	[[ ${PIPESTATUS[0]} == 0 ]]
}

@test "SIGINT and SIGTERM print the last report and exit 0" {
	for signal in INT TERM; do
		start_tracer --json -i 1h
		kill -"$signal" "$TRACER"
		reap "$TRACER"
		check 'length == 1'
	done
}

@test "the command's exit status is passed on, and --user runs it as that user" {
	run -7 "$WAKELAT" -- sh -c 'exit 7'
	run -137 "$WAKELAT" -- sh -c 'kill -9 $$'
	[[ $("$WAKELAT" -o "$OUT" --user nobody -- id -un) == nobody ]]
	[[ $("$WAKELAT" -o "$OUT" -- grep SigBlk /proc/self/status) == "$(grep SigBlk /proc/self/status)" ]]
	[[ $("$WAKELAT" -o "$OUT" -- ls /proc/self/fd) == "$(ls /proc/self/fd)" ]]
}

@test "a command does not outlive the run" {
	"$WAKELAT" -d 500ms -o "$OUT" -- sh -c 'echo $$ >"$0"; exec sleep 600' "$TMP/pid"
	[[ ! -e /proc/$(<"$TMP/pid") ]]
}

@test "bad input gets one sentence and exit 2" {
	refused 2 'no process has the pid 4194999' -p 4194999
	refused 2 'no thread has the id 4194999' -t 4194999
	refused 2 "'x' is not a number" -p 1,x
	refused 2 'at most 256 ids' -p "$(seq -s, 257)"
	refused 2 'CPU 4000 is offline.*choose among 0' --cpu 0,4000
	refused 2 "'1,5s' is not a time.*1\.5s" -i 1,5s
	refused 2 "'0' is no time at all" -d 0
	refused 2 "'0' is no time at all" 0
	refused 2 "'5' has no unit" --bucket 5
	refused 2 "there is no cgroup '/no/such'" -c /no/such
	refused 2 "there is no cgroup '/usr'" -c /usr
	refused 2 "cannot start 'no-such-program'" -- no-such-program
	refused 2 "cannot start '/etc/passwd'.*executable" -- /etc/passwd
	refused 2 "there is no user 'no-such'" --user no-such -- true
	refused 2 'cuts names at 15 bytes' --comm systemd-journald
	refused 2 "'name' is not known; choose comm, pid" --keys name
	refused 2 'not among the keys' --sort cpu
	refused 2 'out of range' --size 0
	refused 2 "'--nope' is not known" --nope
	refused 2 "'-p' needs a value" -p
	refused 2 "put '--' before it" watch sleep 1
	refused 2 'add -a' -p 1 -- true
	refused 2 "'wach' is not a command" wach
	refused 2 "'a.x1b\[2Jb'" -c $'a\e[2Jb'
}

@test "a failed start leaves no file, and an older one as it was" {
	printf '#!/no/such/interpreter\n' >"$TMP/script"
	chmod +x "$TMP/script"
	run -2 "$WAKELAT" -o "$TMP/new" -- "$TMP/script"
	[[ $output == *'cannot start'*interpreter* && ! -e $TMP/new ]]
	echo precious >"$TMP/old"
	run -2 "$WAKELAT" -o "$TMP/old" -- "$TMP/script"
	[[ $(<"$TMP/old") == precious ]]
	refused 1 "cannot write to '/no/such/file'.*check the path" -o /no/such/file
}

@test "a full disk is an error, and leaves whole reports or nothing" {
	full_disk
	run -1 "$WAKELAT" -d 10ms -o "$FULL/out"
	[[ ${lines[1]} == *'No space left on device; free some space'* && ! -e $FULL/out ]]
	rm "$FULL/filler"
	run -1 "$WAKELAT" --json --comm nobody -i 2ms -o "$FULL/out"
	check 'length > 10' "$FULL/out"
}

@test "without privilege, one sentence" {
	run -1 setpriv --bounding-set=-all --inh-caps=-all "$WAKELAT" -d 1
	[[ ${#lines[@]} == 1 && $output == *'root'*CAP_BPF* ]]
}

@test "without BTF, one sentence" {
	run -1 unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$0" -d 1' "$WAKELAT"
	[[ ${#lines[@]} == 1 && $output == *'no BTF'*CONFIG_DEBUG_INFO_BTF* ]]
}

@test "every command has help with examples" {
	local commands
	mapfile -t commands < <("$WAKELAT" --help | awk '/^Commands:/ { on = 1; next } on && !NF { exit } on { print $1 }')
	((${#commands[@]} == 14))
	for command in "${commands[@]}"; do
		"$WAKELAT" "$command" --help | grep -A 3 '^Examples:' | grep -q wakelat
	done
}

@test "after Ctrl-C on a terminal the command cleans up undisturbed" {
	cat >"$TMP/command" <<-'EOF'
		trap 'sleep 0.3; echo clean >"$1"; exit' INT
		: >"$1.ready"
		while sleep 0.05; do :; done
	EOF
	{
		wait_until test -e "$TMP/result.ready"
		printf '\3'
		wait_until test -e "$TMP/result"
	} | script -qec "exec env --default-signal=INT $WAKELAT -o $OUT -- sh $TMP/command $TMP/result" /dev/null
	[[ $(<"$TMP/result") == clean ]]
	grep -q Totals "$OUT"
}
