# Real programs and their own suites behave the same under a forced spin. `make test-shim` runs this.
# BUDGETS lists the spins to force, in nanoseconds; "flip" changes the budget every millisecond.

load ../system/helpers
load ../system/fixed_governor

HERE=$BATS_TEST_DIRNAME
BUDGETS=${BUDGETS:-flip 200000}

has_spun() {
	echo "# $1: $WON spins won, $LOST lost, by $JOINED clients" >&3
	((LOST > 0)) && [[ $WON -gt 0 || -v NEVER_WINS ]]
}

# passes COMMAND...
passes() {
	local budget
	for budget in $BUDGETS; do
		preloaded "$budget" timeout -s KILL 600 "$@" 2>"$ERR" || fail "under $budget: $(tail -n 40 "$OUT" "$ERR")"
		has_spun "$budget"
		[[ ! -v EXPECTED || $(head -n -1 "$OUT") == "$EXPECTED" ]] || fail "under $budget: $(<"$OUT")"
	done
}

# prints_the_same COMMAND...
prints_the_same() {
	EXPECTED=$("$@")
	[[ $EXPECTED ]]
	passes "$@"
}

# start_server SPIN_NS|flip COMMAND...: as nobody, who can write in $OPEN.
start_server() {
	RUN_DIR=$OPEN SHIM=$OPEN/shim.so start_preloaded "$1" "${AS_NOBODY[@]}" "${@:2}"
}

setup() {
	needs_root
	needs_cpus 2
	AS_NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	OPEN=$(mktemp -d /tmp/wakelat-test-XXXXXX)
	on_teardown rm -r "$OPEN"
	cp "$SHIM" "$OPEN/shim.so"
	chown 65534 "$OPEN"
	cd "$OPEN" || return
}

@test "CPython's tests of threads, queues, polls and signals" {
	/usr/bin/python3 -c 'import test.test_threading' || skip "needs CPython's tests"
	passes /usr/bin/python3 -m test test_threading test_thread test_threading_local test_threadsignals \
		test_threadedtempfile test_queue test_poll test_epoll test_selectors test_fork1 \
		test_asyncio.test_events test_asyncio.test_threads
	grep -q 'Tests result: SUCCESS' "$OUT"
}

@test "a JVM" {
	needs_programs javac
	javac -d "$TMP" "$HERE/Sums.java"
	prints_the_same java -XX:+UseG1GC -cp "$TMP" Sums
}

@test "Node" {
	needs_programs node
	prints_the_same node "$HERE/sums.js"
}

@test "Rust's channels and condition variables" {
	needs_programs rustc
	rustc -O -o "$TMP/sums" "$HERE/sums.rs"
	prints_the_same "$TMP/sums"
}

@test "C++'s atomic::wait and futures" {
	needs_programs g++
	g++ -std=c++20 -O1 -pthread -o "$TMP/sums" "$HERE/sums.cc"
	prints_the_same "$TMP/sums"
}

@test "libgc, which suspends threads by signal" {
	[[ -e /usr/include/gc.h ]] || skip "needs libgc-dev"
	cc -O1 -pthread -o "$TMP/collector" "$HERE/collector.c" -lgc
	BUDGETS="$BUDGETS 1000" GC_MARKERS=2 passes "$TMP/collector" 2000
}

@test "stress-ng, with its own checks" {
	needs_programs stress-ng
	printf '%s 1\n' futex sem mutex pthread poll eventfd timerfd signal sigsuspend vfork prctl seccomp >"$TMP/job"
	printf '%s\n' 'run sequential' 'timeout 1' verify >>"$TMP/job"
	# Its futex words never change, and its other waits are long.
	NEVER_WINS=1 passes stress-ng --job "$TMP/job"
}

@test "PostgreSQL keeps pgbench's books, cancels a query, and stops cleanly" {
	local bin budget
	bin=$(find /usr/lib/postgresql -name initdb -printf '%h\n' 2>/dev/null | sort -V | tail -n 1)
	[[ $bin ]] || skip "needs postgresql"
	export PGHOST=$OPEN PGUSER=test PGDATABASE=postgres
	"${AS_NOBODY[@]}" "$bin/initdb" --no-sync -U test -D data >/dev/null
	for budget in $BUDGETS; do
		start_server "$budget" "$bin/postgres" -D data -k "$OPEN" -c listen_addresses= -c fsync=off
		wait_until "$bin/pg_isready" -q
		"$bin/pgbench" -iq
		"$bin/pgbench" -c 4 -t 500
		[[ $("$bin/psql" -Atc 'select count(*), sum(delta) = (select sum(abalance) from pgbench_accounts)
			from pgbench_history') == '2000|t' ]]
		run -1 "$bin/psql" -c 'set statement_timeout = 5' -c 'select pg_sleep(60)'
		[[ $output == *'canceling statement due to statement timeout'* ]]
		stop_preloaded INT
		has_spun "$budget"
	done
}

@test "Redis counts every request, and saves from a forked child" {
	local budget cli=(redis-cli -s "$OPEN/redis")
	needs_programs redis-server redis-benchmark
	for budget in $BUDGETS; do
		rm -f dump.rdb
		start_server "$budget" taskset -c 0 redis-server --port 0 --unixsocket "$OPEN/redis" --save ''
		wait_until "${cli[@]}" ping
		taskset -c 1 redis-benchmark -s "$OPEN/redis" -q -c 2 -n 20000 incr count
		[[ $("${cli[@]}" get count) == 20000 ]]
		"${cli[@]}" bgsave
		wait_until test -s dump.rdb
		stop_preloaded TERM
		has_spun "$budget"
	done
}

@test "nginx answers every request through reloads" {
	local budget client
	PATH=$PATH:/usr/sbin
	needs_programs nginx curl
	cat >nginx.conf <<-END
		daemon off; worker_processes 2; pid nginx.pid; error_log nginx.log notice;
		events {}
		http { access_log off; server { listen unix:$OPEN/http; return 200 "ok\n"; } }
	END
	for budget in $BUDGETS; do
		rm -f nginx.log
		start_server "$budget" nginx -p "$OPEN" -e nginx.log -c nginx.conf
		wait_until curl -s --unix-socket http http://test/
		spawn curl -sS --unix-socket http 'http://test/[1-20000]' >"$TMP/answers"
		client=$SPAWNED
		wait_until test -s "$TMP/answers"
		kill -HUP "$SERVER"
		wait_until awk '/exited with code 0/ { n++ } END { exit n < 2 }' nginx.log
		reap "$client"
		(($(grep -cx ok "$TMP/answers") == 20000))
		stop_preloaded QUIT
		has_spun "$budget"
	done
}
