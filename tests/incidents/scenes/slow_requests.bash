# A service answers slowly, or not at all, for a reason inside it.
# shellcheck disable=SC2034 # the runner reads these variables

COLLECTOR='GC Thread#[0-9]+|VM Thread'

scene node-blocked-loop requests 'the event loop is blocked for 100 ms in each second'
node-blocked-loop() {
	needs node || return 0
	use_node block
	load -r 200 -c 32 -w 100 "$API_AT" http /
	ask_long "$API"
	expect long-run thread=node
	share slowest long-run 95
	agrees_with_client
	holds '.client_p99 > 70 and .client_p50 < 10'
}

scene redis-keys requests 'another client runs KEYS over a million keys, twice a second'
redis-keys() {
	use_redis 1
	undo redis_command flushall
	redis_command eval "for i = 1, 1000000 do redis.call('set', 'item:' .. i, '') end" 0
	start maintenance.service 0 redis-cli -r -1 -i 0.4 keys 'order:*'
	load -r 200 -c 32 "$REDIS_AT" redis 'incr visits'
	ask_long "$REDIS"
	expect long-run thread=redis-server
	# KEYS is a request too, and its own work makes it slow.
	allow work
	share slowest 'long-run|work' 95
	holds '.client_p99 > 40 and .client_p50 < 10'
}

redis_command() {
	redis-cli -e "$@" >/dev/null
}

scene java-full-collections requests 'a full collection each second'
java-full-collections() {
	needs java javac || return 0
	use_java 1 3000000
	load -r 200 -c 48 -w 200 "$API_AT" http /
	ask_long "$API"
	expect pause thread="$COLLECTOR"
	share slowest pause 92
	agrees_with_client
	holds '.client_p99 > 60 and .client_p50 < 10'
}

scene java-collector-throttled requests 'a quota of 0.15 CPUs makes each full collection several times as long'
java-collector-throttled() {
	needs java javac || return 0
	use_java 1 1000000
	load -r 100 -c 48 -w 100 "$API_AT" http /
	limit_cpu "$API" 15
	ask_long "$API"
	expect pause thread="$COLLECTOR" chain="$COLLECTOR:throttled"
	allow throttled cgroup="$API"
	allow stall
	# The quota also stops threads that hold one of the runtime's locks, or one that such a thread needs.
	allow blocked chain='.*:throttled'
	allow blocked chain='.*:lock,.*:throttled'
	agrees_with_client
	holds '.client_p99 > 120 and .throttled > 0.1 * .window'
}

# The lock lets about 150 requests through in a second, so all 24 connections soon wait for it.
call_under_lock() {
	load -r 300 -c 24 -w 100 "$API_AT" http /locked/sleep/6
	ask_long "$API"
	allow backend peer="$BACKEND_AT"
	agrees_with_client
	holds '.client_p99 > 120'
}

scene java-synchronized requests 'each request makes a call of 6 ms inside one synchronized block'
java-synchronized() {
	needs java javac || return 0
	use_backend
	use_java 1
	call_under_lock
	expect blocked chain=worker:backend,...
	share slowest lock 95
}

scene go-mutex requests 'each request makes a call of 6 ms under one sync.Mutex'
go-mutex() {
	needs go || return 0
	use_backend
	use_go
	call_under_lock
	expect internal
	share typical 'internal|unknown' 93
}

scene python-interpreter-lock requests "a thread computes, and a request needs the interpreter's lock ten times"
python-interpreter-lock() {
	use_python 0,1 127.0.0.1 compute
	load -r 8 "$API_AT" http /naps/10
	ask_long "$API"
	expect blocked chain=cruncher:running
	allow cpu-bound
	share typical lock 92
	agrees_with_client
	holds '.client_p50 > 45'
}

scene rust-mutex requests 'a thread in the background computes under a Mutex, for 150 ms in each 500'
rust-mutex() {
	needs rustc || return 0
	use_rust 0,1 "$API_PORT"
	load -r 100 -c 24 "$API_AT" http /
	ask_long "$API"
	expect blocked chain=refresher:running via=worker
	share slowest lock 97
	agrees_with_client
	holds '.client_p99 > 120 and .client_p50 < 10'
}

scene mariadb-row-lock requests 'a transaction sleeps for 300 ms with a hot row locked, twice a second'
mariadb-row-lock() {
	local sale='update shop.stock set sold = sold + 1 where id = 1'
	needs mariadbd mariadb || return 0
	use_mariadb
	load -r 50 -c 4 "$MARIADB_AT" mysql "$sale"
	side_load -r 2 "$MARIADB_AT" mysql "begin not atomic start transaction; $sale; do sleep(0.3); commit; end"
	ask_long "$MARIADB"
	expect blocked chain='mariadbd|one_connection:timer'
	# The transaction that sleeps is a slow request too.
	allow internal
	share slowest 'lock|timer' 97
	holds '.client_p99 > 200'
}

# has_sessions COUNT CONDITION
has_sessions() {
	(($(sql "select count(*) from pg_stat_activity where $2") >= $1))
}

