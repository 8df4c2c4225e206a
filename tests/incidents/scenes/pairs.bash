# Two faults at once. In each scene the first costs at least twice as much time as the second.

scene redis-quota-then-neighbour redis 'throttled for 70 ms in each 100, and behind a hog for 15'
redis-quota-then-neighbour() {
	use_redis 1
	hog batch.service 1
	limit_cpu "$REDIS" 15
	redis_scripts
	ask "$REDIS"
	expect_throttled "$REDIS" 15 redis-server
	expect neighbours behind=sha256sum
	allow pinned
	holds '.throttled > 0.55 * .window and .run < 0.2 * .window'
}

scene neighbour-then-quota synthetic 'three threads wait behind hogs all the time, and one is throttled for half of it'
neighbour-then-quota() {
	hog batch.service 1
	weigh batch.service 900
	act app.service/front 1 'front*3:work=1s'
	act app.service/back 0 back:work=1s
	LIMITED=app.service/back
	limit_cpu $LIMITED 50
	ask app.service
	expect neighbours behind=sha256sum
	expect_throttled $LIMITED 50 back
	allow 'pinned|own-threads|starved'
	holds '.throttled > 0.3 * .window and .throttled < 0.6 * .window and .wait > 0.5 * .window'
}

# lock_and_neighbour WAITERS HELD FREE BUSY: a lock, and threads that get little of a hog's CPU.
lock_and_neighbour() {
	hog batch.service 1
	weigh batch.service 300
	act indexer.service 0 "indexer:lock=0,sleep=$2,unlock=0,sleep=$3"
	act app.service 1 "compute*$4:work=1s"
	act app.service 0 "request*$1:lock=0,unlock=0,sleep=5ms"
	time_actor
	ask app.service
	allow 'pinned|own-threads'
	allow stall behind=sha256sum
	holds '.client_worst > 150 and .wait > 0.5 * .window'
}

scene lock-then-neighbour 'synthetic guest' 'three threads are blocked nearly always, and one waits behind a hog'
lock-then-neighbour() {
	lock_and_neighbour 3 300ms 20ms 1
	expect blocked chain=indexer:timer via=request
	expect neighbours behind=sha256sum
}

scene neighbour-then-lock synthetic 'two threads wait behind a hog, and one is blocked a third of the time'
neighbour-then-lock() {
	lock_and_neighbour 1 200ms 400ms 2
	expect neighbours behind=sha256sum
	expect blocked chain=indexer:timer
}

scene postgres-lock-then-quota postgres 'four sessions wait for a lock, and a fifth is throttled'
postgres-lock-then-quota() {
	use_postgres 0,1
	read_table
	session reports.service 'select count(*) from generate_series(1, 30000);'
	make_group reports-db.service
	LIMITED=reports-db.service
	join $LIMITED "$SESSION"
	undo join "$POSTGRES" "$SESSION"
	limit_cpu $LIMITED 30
	hold_table 'select pg_sleep(0.45);'
	ask "$POSTGRES" -p "$POSTGRES_PID" --children
	expect blocked chain=postgres:timer pid="$SESSION"
	expect_throttled $LIMITED 30 postgres
	allow internal
	allow own-threads
	holds '.throttled > 0.4 * .window'
}
