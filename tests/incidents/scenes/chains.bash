# Threads are blocked by another, which something else holds up.

# hold_table LINE...: a session keeps pgbench's table locked while it does this, again and again.
hold_table() {
	session maintenance.service 'begin;' 'lock table pgbench_accounts;' "$@" 'commit;' '\sleep 50 ms'
}

read_table() {
	pgbench_load -c 4 -S -R 200
	holds '.client_worst > 200'
}

scene postgres-lock-sleeps postgres 'a session holds LOCK TABLE through pg_sleep(0.45)'
postgres-lock-sleeps() {
	use_postgres 0,1
	read_table
	hold_table 'select pg_sleep(0.45);'
	ask "$POSTGRES"
	expect blocked chain=postgres:timer pid="$SESSION"
	# The query that sleeps is a slow request too.
	allow internal
}

scene postgres-idle-in-transaction postgres 'the client of the session that holds the lock thinks for 400 ms'
postgres-idle-in-transaction() {
	use_postgres 0,1
	read_table
	hold_table '\sleep 400 ms'
	ask "$POSTGRES"
	expect blocked chain='postgres:poll,pgbench:timer' pid="$SESSION"
}

scene postgres-lock-throttled postgres 'the session that holds the lock is outside the selection, under a quota'
postgres-lock-throttled() {
	use_postgres 0,1
	read_table
	hold_table "do 'declare t timestamptz := clock_timestamp(); begin
		while clock_timestamp() < t + ''350 ms'' loop end loop; end';"
	make_group reports.service
	join reports.service "$SESSION"
	undo join "$POSTGRES" "$SESSION"
	limit_cpu reports.service 10
	# shellcheck disable=SC2034 # the runner reads it
	LIMITED=reports.service
	ask "$POSTGRES"
	expect blocked chain=postgres:throttled pid="$SESSION"
	holds '.throttled > 0.5 * .window'
}

scene client-of-slow-query postgres 'a program waits for queries that sleep in the database'
client-of-slow-query() {
	use_postgres 1
	session app.service 'select pg_sleep(0.3);' '\sleep 5 ms'
	ask app.service
	expect blocked chain=postgres:timer pid="$SESSION"
	holds '.run < 0.05 * .window'
}

scene nginx-slow-backend nginx 'its backend takes 300 ms for each request'
nginx-slow-backend() {
	use_nginx 1
	act backend.service 0 'backend*4:accept=8081,sleep=300ms,reply'
	wrk_load 4 /app
	ask "$NGINX"
	expect backend peer=127.0.0.1:8081 chain=backend:timer
	holds '.client_worst >= 300'
}

# stop_redis_for SECONDS
stop_redis_for() {
	undo kill -CONT "$REDIS_PID"
	kill -STOP "$REDIS_PID"
	wait_until grep -q '^State:.T' "/proc/$REDIS_PID/status"
	[[ $1 == ever ]] || { sleep "$1" && kill -CONT "$REDIS_PID"; }
}

scene redis-stopped 'redis guest' 'stopped by a signal, from before the start'
redis-stopped() {
	use_redis 1
	redis_paced 0.001
	stop_redis_for ever
	ask "$REDIS"
	expect unanswered state=stopped
	expect 'blocked|stopped'
	says stopped
	figures '.[-1] | .blocked_ns.stopped > 0.9 * (.time_ns | add)'
	holds '.run == 0'
}

scene client-of-stopped-redis redis 'a program waits for a Redis that is stopped for 700 ms'
client-of-stopped-redis() {
	use_redis 1
	redis_paced 0.001
	ask "$CLIENTS"
	sleep 0.2
	stop_redis_for 0.7
	expect blocked chain=redis-server:stopped,... pid="$REDIS_PID"
}

# Three threads that need lock 0 every few milliseconds. Each wakes the next as it unlocks.
need_lock() {
	act app.service 0 'request*3:lock=0,unlock=0,sleep=5ms'
	time_actor
	holds '.client_worst > 200'
	# It shares CPU 0 with this script and with `why`, which take much of an emulated CPU.
	[[ ! ${WAKELAT_VM-} ]] || allow 'neighbours|pinned'
}

scene lock-holder-busy 'synthetic guest' 'another service computes for 300 ms under a shared lock'
lock-holder-busy() {
	act indexer.service 1 indexer:lock=0,work=300ms,unlock=0,sleep=50ms
	need_lock
	ask app.service
	expect blocked chain=indexer:running via=request
}

scene lock-holder-starved 'synthetic guest' 'a real-time thread keeps the holder of a lock off its CPU'
lock-holder-starved() {
	act encoder.service 1 chrt -f 50 -- encoder:wait=1,work=350ms
	act indexer.service 1 indexer:lock=0,post=1,work=1ms,unlock=0,sleep=100ms
	need_lock
	ask app.service
	expect blocked chain='indexer:contention,?encoder:running' via=request
}

scene three-links 'synthetic guest' 'a lock behind a lock behind a lock, whose holder is throttled'
three-links() {
	act store.service 1 store:lock=2,work=40ms,unlock=2,sleep=30ms
	limit_cpu store.service 10
	act cache.service 0 cache:lock=1,lock=2,unlock=2,unlock=1,sleep=5ms
	act api.service 0 api:lock=0,lock=1,unlock=1,unlock=0,sleep=5ms
	act app.service 0 request:lock=0,unlock=0,sleep=5ms
	time_actor
	ask app.service
	expect blocked chain=api:lock,cache:lock,store:throttled
	holds '.client_worst > 200'
}
