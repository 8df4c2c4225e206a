#!/usr/bin/env bats
# The line that a terminal shows while a command has nothing to report yet.
# bats file_tags=host-only,any-load

load helpers

setup() {
	needs_root
	command -v tmux >/dev/null || skip "needs tmux"
	on_teardown tmux -S "$TMP/tmux" kill-server
}

# in_terminal NAME COLUMNS COMMAND: what it writes there is also in $TMP/NAME.
in_terminal() {
	tmux -S "$TMP/tmux" -f /dev/null new-session -d -s "$1" -x "$2" -y 50 \
		"read -r; $3; echo finished; sleep 600" 3>&-
	tmux -S "$TMP/tmux" pipe-pane -t "$1" "cat >$TMP/$1"
	tmux -S "$TMP/tmux" send-keys -t "$1" Enter
}

# shows NAME PATTERN: the screen is left in $OUT.
shows() {
	tmux -S "$TMP/tmux" capture-pane -p -t "$1" >"$OUT"
	grep -qE "$2" "$OUT"
}

@test "one line counts the time and the waits, and the report leaves no trace of it" {
	spawn sh -c 'while sleep 0.05; do :; done'
	in_terminal wide 200 "$WAKELAT watch -p $SPAWNED -d 10m --json | tee $TMP/json"
	in_terminal narrow 20 "$WAKELAT watch -p $SPAWNED"
	wait_until shows narrow '^([2-9]|[0-9]{2})s so far: '
	[[ $(grep -c 'so far' "$OUT") == 1 ]]
	wait_until shows wide '^([2-9]|[0-9]{2})s so far, 5[0-9]{2}s left: [0-9]+ waits ended, the longest after [0-9.]+[mun]?s$'
	[[ $(grep -c 'so far' "$OUT") == 1 ]]
	local waits
	waits=$(grep -oP '\d+(?= waits ended)' "$OUT")

	kill "$SPAWNED"
	wait_until shows wide '^finished'
	grep -q '^wakelat: the process has ended' "$OUT"
	run ! grep 'so far' "$OUT"
	check "length == 1 and .[0].hits >= $waits" "$TMP/json"
}

# bats test_tags=long
@test "there is none beside reports, slow's lines or a command's output, nor in a file" {
	in_terminal interval 200 "$WAKELAT watch --comm nobody -i 1h -d 1.2"
	in_terminal slow 200 "$WAKELAT slow 1h -d 1.2"
	in_terminal command 200 "$WAKELAT watch -- sleep 1.2"
	in_terminal redirected 200 "$WAKELAT watch -d 1.2 2>&1 | cat"
	for name in interval slow command redirected; do
		wait_until grep -q finished "$TMP/$name"
		grep -q Tracing "$TMP/$name"
		run ! grep -E '[0-9]s so far' "$TMP/$name"
	done
}
