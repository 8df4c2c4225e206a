#!/usr/bin/env bats
# serve keeps a history, from which why and slow answer afterwards.
# bats file_tags=host-only
# shellcheck disable=SC2016 # jq's variables
# shellcheck disable=SC2030,SC2031 # a test may choose its own HISTORY

load waits
load serve
load stall
load perfetto

HISTORY=$TMP/history

# A process that waits for a frozen file system cannot be killed.
teardown() {
	[[ -z ${FROZEN-} ]] || fsfreeze -u "$FROZEN" 2>/dev/null || true
	stop_everything
}

ask() {
	"$WAKELAT" "$@" --since 10m --history "$HISTORY" >"$OUT"
}

has_stall() {
	ask slow --json 150ms && grep -q '"comm":"victim"' "$OUT"
}

keeper_pid() {
	pgrep --parent "$TRACER" --exact wakelat-history
}

writer_pid() {
	wait_until pgrep --parent "$(keeper_pid)" --exact wakelat-writer
}

# Fails unless the metrics go on being brought up to date.
metrics_move() {
	local series='wait_seconds_count{comm="victim"}'
	wait_until metric_reaches "$series" 1
	wait_until metric_reaches "$series" $(($(sample "$series") + 100))
}

@test "after a stall, its culprit's exit and a restart, why has the time, cause, culprit and trace" {
	start_victim
	mkdir -m 755 "$HISTORY"
	start_server --history "$HISTORY"
	local before=$EPOCHREALTIME after trace
	stall_for 200ms
	after=$EPOCHREALTIME
	wait_until has_stall
	stop_tracer
	start_server --history "$HISTORY"
	ask why victim --json
	check 'map(select(.type == "wait" and .comm == "victim" and .wait_ns > 150e6)) | length == 1 and (.[0] |
		.wait_ns > 190e6 and .wait_ns < 260e6 and .cause == "contention" and .behind[0].comm == "hog" and
		.behind[0].pid == '"$HOG"' and ((.time[:19] + "Z" | fromdate) + (.time[19:23] | "0" + . | tonumber) |
		. > '"${before/,/.} + 0.19 and . < ${after/,/.}"' + 0.05))'
	check 'any(.[]; .type == "why" and any(.findings[]; .kind == "stall" and .behind[0].comm == "hog"))'
	check '.[-1] | .recorded_ns > 200e6 and .recorded_ns < 60e9 and .span_ns == 600e9'
	trace=$(jq -r 'select(.type == "wait" and .comm == "victim" and .wait_ns > 150e6).trace' "$OUT")
	ask why victim
	grep -qE "^  20..-.* victim \([0-9]+\).* waited (19|2.).ms for CPU 0: contention" "$OUT"
	grep -qx "    trace  $HISTORY/$trace" "$OUT"
	[[ -z $(find "$HISTORY" -perm /077 -o ! -user root) ]]
	gzip -t "$HISTORY"/*.gz
	needs_perfetto
	query "$HISTORY/$trace" "$IMPORT_ERRORS" \
		"select slice.name, thread.name from slice join thread_track t on t.id = track_id join thread using (utid)" \
		"select 'ran', name from sched join thread using (utid) where cpu = 0 and dur > 50e6" \
		"select 'runnable', name from thread_state join thread using (utid) where state in ('R', 'R+') and dur > 190e6" >"$OUT"
	has_no_import_error
	has_row 'wait: contention' victim
	has_row ran hog
	has_row runnable victim
}

# bats test_tags=any-load
@test "a name finds the same unit live and in the history, despite a client or a zombie of that name" {
	needs_root
	local name=wakelat-test-$$-db service slice target
	make_cgroup v2 all.slice
	slice=$CGROUP service=$CGROUP/$name.service
	mkdir "$service"
	on_teardown wait_until rmdir "$service"
	cp "$LOAD" "$TMP/dbd$$"
	cp "$LOAD" "$TMP/$name"
	LOAD=$TMP/dbd$$ start_load_in "$service" sleeper
	LOAD=$TMP/$name start_load sleeper
	# A child that ends as dbd once its parent has become a program that reaps nothing.
	spawn sh -c '(until grep -qx sleep /proc/$$/comm; do :; done; printf %s "$0" >/proc/self/comm) & exec sleep 600' "dbd$$"
	wait_until pgrep --parent "$SPAWNED" --runstates Z --exact "dbd$$"

	"$WAKELAT" why "dbd$$" -d 1ms >"$OUT"
	"$WAKELAT" why "$name" -d 1ms >"$OUT" 2>"$ERR"
	grep -q "^$name.service: " "$OUT"
	grep -q "'$name' is taken to mean the unit $name.service" "$ERR"

	"$WAKELAT" serve --listen 127.0.0.1:0 --history "$HISTORY" -d 200ms
	for target in "dbd$$" "$name" "${slice##*/}"; do
		ask why "$target"
		[[ $(grep -o '^wakelat-test[^:]*' "$OUT") == "$name.service" ]] || fail "$target: $(<"$OUT")"
	done
}

