# Databases, caches and proxies, and what the machine does to them.
# shellcheck shell=bash

DS_CACHE=shop-sessions.service DS_CACHE_PORT=6390 DS_CACHE_AT=127.0.0.1:6390
DS_POOLER=shop-pooler.service DS_POOLER_PORT=6432

# ds_redis CPUS [OPTION]...: one that lasts for one scene, as these change its data and its limits.
ds_redis() {
	undo rm -rf "$WORK/ds-redis"
	mkdir -p "$WORK/ds-redis"
	start $DS_CACHE "$1" redis-server --bind 127.0.0.1 --port $DS_CACHE_PORT --save '' --dir "$WORK/ds-redis" "${@:2}"
	# SIGTERM has it end a child that is saving.
	undo stop "$PID" TERM
	wait_until has_said 'Ready to accept'
}

# ds_nginx CPUS CONFIGURATION: one worker, with that in its http block.
ds_nginx() {
	cat >"$WORK/ds-nginx.conf" <<-CONF
		daemon off; pid $WORK/ds-nginx.pid; error_log stderr notice;
		events {}
		http {
			access_log off; keepalive_requests 1000000;
			$(printf "%s_temp_path $WORK/ds-nginx; " client_body proxy fastcgi uwsgi scgi)
			$2
		}
	CONF
	start "$API" "$1" nginx -e stderr -c "$WORK/ds-nginx.conf"
	undo stop "$PID" TERM
	wait_until has_said 'start worker process '
}

# ds_query_load PORT CONNECTIONS STATEMENT [OPTION]...: pgbench over TCP, until it has logged in.
ds_query_load() {
	echo "$3" >"$WORK/ds-load.sql"
	pgbench_load -h 127.0.0.1 -p "$1" -c "$2" -f "$WORK/ds-load.sql" "${@:4}"
	wait_until has_connections "$1" "$2"
	sleep 0.3
}

ds_needs_disk() {
	work_disk >/dev/null || { skip "$WORK is not on a disk" && false; }
}

scene ds-redis-save-eats-quota blind "the child that saves Redis's data uses up the CPU quota that they share"
ds-redis-save-eats-quota() {
	needs redis-server || return 0
	ds_redis 1 --enable-debug-command local
	# Values that must be compressed make the save outlast the scene, with few pages to fork.
	redis-cli -p $DS_CACHE_PORT debug populate 600000 session 64 >/dev/null
	load -r 200 -c 32 -w 20 $DS_CACHE_AT redis 'incr visits'
	limit_cpu $DS_CACHE 15
	start "$CLIENTS" 0 redis-cli -p $DS_CACHE_PORT -r -1 -i 0.1 bgsave
	ask_long $DS_CACHE
	expect throttled cgroup=$DS_CACHE
	allow own-threads behind=redis.*
	allow 'pinned|stall|starved'
	holds '.throttled > 1200 and .client_p99 > 60'
}

ds_thaw() {
	fsfreeze --unfreeze "$1" 2>/dev/null
}

scene ds-redis-frozen-volume blind "snapshots freeze the file system of Redis's log for 150 ms at a time"
ds-redis-frozen-volume() {
	local volume=$WORK/ds-volume
	needs redis-server mkfs.ext4 fsfreeze || return 0
	undo rm -rf "$volume" "$volume.img"
	mkdir "$volume"
	truncate -s 32M "$volume.img"
	mkfs.ext4 -q "$volume.img"
	mount -o loop "$volume.img" "$volume" 2>/dev/null || { skip "a loop device cannot be mounted" && return; }
	undo umount "$volume"
	ds_redis 1 --dir "$volume" --appendonly yes --appendfsync no
	undo ds_thaw "$volume"
	start_ready snapshots.service 0 /usr/bin/python3 "$SOURCES/ds_snapshots.py" "$volume"
	load -r 200 -c 48 -w 50 $DS_CACHE_AT redis 'incr visits'
	ask_long $DS_CACHE
	# A write waits for the superblock's semaphore, and no I/O of Redis's is under way.
	expect kernel-lock
	holds '.client_p99 > 110 and .client_p50 < 10'
}

scene ds-postgres-capped-commits blind "commits wait for a volume that has run out of write operations"
ds-postgres-capped-commits() {
	ds_needs_disk || return 0
	use_postgres 1
	ds_query_load 5432 4 'insert into pgbench_history (tid, delta) values (1, 1);' -R 100
	limit_writes "$POSTGRES" 40
	ask_long "$POSTGRES"
	expect disk syscall=fdatasync
	# One process flushes the log, and the others wait for its lock.
	allow blocked
	allow saturated busy=workers
	holds '.client_p50 > 50 and .run < 500'
}

