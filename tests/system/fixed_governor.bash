# Shared by the tests that run clients under a governor whose decisions are fixed.
# shellcheck disable=SC2034,SC2153,SC2154 # the variables come from helpers.bash, and go to the tests

SHIM=$BUILD/libwakelat-preload.so

# governed SPIN_NS|flip COMMAND...: sets WON, LOST, PARKED, JOINED and PROGRESS.
governed() {
	needs_root
	"$PROGRAMS/fixed_governor" "$TMP" "$@" >"$OUT" || return
	read -r WON LOST PARKED JOINED PROGRESS < <(tail -n 1 "$OUT")
}

# preloaded SPIN_NS|flip COMMAND...
preloaded() {
	governed "$1" env LD_PRELOAD="$SHIM" "${@:2}"
}

# shimmed SPIN_NS|flip PROGRAM CASE...: the cases begin once the shim has joined.
shimmed() {
	preloaded "$1" "$PROGRAMS/$2" await-shim "${@:3}"
}

kill_group() {
	kill -KILL -- "-$1" 2>/dev/null || true
}

# start_preloaded SPIN_NS|flip COMMAND...: in the background. Its own pid is in $SERVER.
start_preloaded() {
	needs_root
	spawn setsid "$PROGRAMS/fixed_governor" "${RUN_DIR:-$TMP}" "$1" env LD_PRELOAD="$SHIM" "${@:2}" >"$TMP/counts" 2>"$ERR"
	GOVERNOR=$SPAWNED
	on_teardown kill_group "$GOVERNOR"
	SERVER=$(wait_until pgrep -P "$GOVERNOR")
}

# stop_preloaded SIGNAL: the command must exit with 0. Sets what governed() does.
stop_preloaded() {
	kill "-$1" "$SERVER"
	reap "$GOVERNOR" || fail "the server exited with $?: $(<"$ERR")"
	read -r WON LOST PARKED JOINED PROGRESS < <(tail -n 1 "$TMP/counts")
}

needs_programs() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "needs $program"
	done
}
