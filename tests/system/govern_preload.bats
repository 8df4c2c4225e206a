# govern --preload, and the closing report.

load helpers
load govern

# bats test_tags=host-only
@test "an unmodified program spins, also as another user who cannot reach the shim's file" {
	mkdir -m 700 "$OPEN/closed"
	cp "$WAKELAT" "$BUILD/libwakelat-preload.so" "$OPEN/closed"
	WAKELAT=$OPEN/closed/wakelat start_tracer "${GOVERN[@]}" --preload --user nobody --json -i 50ms -- "$GOVERNED" pair
	wait_until reported '.spins_won > 0'
	stop_tracer
	check 'last.groups[0] | .clients.joined == 1 and .summary.short_share > 0 and .summary.won_share > 0'
	check '[.[] | select(.groups[0].summary)] | length == 1'
}

# Under emulation its waits can be too few or too long for the verdict.
# bats test_tags=host-only
@test "with --never nothing spins, and the report still has the waits" {
	start_tracer "${GOVERN[@]}" --preload --never --max-spin 1ms --json -i 50ms -- "$GOVERNED" pair
	wait_until reported '.periods > 30'
	stop_tracer
	check 'all(.groups[0] | .state == "off" and .spins_won + .spins_lost == 0 and .worker_spin_ns == 0)'
	check 'last.groups[0].summary | .verdict == "try" and .won_share == null and .spinning.ns == 0 and
		.parked.handoffs_per_s > 0 and .parked.cpus_used > 0 and .parked.cpus_used <= 2'
}

# shellcheck disable=SC2016 # for jq
@test "the probes are detached for a program that parks often, and the report owns up to it" {
	[[ -z ${WAKELAT_VM-} || $(uname -m) != aarch64 ]] || skip "this emulated CPU is too slow to park that often"
	start_tracer "${GOVERN[@]}" --preload --json --record "$TMP/run" -- taskset -c 0 "$GOVERNED" pair
	wait_until awk '/untraced=1/ { detached = 1; next } detached && / cpu_ns=/ { n++ } END { exit !n }' "$TMP/run"
	stop_tracer
	# The waits that the probes missed are counted, and no row runs on while they are off.
	check '.[0] | .groups[0].untraced_ns > 0 and .discarded > 1000 and
		([.rows[].run_ns] | add) < .end_ns - .start_ns'

	start_tracer "${GOVERN[@]}" --preload --json --exact -- taskset -c 0 "$GOVERNED" pair
	wait_until published taskset '.period > 30'
	stop_tracer
	check '.[0].groups[0].untraced_ns == 0'
}

# shellcheck disable=SC2016 # for awk
# bats test_tags=host-only
@test "a thread that has its CPU as the probes go off is not counted as running until the end" {
	start_tracer "${GOVERN[@]}" --preload --json --record "$TMP/run" -- taskset -c 0 "$GOVERNED" pair
	taskset -apc 1 "$TRACER" >/dev/null
	wait_until awk -F ' ns=' '{ ns = /untraced=1/ ? ns + $2 : 0 } END { exit ns < 300e6 }' "$TMP/run"
	stop_tracer
	# A period in which the probes went on or off is untraced as a whole: 10 ms at most, on each side.
	check ".[0] | ([.rows[].run_ns] | add) < .end_ns - .start_ns - .groups[0].untraced_ns +
		$(grep -o 'untraced=1\| cpu_ns' "$TMP/run" | uniq | wc -l) * 20e6"
}

@test "the command's output, status and other preloads are kept" {
	# shellcheck disable=SC2016 # for the inner shell
	LD_PRELOAD=libm.so.6 run -7 --separate-stderr "$WAKELAT" "${GOVERN[@]}" --preload -o "$OUT" \
		-- sh -c 'echo "$LD_PRELOAD"; exit 7'
	[[ $output == "libm.so.6:$BUILD/libwakelat-preload.so" ]]
}

# bats test_tags=host-only
@test "a static or setuid program is named as out of reach" {
	echo 'int main(void) { return 0; }' | cc -static -x c - -o "$TMP/static"
	"$WAKELAT" "${GOVERN[@]}" --preload -- "$TMP/static" >"$OUT" 2>"$ERR"
	grep -q 'static is statically linked, so --preload cannot reach it' "$ERR"
	install -m 4755 -o 65534 /bin/true "$OPEN/setuid"
	"$WAKELAT" "${GOVERN[@]}" --preload -- "$OPEN/setuid" >"$OUT" 2>"$ERR"
	grep -q 'setuid is setuid, so --preload cannot reach it' "$ERR"
}