scene ds-postgres-lost-index blind 'a query no longer fits its index, and reads the whole table'
ds-postgres-lost-index() {
	use_postgres 1
	# The pause lets the CPU rest, and with one session no query waits for another.
	ds_query_load 5432 1 $'select abalance from pgbench_accounts where round(aid / 10.0, 1) = 471.1;\n\\sleep 100 ms'
	ask_long "$POSTGRES"
	expect work
	# pgbench counts the pause as latency.
	holds '.client_p50 > 160 and .run / .client_count > 60 and .wait < 300'
}

scene ds-postgres-too-many-clients blind '32 busy sessions share one CPU, for queries of a few milliseconds'
ds-postgres-too-many-clients() {
	use_postgres 1
	ds_query_load 5432 32 'select sum(abalance) from pgbench_accounts where aid < 30000;'
	ask_long "$POSTGRES"
	expect saturated busy=cpus
	allow own-threads behind=postgres
	allow 'pinned|stall|starved'
	holds '.client_p50 > 40 and .run > 2400 and .run / .client_count < 10'
}

scene ds-pgbouncer-idle-in-transaction blind "clients that idle in transactions keep all of pgbouncer's pool"
ds-pgbouncer-idle-in-transaction() {
	needs pgbouncer || return 0
	use_postgres 0
	echo '"shop" ""' >"$WORK/ds-users"
	cat >"$WORK/ds-pgbouncer.ini" <<-CONF
		[databases]
		postgres = host=127.0.0.1 port=5432
		[pgbouncer]
		listen_addr = 127.0.0.1
		listen_port = $DS_POOLER_PORT
		unix_socket_dir =
		auth_type = trust
		auth_file = $WORK/ds-users
		pool_mode = transaction
		default_pool_size = 2
	CONF
	chmod 644 "$WORK/ds-users" "$WORK/ds-pgbouncer.ini"
	start $DS_POOLER 1 pgbouncer -u nobody "$WORK/ds-pgbouncer.ini"
	wait_until is_listening $DS_POOLER_PORT
	ds_query_load $DS_POOLER_PORT 16 'select 1;' -R 100
	printf '%s\n' 'begin;' '\sleep 200 ms' 'commit;' '\sleep 400 ms' >"$WORK/ds-idler.sql"
	pgbench_in reports.service -h 127.0.0.1 -p $DS_POOLER_PORT -c 2 -f "$WORK/ds-idler.sql"
	ask_long $DS_POOLER
	# While queries wait, pgbouncer has no call open and nothing to do.
	expect internal
	holds '.client_p99 > 130 and .client_p50 < 20 and .run < 300'
}

# ds_mariadb_has COUNT STATE: at least so many sessions in that state.
ds_mariadb_has() {
	(($(mariadb_sql "select count(*) from information_schema.processlist where state = '$2'") >= $1))
}

scene ds-mariadb-stuck-migration blind 'an ALTER TABLE waits for a forgotten transaction, and every query waits behind it'
ds-mariadb-stuck-migration() {
	local shell=(mariadb --no-defaults -h 127.0.0.1 -u root --batch --unbuffered --skip-column-names)
	needs mariadbd || return 0
	use_mariadb
	# The table stays empty, so that InnoDB has nothing to purge from it and no thread spins for its lock.
	mariadb_sql 'create table if not exists shop.ds_carts (id int primary key, items int)'
	load -r 100 -c 8 -w 20 "$MARIADB_AT" mysql 'update shop.ds_carts set items = 0 where id = 1'
	# A pipe that is also open for writing never ends, so the session idles after these statements.
	make_pipe
	# shellcheck disable=SC2016 # for the inner shell
	start reports.service 0 sh -c 'exec 0<>"$1"; echo "$2" >&0; shift 2; exec "$@"' sh "$PIPE" \
		'begin; select "open", count(*) from shop.ds_carts;' "${shell[@]}"
	wait_until has_said '^open'
	start migration.service 0 "${shell[@]}" --execute 'alter table shop.ds_carts comment "migrated"'
	wait_until ds_mariadb_has 9 'Waiting for table metadata lock'
	sleep 1
	ask "$MARIADB"
	expect unanswered
	allow blocked
	holds '.client_count == 0 and .run < 200'
}

# ds_memcached_set PORT KEY
ds_memcached_set() {
	local fd reply
	exec {fd}<>"/dev/tcp/127.0.0.1/$1"
	printf 'set %s 0 0 2\r\nok\r\n' "$2" >&$fd
	read -r reply <&$fd
	exec {fd}>&-
	[[ $reply == STORED* ]] || die "memcached said: $reply"
}

