# What pages the owners of application servers: pools, dependencies, outages and mistakes in deployment.
# shellcheck shell=bash disable=SC2034 # the runner reads these variables

# app_use_go CONNECTIONS
app_use_go() {
	[[ -e $WORK/app-gateway ]] ||
		GOCACHE=$WORK/go-cache GOPATH=$WORK/go CGO_ENABLED=0 go build -o "$WORK/app-gateway" "$SOURCES/app_gateway.go"
	start_ready "$API" 1 "$WORK/app-gateway" "$API_PORT" "$BACKEND_PORT" "$1"
}

# app_use_java [MODE]: without the optimising compiler, and with room enough that no collection comes.
app_use_java() {
	[[ -e $WORK/AppOrders.class ]] || javac -J-XX:-UsePerfData -d "$WORK" "$SOURCES/app_orders.java"
	start_ready "$API" 1 java -XX:+UseSerialGC -Xms256m -Xmx256m -Xmn128m -XX:TieredStopAtLevel=1 \
		-XX:-UsePerfData -cp "$WORK" AppOrders "$API_PORT" "$BACKEND_PORT" "$@"
}

app_use_node() {
	start_ready "$API" 1 node "$SOURCES/app_basket.js" "$API_PORT" "$BACKEND_PORT"
}

# app_use_rust retry PORT | index FILE
app_use_rust() {
	[[ -e $WORK/app-search ]] || rustc --edition 2021 -o "$WORK/app-search" "$SOURCES/app_search.rs"
	start_ready "$API" 1 "$WORK/app-search" "$API_PORT" "$@"
}

# app_use_python GROUP CPUS ROLE ARGUMENT...
app_use_python() {
	start_ready "$1" "$2" /usr/bin/python3 "$SOURCES/app_site.py" "${@:3}"
}

app_has_booted() {
	has_said 'Booting worker' && (($(grep -c 'Booting worker' "$LOG") >= $1))
}

# app_use_gunicorn [OPTION]...: four synchronous workers.
app_use_gunicorn() {
	start "$API" 1 env PYTHONDONTWRITEBYTECODE=1 gunicorn --workers 4 --preload --bind "$API_AT" \
		--worker-tmp-dir /dev/shm --chdir "$SOURCES" "$@" app_site:application
	undo stop "$PID" INT
	wait_until app_has_booted 4
}

scene app-go-small-pool blind 'twenty-four requests share a pool of two connections to a quick backend'
app-go-small-pool() {
	needs go || return 0
	use_backend
	app_use_go 2
	load -r 400 -c 24 -w 100 "$API_AT" http /sleep/8
	ask_long "$API"
	# A request's own call takes a tenth of its time. For the rest it waits in the pool, with no thread.
	expect 'internal|saturated'
	allow 'internal|saturated'
	allow backend peer="$BACKEND_AT"
	holds '.client_p50 > 70 and .run < 0.3 * .window'
}

scene app-java-leaked-pool blind 'an error path has leaked every pooled connection, so all workers wait for good'
app-java-leaked-pool() {
	needs java javac || return 0
	use_backend
	app_use_java
	load -r 100 -c 12 -w 36 "$API_AT" http /order
	side_load -r 50 -w 4 "$API_AT" http /invalid
	# Requests count as unanswered after a second.
	sleep 1.3
	ask "$API"
	expect unanswered
	allow 'blocked|internal'
	allow saturated busy=workers
	holds '.client_count == 0 and .run < 100'
}

scene app-java-cpu-limit blind "an exporter of metrics uses up the container's quota, though the average is below it"
app-java-cpu-limit() {
	needs java javac || return 0
	use_backend
	app_use_java export
	load -r 100 -c 16 -w 100 "$API_AT" http /
	limit_cpu "$API" 25
	ask_long "$API"
	expect throttled cgroup="$API"
	# When the quota returns, the workers and the exporter all want the one CPU.
	allow 'own-threads|stall|starved|pinned'
	holds '.client_p99 > 50 and .throttled > 300'
}

scene app-gunicorn-session-lock blind 'a sweeper in another service locks the file of sessions for 150 ms at a time'
app-gunicorn-session-lock() {
	needs gunicorn || return 0
	undo rm -f "$WORK/app-sessions"
	app_use_python shop-sweeper.service 0 sweeper "$WORK/app-sessions"
	app_use_gunicorn
	load -n -r 50 -c 12 -w 20 "$API_AT" http "/session/$WORK/app-sessions"
	ask_long "$API"
	# The lock is the program's, but the kernel keeps it. Either kind names the holder.
	expect 'blocked|kernel-lock'
	says sweeper
	allow saturated busy=workers
	holds '.client_p99 > 100 and .client_p50 < 20'
}

