# Debian's Redis, PostgreSQL and nginx, and their clients. Each server starts at its first use and
# then stays, so a scene calls use_SERVER before anything else. Clients run on CPU 0.
# shellcheck disable=SC2034 # the scenes read these variables

REDIS=cache.slice/shop-cache.service
POSTGRES=shop-db.service
NGINX=shop-web.service
CLIENTS=clients.service
REDIS_PID='' POSTGRES_PID='' NGINX_PID=''

# use_redis CPUS
use_redis() {
	if [[ ! $REDIS_PID ]]; then
		start $REDIS "$1" redis-server --bind 127.0.0.1 --save '' --dir "$WORK" --unixsocket "$WORK/redis"
		REDIS_PID=$PID
		wait_until has_said 'Ready to accept'
		keep
	fi
	pin $REDIS "$1"
}

# redis_paced SECONDS [OPTION]...: one client, which pauses for so long after each answer.
redis_paced() {
	start $CLIENTS 0 redis-cli "${@:2}" -r -1 -i "$1" incr visits
}

redis_flat_out() {
	start $CLIENTS 0 redis-benchmark -q -l -n 100000000 "$@"
}

# About a millisecond of Lua in each request, so that Redis is the limit and not its client.
redis_scripts() {
	local turns=200000
	# A script should take about a millisecond, and an emulator is fifty times slower.
	[[ ! ${WAKELAT_VM-} ]] || turns=4000
	redis_flat_out -c 4 eval "for i = 1, $turns do end" 0
}

redis_realtime() {
	undo join $REDIS "$REDIS_PID"
	allow_realtime "$REDIS_PID"
	chrt -f -p "$1" "$REDIS_PID"
	undo chrt -o -p 0 "$REDIS_PID"
}

sql() {
	"$PG_BIN/psql" -XAtq -v ON_ERROR_STOP=1 "${@/#/--command=}"
}

postgres_processes() {
	wc -l <"${TOP[v2]}/$POSTGRES/cgroup.procs"
}

start_postgres() {
	local as=(setpriv --reuid nobody --regid nogroup --clear-groups env -C /)
	PG_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
	export PGHOST=$WORK/postgres PGPORT=5432 PGUSER=shop PGDATABASE=postgres
	install -d -o nobody "$PGHOST"
	"${as[@]}" "$PG_BIN/initdb" --no-sync --no-locale -A trust -U shop "$PGHOST/data" >/dev/null
	make_group $POSTGRES memory blkio
	start $POSTGRES 0,1 "${as[@]}" "$PG_BIN/postgres" -D "$PGHOST/data" -k "$PGHOST" -h 127.0.0.1 \
		-c shared_buffers=16MB -c autovacuum=off -c jit=off -c max_parallel_workers=0
	POSTGRES_PID=$PID
	undo stop "$PID" QUIT
	wait_until has_said 'ready to accept'
	"$PG_BIN/pgbench" -i -I dtGvp -s 5 --unlogged-tables -q 2>/dev/null
	# The small tables are logged, so that each commit waits for the disk.
	sql 'alter table pgbench_history set logged' 'alter table pgbench_tellers set logged' checkpoint
	sync -f "$PGHOST"
	POSTGRES_IDLE=$(postgres_processes)
	keep
}

postgres_is_idle() {
	(($(postgres_processes) <= POSTGRES_IDLE))
}

end_sessions() {
	sql "select pg_terminate_backend(pid) from pg_stat_activity
		where backend_type = 'client backend' and pid <> pg_backend_pid()" >/dev/null
	wait_until postgres_is_idle
}

# use_postgres CPUS
use_postgres() {
	[[ $POSTGRES_PID ]] || start_postgres
	pin $POSTGRES "$1"
	undo end_sessions
}

# pgbench_report PID PREFIX CONNECTIONS
pgbench_report() {
	# SIGALRM is how its own time limit ends it, with the log written out.
	stop "$1" ALRM
	# With -R, a latency includes the time by which the transaction began late, the seventh field.
	count_latencies "$3" < <(awk '{ printf "%s%06d %d\n", $5, $6, $3 - $7 }' "$2".*)
}

