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