scene app-node-call-per-row blind 'each request makes twenty-five quick calls, one after another'
app-node-call-per-row() {
	needs node || return 0
	use_backend
	app_use_node
	load -r 10 -c 4 -w 10 "$API_AT" http /rows/25/4
	ask_long "$API"
	expect backend peer="$BACKEND_AT"
	holds '.client_p50 > 80 and .run < 0.25 * .window'
}

scene app-gunicorn-firewall blind 'a new firewall rule cuts the cache off, so each request waits until connect times out'
app-gunicorn-firewall() {
	needs gunicorn nft redis-server || return 0
	use_redis 0
	app_use_gunicorn
	load -n -r 12 -c 3 -w 6 "$API_AT" http "/cached/${REDIS_AT#*:}"
	nft add table ip app_firewall
	undo nft delete table ip app_firewall
	nft add chain ip app_firewall input '{ type filter hook input priority 0; }'
	nft add rule ip app_firewall input tcp dport "${REDIS_AT#*:}" drop
	ask_long "$API"
	# A call begins at connect, and the worker blocks for it. It gives up before the SYN is sent again.
	expect backend peer="$REDIS_AT"
	holds '.client_p50 > 140'
}

scene app-rust-backoff blind 'a dependency refuses one call in ten at once, and the service sleeps before it tries again'
app-rust-backoff() {
	needs rustc || return 0
	app_use_python "$BACKEND" 0 limiter "$BACKEND_PORT"
	app_use_rust retry "$BACKEND_PORT"
	load -r 100 -c 8 -w 30 "$API_AT" http /
	ask_long "$API"
	# Every call is quick, so the sleep is the whole delay.
	expect internal
	holds '.client_p99 > 110 and .client_p50 < 10'
}

scene app-asyncio-blocking-call blind "one rare path uses a blocking client on asyncio's loop, and holds up every request"
app-asyncio-blocking-call() {
	use_backend
	app_use_python "$API" 1 event_loop "$API_PORT" "$BACKEND_PORT"
	side_load -r 1.5 "$API_AT" http /report
	load -r 200 -c 32 -w 64 "$API_AT" http /
	ask_long "$API"
	# The loop does not run meanwhile, and those who queue behind it take its part.
	expect backend peer="$BACKEND_AT"
	allow saturated busy=workers
	holds '.client_p99 > 80 and .client_p50 < 10'
}

scene app-rust-cold-index blind 'after a deployment the index is not cached, on a volume of 200 reads a second'
app-rust-cold-index() {
	needs rustc || return 0
	[[ $(work_disk) ]] || { skip "the work directory is on no disk" && return; }
	undo rm -f "$WORK/app-index"
	dd if=/dev/zero of="$WORK/app-index" bs=1M count=64 oflag=direct conv=fsync status=none
	make_group "$API" blkio
	app_use_rust index "$WORK/app-index"
	limit_reads "$API" 200
	load -r 40 -c 3 -w 6 "$API_AT" http /
	ask_long "$API"
	expect disk syscall=pread64
	holds '.client_p50 > 70 and .io > 0.5 * .window'
}

scene app-go-throttled-backend blind "the dependency was deployed with a tenth of a CPU, and its caller is paged"
app-go-throttled-backend() {
	needs go || return 0
	use_backend
	app_use_go 8
	load -r 50 -w 10 "$API_AT" http /work/3
	limit_cpu "$BACKEND" 10
	LIMITED=$BACKEND
	ask_long "$API"
	expect backend peer="$BACKEND_AT" chain=stock:throttled,...
	allow throttled cgroup="$BACKEND"
	holds '.client_p99 > 60 and .throttled > 1000'
}

scene app-java-refreshers 'blind healthy' 'two threads queue for a lock around slow calls, which no request waits for'
app-java-refreshers() {
	needs java javac || return 0
	use_backend
	app_use_java refresh
	load -r 200 -c 8 -w 200 "$API_AT" http /order
	ask_long "$API"
	healthy
	holds '.client_p99 < 25 and .client_count > 400'
}

scene app-node-tracking 'blind healthy' 'each request starts a call of 200 ms, and is answered without it'
app-node-tracking() {
	needs node || return 0
	use_backend
	app_use_node
	load -r 60 -c 4 -w 60 "$API_AT" http /track/200
	ask_long "$API"
	healthy
	holds '.client_p99 < 25 and .client_count > 120'
}

scene app-gunicorn-recycling 'blind healthy' 'workers exit after some dozens of requests, and new ones are forked'
app-gunicorn-recycling() {
	needs gunicorn || return 0
	app_use_gunicorn --max-requests 40 --max-requests-jitter 80
	# A worker that exits is busy for a while, so the others get a second CPU.
	pin "$API" 0,1
	load -n -r 100 -c 4 -w 50 "$API_AT" http /
	ask_long "$API"
	healthy
	holds '.client_p99 < 25 and .client_count > 200'
}
