# `wakelat serve` on the stage of stage.bash, and crowds of cgroups for it.
# shellcheck disable=SC2034 # the callers read these variables

# start_serve ARGS...: on CPU 0, until the scene ends. Its pid is in $SERVE_PID.
start_serve() {
	start wakelat.service 0 "$WAKELAT" serve --pin-dir "$WORK/no-pins" "$@"
	SERVE_PID=$PID
	wait_until has_said '^Tracing'
}

# scrape FILE
scrape() {
	curl -sSf --noproxy '*' -o "$1" http://127.0.0.1:9477/metrics
}

# exports PATTERN
exports() {
	scrape "$WORK/metrics" && grep -q "$1" "$WORK/metrics"
}

# start_crowd CGROUPS THREADS [SECONDS]: each thread wakes once in that time (1).
start_crowd() {
	make_group crowd.slice
	start crowd-maker.service 0,1 "$ROOT/build/tests/crowd" "${TOP[v2]}/crowd.slice" "$1" "$2" "${3:-1}s"
	undo stop "$PID" TERM
	wait_until has_said ready
}
