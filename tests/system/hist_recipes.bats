# `wakelat hist -f`: recipes in files, and on a stream.
# shellcheck disable=SC2016 # triggers and jq filters have variables of their own
# bats file_tags=any-load,host-only

load helpers
load hist_helpers

TRIGGER='hist:keys=offset if fd == 999'

setup() {
	needs_root
}

# Traces with $TRIGGER, and takes more lines from say().
start_live() {
	mkfifo "$TMP/lines"
	exec {LINES_FD}<>"$TMP/lines"
	say "cd /sys/kernel/tracing/events/$LSEEK" "echo '$TRIGGER' > trigger"
	: >"$ERR"
	"$WAKELAT" hist --json -f - <"$TMP/lines" >"$OUT" 2>>"$ERR" 3>&- {LINES_FD}>&- &
	TRACER=$!
	echo "$TRACER" >>"$TMP/spawned"
	wait_until is_live_or_gone
}

say() {
	printf '%s\n' "$@" >&"$LINES_FD"
}

has_tables() {
	(($(wc -l <"$OUT") >= $1))
}

# Says the lines and `cat hist`, and waits for the table.
tell() {
	local before
	before=$(wc -l <"$OUT")
	say "$@" 'cat hist'
	wait_until has_tables $((before + 1))
}

end_live() {
	exec {LINES_FD}>&-
	reap "$TRACER"
}

# bats test_tags=long
@test "a pasted transcript measures the command before its cat, whatever an editor did to it" {
	sed "1s/^/\xef\xbb\xbf/; s/\$/\r/; s/'/\xe2\x80\x99/g; s/\"/\xe2\x80\x9d/g" \
		"$ROOT/tests/data/hist/wakeups.recipe" >"$TMP/edited"
	workload_command wake
	"$WAKELAT" hist -f "$ROOT/tests/data/hist/wakeups.recipe" "${COMMAND[@]}" >"$OUT"
	sed -n '/^# event histogram/,/Dropped/p' "$ROOT/tests/data/hist/wakeups.recipe" >"$TMP/wanted"
	same_tables "$TMP/wanted" "$OUT"
	"$WAKELAT" hist -f - "${COMMAND[@]}" <"$TMP/edited" >"$OUT"
	same_tables "$TMP/wanted" "$OUT"
}

@test "a recipe that sleeps ends by itself, and prints once what it never showed" {
	printf '%s\n' "echo '$TRIGGER' >> events/$LSEEK/trigger" 'sleep 0.2' >"$TMP/recipe"
	hist_json -f "$TMP/recipe"
	check 'length == 1 and .[0].end_ns - .[0].start_ns >= 2e8'
}

@test "a signal cuts a sleep short, and the rest still prints" {
	printf '%s\n' "cd events/$LSEEK" "echo '$TRIGGER' > trigger" 'sleep 1000' 'cat hist' "echo '!$TRIGGER' > trigger" >"$TMP/recipe"
	start_tracer hist --json -f "$TMP/recipe"
	"$STORM" 1 6 1 lseek
	stop_tracer
	check 'map(.hits) == [6]'
}

@test "a fault anywhere in a file is found before anything is attached, and nothing is run" {
	printf '%s\n' "echo '$TRIGGER' > events/$LSEEK/trigger" 'sleep 1000' >"$TMP/start"
	cat "$TMP/start" - >"$TMP/recipe" <<<"echo 'hist:keys=ofset' >> events/$LSEEK/trigger"
	hist_refused 'line 3: .*did you mean offset' -f "$TMP/recipe"
	cat "$TMP/start" - >"$TMP/recipe" <<<"touch $TMP/ran >> events/$LSEEK/trigger"
	hist_refused 'line 3: .*never run by a shell' -f "$TMP/recipe"
	[[ ! -e $TMP/ran ]]
	hist_refused 'has no trigger' -f /dev/null
	hist_refused 'longer than' -f /dev/zero
	hist_refused 'cannot read' -f "$TMP/missing"
}

@test "on a stream, pause, cont, clear, new triggers and removal act as they arrive" {
	start_live
	"$STORM" 1 3 1 lseek
	tell "echo '${TRIGGER/ if/:pause if}' >> trigger"
	"$STORM" 1 50 1 lseek
	tell "echo '${TRIGGER/ if/:cont if}' >> trigger"
	"$STORM" 1 4 1 lseek
	tell
	tell "echo '${TRIGGER/ if/:clear if}' >> trigger"
	"$STORM" 1 5 1 lseek
	tell 'cd ../sys_exit_lseek' "echo 'hist:keys=ret if comm == \"hist_storm\"' >> trigger"
	"$STORM" 1 6 1 lseek
	tell
	tell "cd ../sys_enter_lseek"
	say "echo '!$TRIGGER' >> trigger" 'cat hist'
	end_live
	check 'map([.hits, .paused]) ==
		[[3, true], [3, false], [7, false], [0, false], [0, false], [6, false], [11, false]]'
}

@test "changing other triggers under load loses no event and counts none twice" {
	start_live
	spawn "$STORM" 2 $((25000 * LOAD)) 4 lseek
	while kill -0 "$SPAWNED" 2>/dev/null; do
		say "echo 'hist:keys=fd' >> trigger" 'sleep 0' "echo 'hist:keys=fd:clear' >> trigger" 'sleep 0'
		tell "echo '!hist:keys=fd' >> trigger"
	done
	tell
	end_live
	check ".[-1].rows | length == 4 and all(.hitcount == 12500 * $LOAD)"
}

