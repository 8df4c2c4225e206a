#!/usr/bin/env bats
# Each command that loads BPF, with each of its calls failing in turn, and killed at each.
# bats file_tags=host-only,any-load
# shellcheck disable=SC2016 # for inner shells
# shellcheck disable=SC2030,SC2031 # each lane has its own LANE

load helpers

STEP=11 LIBRARY_STEP=797 LONG_STEP=1
INTO=(bpf mmap own libraries)
LANES=4 # runs at once: each spends much of its time waiting for the kernel to detach

setup_file() {
	build_subject inject
}

setup() {
	needs_root
	private_bpffs
	# The marker finds a process that was left behind, and --size 77 a map.
	CLEAN=(-- env -u LD_PRELOAD -u INJECT_INTO)
	COMMAND=("${CLEAN[@]}" sh -c 'sleep 0.001; :' "$TMP/marker")
}

nothing_is_left() {
	! grep -qsaF "$TMP/marker" /proc/[0-9]*/cmdline &&
		! PATH=$PATH:/usr/sbin bpftool -j map show | jq -e 'any(.max_entries == 78)' >/dev/null
}

# inject INTO AT ARGS...: runs wakelat with that call failing. Fails if there are fewer calls.
# In ARGS, LANE stands for the lane's number.
inject() {
	local words=("${@:3}")
	ENDED=0
	"${RUNNER[@]}" env INJECT_INTO="$1" INJECT_AT="$2" LD_PRELOAD="$BATS_FILE_TMPDIR/inject.so" \
		"$WAKELAT" "${words[@]//LANE/$LANE}" >"$OUT" 2>"$ERR" 9>"$OUT.injected" || ENDED=$?
	[[ -s $OUT.injected ]]
}