# pgbench_in GROUP OPTIONS...
pgbench_in() {
	start "$1" 0 "$PG_BIN/pgbench" -n -T 600 "${@:2}"
}

# pgbench_load OPTIONS...: the client whose latency is the scene's.
pgbench_load() {
	local prefix=$WORK/latency.$STARTED
	pgbench_in $CLIENTS -l --log-prefix "$prefix" "$@"
	CLIENT_REPORT=(pgbench_report "$PID" "$prefix" "$(connections_in "$@")")
}

# connections_in OPTION...: the value of -c.
connections_in() {
	if [[ " $* " =~ \ -c\ ([0-9]+)\  ]]; then echo "${BASH_REMATCH[1]}"; else echo 1; fi
}

# session GROUP LINE...: a client that repeats these lines. Its backend's pid is in $SESSION.
session() {
	local name=session$STARTED
	printf '%s\n' "${@:2}" >"$WORK/$name.sql"
	PGAPPNAME=$name pgbench_in "$1" -f "$WORK/$name.sql"
	# Its first connection only looks at the server.
	wait_until has_session_at_work "$name"
}

has_session_at_work() {
	SESSION=$(sql "select pid from pg_stat_activity where application_name = '$1' and query like '%;'")
	[[ $SESSION ]]
}

# use_nginx CPUS: two workers, which serve / themselves and pass /app on to port 8081.
use_nginx() {
	if [[ ! $NGINX_PID ]]; then
		cat >"$WORK/nginx.conf" <<-CONF
			daemon off; worker_processes 2; pid $WORK/nginx.pid; error_log stderr notice;
			events {}
			http {
				access_log off;
				$(printf "%s_temp_path $WORK/nginx; " client_body proxy fastcgi uwsgi scgi)
				server {
					listen 127.0.0.1:8080 reuseport;
					location / { return 200 "ok"; }
					location /app { proxy_pass http://127.0.0.1:8081; }
				}
			}
		CONF
		start $NGINX "$1" nginx -e stderr -c "$WORK/nginx.conf"
		NGINX_PID=$PID
		undo stop "$PID" TERM
		wait_until has_said 'start worker process '
		keep
	fi
	pin $NGINX "$1"
}

# wrk_worst PID LOG
wrk_worst() {
	stop "$1" INT
	CLIENT_WORST_MS=$(awk '$1 == "Latency" { print $4 * ($4 ~ /us/ ? 0.001 : $4 ~ /ms/ ? 1 : 1000) }' "$2")
}

# wrk_load CONNECTIONS PATH
wrk_load() {
	start $CLIENTS 0 wrk -t 1 -c "$1" -d 600 "http://127.0.0.1:8080$2"
	CLIENT_REPORT=(wrk_worst "$PID" "$LOG")
}

# curl_paced COUNT: requests in each second, on one connection.
curl_paced() {
	start $CLIENTS 0 curl -s --noproxy '*' --rate "$1/s" 'http://127.0.0.1:8080/?[1-1000000]'
}

# actor_worst PID LOG
actor_worst() {
	stop "$1" TERM
	CLIENT_WORST_MS=$(sed -n 's/^longest //p' "$2")
}

# The last actor's longest wait for a lock is the scene's latency.
time_actor() {
	CLIENT_REPORT=(actor_worst "$PID" "$LOG")
}

# flood_cpu_1 [STEPS]: UDP that CPU 0 sends, and that RPS has CPU 1 receive, in a namespace of its own.
flood_cpu_1() {
	# shellcheck disable=SC2016 # for the inner shell
	start flood.service 0 unshare --net --mount sh -ec 'mount -t sysfs sysfs /sys; ip link set lo up
		echo 2 >/sys/class/net/lo/queues/rx-0/rps_cpus; exec "$@"' sh \
		"$ACTOR" -d "$PATIENCE" "flood:${1:-flood=9000}"
	wait_until has_said ready
}