@test "a wrong line on a stream is reported, loses no table, and makes the status 2" {
	local status=0
	start_live
	"$STORM" 1 3 1 lseek
	say "echo 'hist:keys=ofset' > trigger" 'frobnicate > trigger' 'frobnicate'
	end_live || status=$?
	((status == 2))
	grep -q 'line 3: .*did you mean offset' "$ERR"
	grep -q 'line 4: a recipe is never run' "$ERR"
	grep -q 'line 5: skipped' "$ERR"
	check 'map(.hits) == [3]'
}

# recipe LINE...: writes $TMP/recipe, which starts in the directory of $LSEEK.
recipe() {
	printf '%s\n' "cd events/$LSEEK" "$@" >"$TMP/recipe"
}

@test "a workload and other lines that change no table are skipped with a note, and never run" {
	recipe "echo '$TRIGGER' > trigger" "touch $TMP/ran" "echo 1 > $TMP/ran" 'cat hist' 'cat hist_debug' 'cat trace'
	hist_json -f "$TMP/recipe" -- "$STORM" 1 6 1 lseek
	check 'map(.hits) == [6]'
	[[ ! -e $TMP/ran && $(grep -o 'line [0-9]*: skipped' "$ERR" | tr -dc 0-9) == 3467 ]]
}

@test "the run's time passes where the triggers count, and tables that no line prints are not lost" {
	recipe "echo '${TRIGGER/ if/:pause if}' > trigger" 'cat hist' "echo '${TRIGGER/ if/:cont if}' >> trigger" \
		'./workload' "echo '${TRIGGER/ if/:pause if}' >> trigger" 'cat hist'
	hist_json -f "$TMP/recipe" -- "$STORM" 1 6 1 lseek
	check 'map([.hits, .paused]) == [[0, true], [6, true]]'
	# With no workload before it, the pause is part of the set-up.
	sed -i /workload/d "$TMP/recipe"
	hist_json -f "$TMP/recipe" -- "$STORM" 1 6 1 lseek
	check 'map(.hits) == [0, 0]'
	recipe "echo '$TRIGGER' > trigger" "echo 'hist:keys=fd if fd == 999' >> trigger" 'cat hist_debug' \
		"echo '!$TRIGGER' >> trigger" 'echo > trigger'
	hist_json -f "$TMP/recipe" -- "$STORM" 1 6 1 lseek
	check 'map(.hits) == [6, 6]'
}

@test "a command starts when time passes, not at a table that is printed before it" {
	local prints ending
	mapfile -t prints < <(yes 'cat hist' | head -n 500)
	for ending in ./workload 'sleep 20'; do
		recipe "echo '${TRIGGER/ if/:pause if}' > trigger" "${prints[@]}" \
			"echo '${TRIGGER/ if/:cont if}' >> trigger" "$ending" 'cat hist'
		hist_json -f "$TMP/recipe" -- "$STORM" 1 6 1 lseek
		check 'length == 501 and .[-1].hits == 6'
	done
}

@test "on a terminal, a recipe that would end at once counts until Ctrl-C" {
	recipe "echo '$TRIGGER' > trigger" 'cat hist' "echo '!$TRIGGER' > trigger"
	hist_json -f "$TMP/recipe"
	grep -q 'no time has passed' "$ERR"
	mkfifo "$TMP/keys"
	exec {KEYS_FD}<>"$TMP/keys"
	: >"$ERR"
	spawn script -qefc "exec '$WAKELAT' hist --json -f '$TMP/recipe' -o '$OUT'" /dev/null <"$TMP/keys" >>"$ERR"
	wait_until grep -q '^Tracing.*Ctrl-C' "$ERR"
	"$STORM" 1 6 1 lseek
	printf '\003' >&"$KEYS_FD"
	reap "$SPAWNED"
	check 'map(.hits) == [6]'
}

@test "snapshot() is accepted with a note, and leaves the other actions as they are" {
	hist_json "$LSEEK" 'hist:keys=fd:o=offset:onmax($o).save(whence):onmax($o).snapshot() if fd == 999' -- "$STORM" 1 6 6 lseek
	check '.[0].rows | map([.hitcount, (.tracked | map(.max))]) == [[6, [5]]]'
	grep -q 'no snapshot is taken' "$ERR"
}

@test "enable_hist and disable_hist switch an event's tables, as often as their count allows" {
	local on="enable_hist:${LSEEK/\//:}" off="disable_hist:${LSEEK/\//:}"
	# Five rounds through the offsets 0 to 9.
	hist_json "$LSEEK" 'hist:keys=offset:sort=offset:pause if fd == 999' "$LSEEK" 'hist:keys=whence if fd == 999' \
		"$LSEEK" "$on:2 if fd == 999 && offset == 7" syscalls/sys_exit_lseek "$off" -- "$STORM" 1 50 10 lseek
	check 'map([.hits, .paused]) == [[2, true], [3, true]] and .[0].rows[0].keys.offset == 7'
	# From the exec of one program on. The string has no quotes, as in the kernel's documentation.
	hist_json "$LSEEK" 'hist:keys=fd:pause if fd == 999' sched/sched_process_exec "$on if filename==$STORM" \
		-- sh -c 'cp "$0" "$1"; "$1" 1 7 1 lseek; "$0" 2 20 1 lseek' "$STORM" "$TMP/other"
	check 'map([.hits, .paused]) == [[40, false]]'
}

@test "on a stream, pause and cont override what enable_hist did" {
	start_live
	tell "echo 'disable_hist:${LSEEK/\//:}:1 if fd == 999 && offset == 2' >> trigger"
	"$STORM" 1 10 5 lseek
	tell
	tell "echo '${TRIGGER/ if/:cont if}' >> trigger"
	"$STORM" 1 10 5 lseek
	tell "echo '${TRIGGER/ if/:pause if}' >> trigger"
	"$STORM" 1 10 5 lseek
	tell
	end_live
	check 'map([.hits, .paused]) == [[0, false], [2, true], [2, false], [12, true], [12, true]]'
}
