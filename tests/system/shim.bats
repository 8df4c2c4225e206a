# The preload shim, under a governor whose decisions are fixed.

load helpers
load fixed_governor

# bats test_tags=any-load
@test "the C library itself passes the shim's tests, and so does the shim with no governor" {
	local preload
	for preload in '' "$SHIM"; do
		WAKELAT_DIR=$TMP LD_PRELOAD=$preload "$PROGRAMS/posix_sem" timeouts interrupted cancelled
		WAKELAT_DIR=$TMP LD_PRELOAD=$preload "$PROGRAMS/posix_cond" timeouts cancelled owner-dies crowds
		WAKELAT_DIR=$TMP LD_PRELOAD=$preload "$PROGRAMS/posix_poll" timeouts interrupted masks ignored jumps cancelled errors
		WAKELAT_DIR=$TMP LD_PRELOAD=$preload "$PROGRAMS/futex_calls" timeouts errors woken others
	done
}

# bats test_tags=host-only
@test "semaphores keep errno, timeouts, signals and cancellation" {
	needs_cpus 2
	shimmed 200000 posix_sem timeouts interrupted cancelled
	((LOST > 0))
	shimmed flip posix_sem handoffs
	((WON > 0 && LOST > 0))
}

# bats test_tags=any-load
@test "a library after the shim still sees sem_timedwait" {
	build_subject shift_clock
	governed 2000 env LD_PRELOAD="$SHIM $BATS_FILE_TMPDIR/shift_clock.so" "$PROGRAMS/posix_sem" await-shim timeouts
	((JOINED == 1))
}

# $ORIGIN is the directory of whoever calls dlopen(), which must still be the program.
# shellcheck disable=SC2016
# bats test_tags=any-load
@test "a signal from code that is bound past the shim is not lost" {
	local way
	build_subject signaller
	cp "$PROGRAMS/bound_apart" "$BATS_FILE_TMPDIR"
	for way in deep namespace libc handle; do
		preloaded 1000000 "$BATS_FILE_TMPDIR/bound_apart" $way '$ORIGIN/signaller.so'
		((WON + LOST > 0))
	done
}

@test "condition variables keep timeouts, cancellation and mutex errors" {
	local budget
	for budget in 200000 flip; do
		shimmed $budget posix_cond timeouts cancelled owner-dies crowds
		((LOST > 0))
	done
}

# bats test_tags=host-only
@test "a signal after the unlock is not lost, in either symbol version" {
	needs_cpus 2
	local version
	for version in handoffs old-version; do
		shimmed flip posix_cond $version
		((WON > 0 && LOST > 0))
	done
}

# bats test_tags=any-load
@test "process-shared objects pass straight through" {
	local program
	for program in posix_sem posix_cond; do
		shimmed 40000 $program shared
		((WON == 0 && LOST == 0 && PARKED == 0 && JOINED == 1))
	done
}

@test "polls keep timeouts, errors, signal masks and cancellation" {
	local case
	for case in timeouts interrupted masks ignored jumps cancelled; do
		shimmed 1000000 posix_poll $case
		((WON + LOST > 0)) || fail "$case did not spin"
	done
	shimmed 0 posix_poll timeouts interrupted masks ignored jumps cancelled errors
	((WON + LOST == 0 && PARKED > 0))
}

# bats test_tags=any-load
@test "a call that fails or is ready at once is not reported as a wait" {
	local budget
	for budget in 0 40000; do
		shimmed $budget posix_poll ready
		((WON + LOST + PARKED == 0))
		shimmed $budget futex_calls errors others
		((WON + LOST + PARKED == 0))
	done
	shimmed 40000 posix_poll errors
	((WON + LOST + PARKED == 0))
}

# bats test_tags=any-load
@test "futex waits keep timeouts, wakes and signals" {
	shimmed 200000 futex_calls timeouts woken
	((LOST > 0))
}

# bats test_tags=host-only
@test "polls and futex waits lose no wakeup while the budget keeps changing" {
	needs_cpus 2
	local program
	for program in posix_poll futex_calls; do
		shimmed flip $program handoffs
		((WON > 0 && LOST > 0 && PARKED > 0))
	done
}

# bats test_tags=any-load
@test "a signal never blocks on a suspended thread that waits on another variable" {
	shimmed 1000 bystanders stop-the-world
	((PARKED > 200))
}

# bats test_tags=any-load
@test "a process that hardly waits opens no socket, nor does a forked child" {
	command -v strace >/dev/null || skip "needs strace"
	local trace=(strace -f -e trace=socket -o "$TMP/calls" -E LD_PRELOAD="$SHIM")
	governed 40000 "${trace[@]}" "$PROGRAMS/bystanders" wait-seldom fork wait-seldom exec wait-seldom
	run -1 grep 'socket(' "$TMP/calls"
	governed 40000 "${trace[@]}" "$PROGRAMS/bystanders" await-shim fork wait-often
	(($(grep -c 'socket(' "$TMP/calls") == 1 && JOINED == 1 && PARKED == 200))
}