# bats test_tags=host-only,any-load
@test "a program built with ThreadSanitizer, musl or Go runs, and is named as out of reach" {
	runs_and_is_named() {
		setarch -R "$WAKELAT" "${GOVERN[@]}" --preload -o "$TMP/report" -- "$TMP/app" >"$OUT" 2>"$ERR"
		[[ $(<"$OUT") == ran ]]
		grep -q "app is $1" "$ERR"
	}
	gcc -fsanitize=thread "$ROOT/tests/subjects/ping_pong.c" -o "$TMP/app"
	runs_and_is_named 'built with ThreadSanitizer'
	command -v musl-gcc >/dev/null || skip "needs musl-gcc"
	musl-gcc "$ROOT/tests/subjects/ping_pong.c" -o "$TMP/app"
	runs_and_is_named 'built with musl'
	command -v go >/dev/null || skip "needs go"
	echo 'package main; import "os"; func main() { os.Stdout.WriteString("ran") }' >"$TMP/app.go"
	go build -o "$TMP/app" "$TMP/app.go"
	runs_and_is_named 'written in Go'
}

# bats test_tags=host-only,any-load
@test "a program built with AddressSanitizer joins, even with default options of its own" {
	echo 'const char *__asan_default_options(void) { return "detect_leaks=0"; }' >"$TMP/options.c"
	gcc -fsanitize=address "$ROOT/tests/subjects/ping_pong.c" "$TMP/options.c" -o "$TMP/app"
	setarch -R "$WAKELAT" "${GOVERN[@]}" --preload --json -o "$OUT" -- "$TMP/app" 2>"$ERR" | grep -qx ran
	check 'last.groups[0].clients.joined == 1'
}

@test "a program whose waits go around the shim is told so" {
	"$WAKELAT" "${GOVERN[@]}" --preload -- "$PROGRAMS/posix_sem" shared >"$OUT" 2>"$ERR"
	grep -q 'Verdict:  unknown: none of its waits passed through the shim' "$OUT"
}

@test "a real program gives the same bytes under the shim" {
	command -v zstd >/dev/null || skip "needs zstd"
	seq 1 1000000 >"$TMP/input"
	"$WAKELAT" "${GOVERN[@]}" --preload --json -o "$OUT" -- zstd -c -T2 -B524288 "$TMP/input" 2>"$ERR" |
		cmp - <(zstd -c -T2 -B524288 "$TMP/input")
	check 'last.groups[0].summary.short_share != null'
}

@test "a stopped governor delays no exec, and no wait" {
	command -v strace >/dev/null || skip "needs strace"
	spawn sleep 60
	start_tracer "${GOVERN[@]}" --name stopped -p "$SPAWNED"
	kill -STOP "$TRACER"
	WAKELAT_GROUP=stopped strace -f -o "$TMP/calls" -e trace=socket,recvmsg,poll,clock_nanosleep \
		-E LD_PRELOAD="$BUILD/libwakelat-preload.so" "$PROGRAMS/bystanders" exec wait-often
	kill -CONT "$TRACER"
	grep -q 'socket(AF_UNIX, .*SOCK_NONBLOCK' "$TMP/calls"
	grep -q 'recvmsg(.*EAGAIN' "$TMP/calls"
	run -1 grep -E ' (poll|clock_nanosleep)\(' "$TMP/calls"
}

# bats test_tags=host-only
@test "every member joins at its first try while others flood the socket" {
	local i
	cp "$PROGRAMS/flood" "$PROGRAMS/events" "$OPEN"
	mkfifo "$TMP/go"
	# shellcheck disable=SC2016 # for the inner shell
	start_tracer "${GOVERN[@]}" --name flooded --keys cpu --json -o "$OUT" -- sh -c \
		'read -r _ <"$0"; for i in $(seq 24); do "$@" names; done' "$TMP/go" "${AS_NOBODY[@]}" "$OPEN/events"
	for i in 1 2; do
		spawn "${AS_NOBODY[@]}" "$OPEN/flood" "$WAKELAT_DIR" flooded >"$TMP/flood$i" 2>&1
		wait_until grep -q flooding "$TMP/flood$i"
	done
	echo >"$TMP/go"
	reap "$TRACER"
	check 'last.groups[0].clients | .joined == 24 and .refused > 2000'
}

# bats test_tags=any-load
@test "the verdict names a seccomp filter that keeps the shim out" {
	start_tracer "${GOVERN[@]}" --preload -i 50ms -- "$PROGRAMS/bystanders" forbid-by-prctl stay
	wait_until grep -q staying "$ERR"
	: >"$OUT"
	wait_until grep -aq '^Group' "$OUT"
	stop_tracer
	grep -aq 'Verdict: .* has a seccomp filter' "$OUT" || fail "$(tail -n 5 "$OUT")"
}