# pgbench writes its log only once its transactions have ended.
end_session_then() {
	sql "select pg_terminate_backend($1)" >/dev/null
	"${@:2}"
}

# forget_transaction HOST
forget_transaction() {
	local sale='update pgbench_branches set bbalance = bbalance + 1 where bid = 1;'
	echo "$sale" >"$WORK/sale.sql"
	pgbench_load -h "$1" -c 4 -R 100 -f "$WORK/sale.sql"
	wait_until has_sessions 4 "query = '$sale'"
	PGHOST=$1 session maintenance.service 'begin;' "$sale" '\sleep 600 s'
	CLIENT_REPORT=(end_session_then "$SESSION" "${CLIENT_REPORT[@]}")
	wait_until has_sessions 4 "wait_event_type = 'Lock'"
	ask_long "$POSTGRES"
	expect unanswered
	allow blocked
	figures '.[-1] | .requests.open == 4 and .requests.oldest_open_ns > 0.95 * (.end_ns - .start_ns)'
	holds '.client_count == 0'
}

scene postgres-forgotten-tcp requests 'a forgotten transaction holds a hot row, since before the question'
postgres-forgotten-tcp() {
	use_postgres 1
	forget_transaction 127.0.0.1
}

scene postgres-forgotten-unix requests 'the same, over the Unix socket'
postgres-forgotten-unix() {
	use_postgres 1
	forget_transaction "$PGHOST"
}

has_backlog() {
	local queued
	read -r _ queued _ < <(ss -Hltn "sport = :$1")
	((queued >= $2))
}

scene backlog-of-stopped-server requests 'four requests wait to be accepted by a server that a signal has stopped'
backlog-of-stopped-server() {
	use_python
	kill -STOP "$PID"
	wait_until grep -q '^State:.T' "/proc/$PID/status"
	load -c 4 -w 0 "$API_AT" http /
	wait_until has_backlog "$API_PORT" 4
	ask_long "$API"
	expect unanswered
	allow blocked
	says stopped
	figures '.[-1].requests.open == 4'
	holds '.client_count == 0 and .run == 0'
}

scene python-heavy-requests requests 'each request computes for 60 ms, and none waits for another'
python-heavy-requests() {
	use_python
	load -r 8 "$API_AT" http /work/60
	ask_long "$API"
	expect work
	share typical work 97
	agrees_with_client
	holds '.client_p50 > 60 and .client_p50 < 68'
}

scene gunicorn-saturated requests 'two workers take 20 ms for a request, and 28 more wait in the backlog'
gunicorn-saturated() {
	needs gunicorn || return 0
	use_gunicorn
	load -r 300 -c 30 -n -w 60 "$API_AT" http /sleep/20
	ask_long "$API"
	expect saturated busy=workers
	share typical queue 93
	agrees_with_client
	holds '.client_p50 > 250'
}

scene cpu-saturated requests 'twelve requests of 10 ms at a time on one CPU, with workers to spare'
cpu-saturated() {
	act "$API" 1 "worker*16:accept=$API_PORT,work=10ms,reply"
	load -r 300 -c 12 -n -w 30 "$API_AT" http /
	ask_long "$API"
	expect saturated busy=cpus
	allow 'own-threads|stall' behind=worker
	allow pinned
	share typical 'contention|queue' 92
	agrees_with_client
	holds '.client_p50 > 80 and .run > 0.85 * .window'
}

scene log-pipe-unread requests "nobody reads the service's log pipe, since before the question"
log-pipe-unread() {
	make_pipe
	act shipper.service 0 "shipper:park,drain=$PIPE"
	local reader=$PID
	use_python
	local service=$PID
	load -r 200 -c 4 "$API_AT" http "/log/$PIPE"
	wait_until is_waiting_in "$service" pipe_write 4
	ask_long "$API"
	expect blocked chain='actor|shipper:.*' pid="$reader"
	allow unanswered
	figures '.[-1].requests.open == 4'
	holds '.client_count == 0'
}

# The lock on an address space, or a function that takes it for munmap.
MMAP_LOCK='.*(mmap|munmap|vma).*'

scene mmap-lock-own-thread requests 'another thread fills 384 MiB under mmap_lock, which each request needs'
mmap-lock-own-thread() {
	act "$API" 0,1 "server:accept=$API_PORT,unmap=256,reply" loader:sleep=1200ms,populate=384
	load -r 50 -c 24 -n "$API_AT" http /
	ask_long "$API"
	expect kernel-lock lock="$MMAP_LOCK" chain=loader:running
	share slowest kernel-lock 95
	agrees_with_client
	holds '.client_p99 > 60'
}

scene fsync-beside-backup requests 'each request calls fsync, while a backup fills the same disk'
fsync-beside-backup() {
	needs_disk || return 0
	undo rm -f "$WORK/journal" "$WORK"/backup.{1..4}
	use_python
	load -r 20 "$API_AT" http "/commit/$WORK/journal"
	act backup.service 0 "backup:dump=$WORK/backup."{1..4}
	ask_long "$API"
	expect disk syscall=fsync
	says backup
	share slowest disk 95
	agrees_with_client
	holds '.client_p50 > 20 and .client_p99 > 50'
}