scene ds-memcached-loses-its-cpu blind 'nginx waits for memcached, whose CPU a real-time agent takes for 120 ms at a time'
ds-memcached-loses-its-cpu() {
	needs nginx memcached || return 0
	start $DS_CACHE 1 memcached -u nobody -l 127.0.0.1 -p 11211 -t 2
	wait_until is_listening 11211
	ds_memcached_set 11211 page
	ds_nginx 0 "upstream cache { server 127.0.0.1:11211; keepalive 32; }
		server { listen $API_AT; location / { set \$memcached_key page; memcached_pass cache; } }"
	load -r 200 -c 32 -w 64 "$API_AT" http /
	act agent.service 1 chrt -f 10 -- agent:sleep=480ms,work=120ms
	ask_long "$API"
	expect backend peer=127.0.0.1:11211 'chain=memcached|mc-worker:contention,...'
	holds '.client_p99 > 80 and .client_p50 < 10 and .wait < 300'
}

scene ds-nginx-cold-downloads blind "downloads from a slow disk block nginx's only worker, and small requests with it"
ds-nginx-cold-downloads() {
	needs nginx && ds_needs_disk || return 0
	make_file video 256K
	sync "$WORK/files/video"
	make_group "$API" blkio
	# Direct reads stand for a library that is too large for the page cache.
	ds_nginx 1 "server {
		listen $API_AT;
		location /files/ { root $WORK; directio 4k; output_buffers 1 32k; }
		location / { return 200 ok; }
	}"
	limit_reads "$API" 30
	side_load -r 1.5 "$API_AT" http /files/video
	load -r 100 -c 32 -w 32 "$API_AT" http /
	ask_long "$API"
	expect disk syscall=pread64
	holds '.client_p99 > 80 and .run < 400'
}

scene ds-haproxy-dropped-syns blind "a firewall drops one in 30 of HAProxy's attempts to connect to Redis"
ds-haproxy-dropped-syns() {
	needs haproxy redis-server nft || return 0
	ds_redis 0
	use_haproxy "$API" 1 tcp "$API_PORT" $DS_CACHE_AT
	nft -f - <<-RULES
		table inet ds_firewall {
			chain input {
				type filter hook input priority 0
				tcp dport $DS_CACHE_PORT tcp flags == syn numgen inc mod 30 == 29 drop
			}
		}
	RULES
	undo nft delete table inet ds_firewall
	load -n -r 100 -c 16 -w 100 "$API_AT" redis 'incr visits'
	ask_long "$API"
	# A call begins at connect, and this one is long because its SYN is sent again.
	expect 'backend|network' peer=$DS_CACHE_AT
	allow network reason=retransmission
	holds '.client_p99 > 900 and .client_p50 < 10'
}

scene ds-redis-waiting-consumers 'blind healthy' 'consumers of an empty queue and subscribers wait on Redis for good'
ds-redis-waiting-consumers() {
	local queue
	needs redis-server || return 0
	ds_redis 1
	for queue in mail invoices exports; do
		start consumers.service 0 redis-cli -p $DS_CACHE_PORT blpop $queue 0
		start consumers.service 0 redis-cli -p $DS_CACHE_PORT subscribe $queue
	done
	start publisher.service 0 redis-cli -p $DS_CACHE_PORT -r -1 -i 0.4 publish mail sent
	load -r 200 -c 4 -w 250 $DS_CACHE_AT redis 'incr visits'
	ask_long $DS_CACHE
	healthy
	holds '.client_p99 < 25 and .client_count > 500'
}

scene ds-postgres-asynchronous-commits 'blind healthy' "PostgreSQL's log writer waits for a slow disk, and no commit waits for it"
ds-postgres-asynchronous-commits() {
	ds_needs_disk || return 0
	use_postgres 1
	PGOPTIONS='-c synchronous_commit=off' \
		ds_query_load 5432 4 'insert into pgbench_history (tid, delta) values (1, 1);' -R 100
	limit_writes "$POSTGRES" 3
	ask_long "$POSTGRES"
	healthy
	holds '.client_worst < 25 and .client_count > 200 and .io > 1000'
}

scene ds-haproxy-slow-health-checks 'blind healthy' "HAProxy's health checks take 300 ms each, and its requests are quick"
ds-haproxy-slow-health-checks() {
	needs haproxy || return 0
	use_backend
	use_haproxy "$API" 1 http "$API_PORT" "$BACKEND_AT check inter 500ms"$'\noption httpchk GET /sleep/300'
	load -r 100 -c 4 -w 50 "$API_AT" http /
	ask_long "$API"
	healthy
	holds '.client_p99 < 25 and .client_count > 250'
}