# bats test_tags=any-load
@test "a seccomp filter that forbids sockets kills nothing" {
	local forbid
	for forbid in forbid-by-prctl forbid-by-syscall forbid-unseen; do
		preloaded 40000 "$PROGRAMS/bystanders" $forbid wait-often fork wait-often exec wait-often
		((JOINED == 0))
		shimmed 40000 bystanders $forbid fork wait-often exec wait-often
		[[ $forbid == forbid-unseen ]] || ((WON + LOST + PARKED == 0))
	done
	WAKELAT_SECCOMP=1 preloaded 40000 "$PROGRAMS/bystanders" allow-all exec forbid-unseen wait-often
	# The filter does bite.
	ulimit -c 0
	WAKELAT_SECCOMP=all run -159 preloaded 40000 "$PROGRAMS/bystanders" forbid-by-prctl wait-often
}

# bats test_tags=any-load
@test "it takes part under the seccomp filters that are vouched for" {
	WAKELAT_SECCOMP=all preloaded 40000 "$PROGRAMS/bystanders" allow-all await-shim wait-often
	((PARKED == 200))
	WAKELAT_SECCOMP=1 preloaded 40000 "$PROGRAMS/bystanders" allow-all exec await-shim wait-often
	((PARKED == 200))
}

# bats test_tags=any-load
@test "its socket never takes descriptor 0" {
	preloaded 40000 "$PROGRAMS/bystanders" fork reopen-input await-shim
	((JOINED == 1))
}

# runs_as_built COMPILER FLAG...: sets JOINED. A shell starts it, so nothing has looked at the file.
runs_as_built() {
	command -v "$1" >/dev/null || skip "needs $1"
	"$@" -g -pthread "$ROOT/tests/subjects/ping_pong.c" -o "$TMP/app"
	# A sanitizer cannot place its shadow memory under the widest address randomisation.
	preloaded 1000 setarch -R sh -c "$TMP/app" 2>"$ERR" || fail "$*: $(<"$ERR")"
	[[ $(head -n 1 "$OUT") == ran && ! -s $ERR ]] || fail "$*: $(<"$ERR")"
}

# bats test_tags=host-only,any-load
@test "it takes part beside AddressSanitizer" {
	local compiler
	for compiler in gcc clang; do
		runs_as_built $compiler -fsanitize=address
		((JOINED == 1))
	done
}

# bats test_tags=host-only,any-load
@test "it stays out beside ThreadSanitizer, which finds no race" {
	local compiler
	for compiler in gcc clang; do
		runs_as_built $compiler -fsanitize=thread
		((JOINED == 0))
	done
}

# bats test_tags=host-only,any-load
@test "it stays out of a program built with musl, which runs" {
	runs_as_built musl-gcc
	((JOINED == 0))
	# As a distribution builds it.
	cc -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -D_GNU_SOURCE -iquote "$ROOT/user" -I"$ROOT/bpf"{,/sched} \
		-shared -fPIC -Wl,--version-script="$ROOT/user/client/preload/preload.map" \
		"$ROOT"/user/client/{link,spin,handshake}.c "$ROOT"/user/client/preload/*.c -o "$TMP/fortified.so"
	SHIM=$TMP/fortified.so runs_as_built musl-gcc
	SHIM=$TMP/fortified.so runs_as_built cc
	((JOINED == 1))
}

# configure_nginx ANSWER
configure_nginx() {
	cat >"$TMP/nginx.conf" <<-END
		daemon off; user root; pid $TMP/nginx.pid; error_log $TMP/nginx.log notice;
		events {}
		http {
			access_log off; keepalive_timeout 1h;
			server { listen unix:$TMP/http; return 200 $1; }
		}
	END
}

nginx_answers() {
	[[ $(curl -s --unix-socket "$TMP/http" http://test/) == "$1" ]]
}

# bats test_tags=host-only
@test "a signal during its spin reaches nginx's worker, and nginx reloads" {
	local worker
	PATH=$PATH:/usr/sbin
	needs_programs nginx curl
	configure_nginx old
	# A spin cannot be won on the CPU that the client needs.
	needs_cpus 2
	stay_on_cpu_0
	start_preloaded 1000000 taskset -c 1 nginx -e "$TMP/nginx.log" -c "$TMP/nginx.conf"
	wait_until nginx_answers old
	worker=$(pgrep -P "$SERVER")
	spawn "$PROGRAMS/ask_then_signal" "$TMP/http" "$worker" "$(kill -l USR1)"
	wait_until grep -q "$worker#$worker: reopening logs" "$TMP/nginx.log"
	configure_nginx new
	spawn "$PROGRAMS/ask_then_signal" "$TMP/http" "$SERVER" "$(kill -l HUP)"
	wait_until grep -q "worker process $worker exited with code 0" "$TMP/nginx.log"
	nginx_answers new
	stop_preloaded QUIT
	((WON > 0))
}
