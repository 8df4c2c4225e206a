# Services that answer well, in the many ways in which requests come and go.
# shellcheck disable=SC2034 # the runner reads these variables

# serves_well GROUP: by the client's clock, no request took much longer than the usual one.
serves_well() {
	ask_long "$1"
	runs_freely
	agrees_with_client
	holds '.client_count > 0 and .client_p50 < 23 and .client_worst < .client_p50 + 15'
}

scene java-young-collections 'requests healthy' 'a pool of threads, and about one young collection a second'
java-young-collections() {
	needs java javac || return 0
	use_java 1
	local log=$LOG
	load -r 300 -c 8 -w 500 "$API_AT" http /
	wait_until grep -q 'Pause Young' "$log"
	serves_well "$API"
}

scene java-idle-pool 'requests healthy' 'forty workers and as many connections, for ten requests a second'
java-idle-pool() {
	needs java javac || return 0
	use_java 1
	# The pool starts a thread for each of its first jobs.
	side_load -r 1000 -c 8 -w 500 "$API_AT" http /
	stop "$PID"
	load -r 10 -c 40 "$API_AT" http /
	serves_well "$API"
}

scene go-light 'requests healthy' "Go's net/http, with its collector at work"
go-light() {
	needs go || return 0
	use_go
	load -r 300 -c 8 -w 50 "$API_AT" http /
	serves_well "$API"
}

scene node-steady-timer 'requests healthy' 'each request waits for a timer of 20 ms'
node-steady-timer() {
	needs node || return 0
	use_node
	load -r 100 -c 8 -w 50 "$API_AT" http /sleep/20
	serves_well "$API"
	share typical 'timer|internal|unknown' 95
}

scene node-tls 'requests healthy' 'requests of 10 ms over TLS'
node-tls() {
	needs node haproxy openssl || return 0
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=shop \
		-keyout - -out - >"$WORK/shop.pem" 2>/dev/null
	use_node tls "$WORK/shop.pem"
	# The client has no TLS, so a tunnel beside it adds that.
	use_haproxy "$CLIENTS" 0 tcp "$BACKEND_PORT" "$API_AT ssl verify none"
	load -r 100 -c 4 -w 50 "$BACKEND_AT" http /sleep/10
	serves_well "$API"
}

scene python-threads 'requests healthy' 'a thread for each connection, and 3 ms of work in each request'
python-threads() {
	use_python
	load -r 60 -c 4 -w 8 "$API_AT" http /work/3
	serves_well "$API"
	share typical work 92
}

scene python-ipv6 'requests healthy' 'requests of 5 ms over IPv6'
python-ipv6() {
	[[ $(ip -6 address show dev lo) ]] || { skip "IPv6 is switched off" && return; }
	use_python 1 ::1
	load -r 100 -c 4 -w 8 "[::1]:$API_PORT" http /sleep/5
	serves_well "$API"
}

scene python-new-connections 'requests healthy' 'a connection and a thread for each request'
python-new-connections() {
	use_python
	load -r 60 -c 4 -n -w 8 "$API_AT" http /sleep/10
	serves_well "$API"
}

scene python-reply-in-pieces 'requests healthy' 'a reply in six writes, over 5 ms'
python-reply-in-pieces() {
	use_python
	load -r 50 -c 2 -w 4 "$API_AT" http /pieces/5/1
	serves_well "$API"
}

scene python-idle-connections 'requests healthy' 'thirty connections that are kept alive and unused, beside a busy one'
python-idle-connections() {
	use_python
	for _ in {1..30}; do
		# Its second request is due in a minute.
		side_load -r 0.016 "$API_AT" http /
	done
	load -r 50 "$API_AT" http /sleep/5
	serves_well "$API"
}

scene gunicorn-light 'requests healthy' 'two workers that are mostly idle'
gunicorn-light() {
	needs gunicorn || return 0
	use_gunicorn
	load -r 40 -c 2 -n -w 20 "$API_AT" http /sleep/10
	serves_well "$API"
}

# A checkpoint that the amount of WAL starts is spread out, and no session waits for it.
start_spread_checkpoint() {
	undo sql_quietly 'alter system reset max_wal_size' 'select pg_reload_conf()' 'drop table orders' checkpoint
	sql_quietly checkpoint "alter system set max_wal_size = '64MB'" 'select pg_reload_conf()' \
		'create table orders as select generate_series(1, 200000)'
	wait_until fill_wal_until_checkpoint
}

is_checkpointing() {
	has_sessions 1 "wait_event = 'CheckpointWriteDelay'"
}

# count_checkpoint REPORT...: adds to a client's counts whether the checkpoint outlasted the question.
count_checkpoint() {
	"$@"
	! is_checkpointing || CLIENT_COUNTS+='"checkpointing":true,'
}

fill_wal_until_checkpoint() {
	is_checkpointing && return
	sql_quietly 'insert into orders values (0)' 'select pg_switch_wal()' 'select pg_sleep(0.1)'
	return 1
}

sql_quietly() {
	sql "$@" >/dev/null
}

scene postgres-checkpoint 'requests healthy' 'queries over TCP while a checkpoint is under way'
postgres-checkpoint() {
	use_postgres 1
	start_spread_checkpoint
	pgbench_load -h 127.0.0.1 -c 4 -S -R 200
	wait_until has_sessions 4 "query like 'SELECT abalance%'"
	CLIENT_REPORT=(count_checkpoint "${CLIENT_REPORT[@]}")
	serves_well "$POSTGRES"
	holds .checkpointing
}

scene mariadb-light 'requests healthy' '200 updates a second'
mariadb-light() {
	needs mariadbd mariadb || return 0
	use_mariadb
	load -r 200 -c 4 -w 20 "$MARIADB_AT" mysql 'update shop.stock set sold = sold + 1 where id = 1'
	serves_well "$MARIADB"
}

scene redis-unix-socket 'requests healthy' 'a script of about 2 ms, over a Unix socket'
redis-unix-socket() {
	use_redis 1
	load -r 100 -c 4 -w 8 "$WORK/redis" redis 'eval "for i = 1, 400000 do end" 0'
	serves_well "$REDIS"
}

scene nginx-fast-backend 'requests healthy' 'its backend takes 3 ms'
nginx-fast-backend() {
	use_backend
	use_nginx_before "$BACKEND_AT"
	load -r 100 -c 4 -w 8 "$API_AT" http /sleep/3
	serves_well "$API"
}

scene haproxy-fast-backend 'requests healthy' 'its backend takes 3 ms'
haproxy-fast-backend() {
	needs haproxy || return 0
	use_backend
	use_haproxy "$API" 1 http "$API_PORT" "$BACKEND_AT"
	load -r 100 -c 4 -w 8 "$API_AT" http /sleep/3
	serves_well "$API"
}

scene nginx-sendfile 'requests healthy' 'a file of 256 KiB through sendfile'
nginx-sendfile() {
	make_file picture 256K
	use_nginx_before "$BACKEND_AT"
	load -r 100 -c 4 -w 20 "$API_AT" http /files/picture
	serves_well "$API"
}

scene io-uring-server 'requests healthy' 'a server that does all its I/O through io_uring, and 6 ms of work'
io-uring-server() {
	needs_io_uring || return 0
	start_ready "$API" 1 "$ROOT/build/tests/ring_server" "$API_PORT" 6ms
	load -r 50 -c 4 -w 8 "$API_AT" http /
	serves_well "$API"
	share typical work 95
}