# The run did without the call and its report passes $GOOD, or it gave the cause and the way out in
# one line. A failed start prints no report.
ended_well() {
	local said
	mapfile -t said < <(grep -vE '^(Tracing|wakelat: (listening|dropped [0-9]+ waits))' "$ERR")
	case $ENDED in
	0) jq -es "$GOOD" "$OUT" >/dev/null ;;
	1 | 2) [[ ${#said[@]} == 1 && ${said[0]} == wakelat:*\;* && (! -s $OUT || $(<"$ERR") == *Tracing*) ]] ;;
	*) false ;;
	esac || fail "$1: status $ENDED: $(cat "$ERR"; head -c 1000 "$OUT")"
}

# Takes its share of the calls: every $STEP-th of the command's own, and every $LIBRARY_STEP-th allocation of
# the libraries, which make a few for each relocation. INJECT_LONG takes every $LONG_STEP-th, and 16 times as many.
lane() {
	local LANE=$1 OUT=$OUT$1 ERR=$ERR$1 into step at status=0
	[[ -z ${INJECT_LONG-} ]] || local STEP=$LONG_STEP LIBRARY_STEP=$((LIBRARY_STEP / 16))
	[[ -z ${INJECT_LONG-} ]] || local INTO=(bpf mmap own libraries)
	trap - DEBUG
	for into in "${INTO[@]}"; do
		step=$STEP
		[[ $into != libraries ]] || step=$LIBRARY_STEP
		for ((at = 1 + LANE * step; ; at += LANES * step)); do
			inject "$into" "$at" "${@:2}" || break
			ended_well "$into call $at" || status=1
			echo "$ENDED" >>"$TMP/statuses"
		done
	done
	return $status
}

# survives GOOD ARGS...
survives() {
	local GOOD=$1 number pid pids=()
	for ((number = 0; number < LANES; number++)); do
		spawn lane $number "${@:2}"
		pids+=("$SPAWNED")
	done
	for pid in "${pids[@]}"; do
		reap "$pid"
	done
	# The faults did bite.
	awk '$1 { refusals++ } END { exit refusals < 8 || refusals < NR / 4 }' "$TMP/statuses"
	wait_until nothing_is_left
}

# bats test_tags=self-contained
@test "slow" {
	STEP=23 LIBRARY_STEP=3989
	survives '.[-1].count > 0 and .[-1].count == length - 1' slow 0 --json --size 77 "${COMMAND[@]}"
}

# bats test_tags=self-contained
@test "govern, which starts all that watch does" {
	# The command prints the kernel's count of its switches. Each is in a row, or is owned up to.
	survives 'length == 2 and .[0] >= 5 and (.[1].rows | length > 0) and
		.[0] <= (.[1] | ([.rows[].count] | add) + .dropped + .discarded)' \
		govern --json --size 77 --keys comm,cgroup --pin-dir "$BPFFS/LANE" --run-dir "$TMP/runLANE" \
		"${CLEAN[@]}" sh -c '"$1" fork 20; :' "$TMP/marker" "$PROGRAMS/churn"
	[[ -z $(find "$TMP" -name '*.sock' -o -name '*.lock') ]]
}

@test "hist" {
	STEP=2 LIBRARY_STEP=193
	survives '.[0].rows | map(.hitcount) == [7]' hist --json syscalls/sys_enter_lseek 'hist:keys=fd if fd == 999' \
		"${CLEAN[@]}" "$PROGRAMS/hist_storm" 1 7 1 lseek
}

@test "hist --list is whole, or says that memory ran out" {
	local at whole refusals=0 LANE=0
	whole=$("$WAKELAT" hist --list)
	for ((at = 1; ; at += 197)); do
		inject libraries $at hist --list || break
		[[ $ENDED == 0 && $(<"$OUT") == "$whole" ]] && continue
		[[ $ENDED == 1 && $(<"$ERR") == wakelat:*memory* ]] || fail "call $at: status $ENDED: $(<"$ERR")"
		((++refusals))
	done
	((refusals > 2))
}

# bats test_tags=self-contained
@test "callers" {
	survives '.[0].calls == 1250' callers --json --size 77 "$PROGRAMS/fileserver:work" \
		"${CLEAN[@]}" "$PROGRAMS/fileserver" sites "$TMP/marker"
}

# scraped COMMAND...: runs the server until it has exported a wait, and prints how many it had. One
# request may be the call that fails.
scraped() {
	"$@" &
	local server=$! deadline=$((SECONDS + PATIENCE)) waits=0
	while ((waits == 0 && SECONDS < deadline)) && kill -0 $server 2>/dev/null; do
		sleep 0.02
		[[ $(<"$ERR") =~ http://[0-9.:]+/metrics ]] || continue
		waits=$(curl --silent --noproxy '*' --max-time 5 "${BASH_REMATCH[0]}" |
			awk '/^wakelat_wait_seconds_count/ { sum += $NF } END { print sum + 0 }')
	done
	((waits == 0)) || echo "$waits"
	kill $server 2>/dev/null || true
	wait $server
}

# With causes it allocates for each thread of the machine. The test of slow covers that part.
# bats test_tags=self-contained
@test "serve" {
	RUNNER=(scraped)
	survives 'length == 1 and .[0] > 0' serve --no-causes --size 77 --keys none --listen 127.0.0.1:0 --pin-dir "$TMP/marker" -i 10ms -d 60
}

# start_subject: a thread that waits often, under a name of its own. Its pid is in $SPAWNED.
start_subject() {
	spawn "$PROGRAMS/load" sleeper:name=wl-injected,period=2ms >"$TMP/load"
	wait_until grep -q ready "$TMP/load"
}

# recorded COMMAND...: prints how often the trace names the subject, if it is whole.
recorded() {
	rm -f "$TMP/trace$LANE"
	"$@" || return
	protoc-c --decode_raw <"$TMP/trace$LANE" >"$OUT.decoded" || return 99
	grep -c wl-injected "$OUT.decoded" || true
}

# These three start as slow does. So CI fails only their own calls, and the long form too takes a sample.
# bats test_tags=self-contained
@test "record" {
	INTO=(own) STEP=7 LIBRARY_STEP=3989 LONG_STEP=3 RUNNER=(recorded)
	start_subject
	survives 'length == 1 and .[0] > 0' record --size 77 --buffer 1024 -o "$TMP/traceLANE" -p "$SPAWNED" -d 30ms
}

# on_terminal COMMAND...: prints whether it drew the subject. It fails if the terminal's modes or screen stay changed.
on_terminal() {
	local status=0 screen=$OUT.screen
	TERM=xterm SHELL=$BASH script -qec "stty -g >$screen.before; ${*@Q} 2>$ERR; status=\$?
		stty -g >$screen.after; exit \$status" /dev/null >"$screen" </dev/null || status=$?
	cmp -s "$screen".{before,after} && [[ $(grep -ao '\[?1049[hl]' "$screen" | tail -n 1) != *h ]] || return 99
	((status != 0)) || grep -ac WORKLOAD "$screen" || true
	return $status
}

# bats test_tags=self-contained
@test "top" {
	INTO=(own) STEP=7 LIBRARY_STEP=3989 LONG_STEP=3 RUNNER=(on_terminal)
	start_subject
	survives 'length == 1 and .[0] > 0' top --size 77 -p "$SPAWNED" -d 30ms
}

# kept COMMAND...: prints the coverage of the history that it leaves, with the stalls in it.
kept() {
	rm -rf "$TMP/history$LANE"
	"$@" || return
	"$WAKELAT" slow --json --since 1h --history "$TMP/history$LANE"
}

# bats test_tags=self-contained
@test "serve --history" {
	INTO=(own) STEP=19 LIBRARY_STEP=3989 LONG_STEP=3 RUNNER=(kept)
	start_subject
	survives 'any(.type == "wait") and (last | .damaged == [] and .recorded_ns > 0)' serve --history "$TMP/historyLANE" \
		--stall 1us --size 77 --listen 127.0.0.1:0 --pin-dir "$TMP/marker" -p "$SPAWNED" -i 10ms -d 30ms
}

# Each run meets the lock, the socket and the pinned entry that the one before it left.
# bats test_tags=self-contained
@test "killed at any point of its start-up, it leaves no probe, no waiting command and no obstacle" {
	local at step=3 LANE=0
	# What is looked for does show while wakelat runs.
	start_tracer --size 77
	run ! nothing_is_left
	stop_tracer
	[[ -z ${INJECT_LONG-} ]] || step=1
	for ((at = 1; ; at += step)); do
		INJECT_KILL=1 inject bpf $at govern --size 77 --name one --pin-dir "$BPFFS/pins" \
			--run-dir "$TMP/run" "${COMMAND[@]}" || break
		((ENDED == 137))
	done
	((at > 30 && ENDED == 0))
	[[ -z $(ls -A "$TMP/run") ]]
	wait_until nothing_is_left
}