# bats test_tags=any-load,long
@test "kill -9 loses no period that had ended, leaves nothing behind, and the directory is free again" {
	start_server --history "$HISTORY" -i 1s
	local writer
	writer=$(writer_pid)
	[[ $(grep -cE '^Cap(Prm|Eff):\s+0+$' "/proc/$writer/status") == 2 ]]
	refused 1 'another serve keeps its history' serve --listen 127.0.0.1:0 --history "$HISTORY"
	wait_until eval 'ask why --json && ! grep -q "\"recorded_ns\":0" "$OUT"'
	kill -KILL "$TRACER"
	wait_until eval '! grep -sq "^State:.[^Z]" "/proc/$writer/status"'
	start_server --history "$HISTORY"
	ask why --json
	check '.[-1] | .recorded_ns > 9e9 and .recorded_ns < 11e9 and .damaged == []'
}

# bats test_tags=long
@test "a writer that is stuck does not hold the metrics up, and catches up afterwards" {
	start_victim
	start_server --history "$HISTORY" --stall 1ms -p "$VICTIM"
	local writer
	writer=$(writer_pid)
	kill -STOP "$writer"
	on_teardown eval "kill -CONT $writer 2>/dev/null || true"
	stall_for 200ms
	metrics_move
	stop_tracer
	grep -q "does not answer; process [0-9]* has the rest written" "$ERR"
	kill -CONT "$writer"
	wait_until has_stall
}

# bats test_tags=any-load
@test "serve starts and answers while the history's file system is frozen" {
	truncate -s 8M "$TMP/image"
	mkdir "$TMP/disk"
	{ mkfs.ext4 -q "$TMP/image" && mount -o loop "$TMP/image" "$TMP/disk"; } || skip "needs ext4 on a loop device"
	on_teardown wait_until umount "$TMP/disk"
	HISTORY=$TMP/disk/history
	mkdir -m 700 "$HISTORY"
	FROZEN=$TMP/disk
	fsfreeze -f "$TMP/disk"
	start_load sleeper:name=victim,period=1ms
	start_server --history "$HISTORY" --stall 1us -p "$LOADER"
	wait_until grep -q '^State:.D' "/proc/$(writer_pid)/status"
	metrics_move
	fsfreeze -u "$TMP/disk"
	wait_until eval 'ask slow --json && grep -q victim "$OUT"'
}

@test "a full disk is reported and does not hold the metrics up; with room, the history goes on" {
	start_victim
	mkdir "$TMP/disk"
	mount -t tmpfs -o size=4m,mode=755 tmpfs "$TMP/disk"
	on_teardown wait_until umount "$TMP/disk"
	HISTORY=$TMP/disk/history
	start_server --history "$HISTORY" -p "$VICTIM"
	run ! cp /dev/zero "$TMP/disk/filler"
	stall_for 60ms
	wait_until grep -q 'is losing lines: its disk is full' "$ERR"
	metrics_move
	rm "$TMP/disk/filler"
	stall_for 200ms
	wait_until has_stall
	wait_until grep -q 'is written again; it lost' "$ERR"
	check '.[-1] | .damaged == []'
	wait_until metric_reaches 'lost_total{what="history_writes"}' 1
}

@test "the history outlives its writer and its directory, and serve fails when nobody is left to write" {
	start_victim
	start_server --history "$HISTORY" -p "$VICTIM"
	local writer
	writer=$(writer_pid)
	kill -KILL "$writer"
	wait_until grep -q 'was killed, and is started again' "$ERR"
	mv "$HISTORY" "$TMP/renamed"
	stall_for 200ms
	wait_until has_stall
	[[ -z $(find "$HISTORY" -perm /077) ]]

	writer=$(writer_pid)
	kill -KILL "$(keeper_pid)" "$writer"
	local status=0
	reap "$TRACER" || status=$?
	((status == 1))
	grep -q 'the processes that write the history .* have been killed' "$ERR"
}

# bats test_tags=any-load
@test "a directory that others use, and flags that do not fit a history, are refused" {
	local serve=(serve --listen 127.0.0.1:0)
	mkdir -m 755 "$HISTORY"
	touch "$HISTORY/notes"
	refused 2 'other users use' "${serve[@]}" --history "$HISTORY"
	[[ $(stat -c %a "$HISTORY") == 755 ]]
	refused 2 'goes with --history' "${serve[@]}" --history-size 1M
	refused 2 '--history-size' "${serve[@]}" --history "$TMP/new" --history-size 1k
	"$WAKELAT" "${serve[@]}" --history "$TMP/new" --no-causes -d 1ms 2>"$ERR"
	grep -q 'no history is kept' "$ERR"
	[[ ! -e $TMP/new ]]
}
