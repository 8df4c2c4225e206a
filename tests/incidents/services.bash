# The small services in services/, the proxies and databases that servers.bash lacks, and the paced
# client. All but MariaDB last for one scene. The service that `why` is asked about runs on CPU 1.
# shellcheck disable=SC2034 # the scenes read these variables

SOURCES=$ROOT/tests/incidents/services
API=shop-api.service API_PORT=8090 API_AT=127.0.0.1:8090
BACKEND=shop-stock.service BACKEND_PORT=8091 BACKEND_AT=127.0.0.1:8091
REDIS_AT=127.0.0.1:6379
MARIADB=shop-orders.service MARIADB_AT=127.0.0.1:3306 MARIADB_PID=''

# needs PROGRAM... || return 0
needs() {
	local program
	for program; do
		type -P "$program" >/dev/null || { skip "$program is not installed" && return 1; }
	done
}

needs_io_uring() {
	[[ ! -e /proc/sys/kernel/io_uring_disabled || $(</proc/sys/kernel/io_uring_disabled) != 2 ]] ||
		{ skip "io_uring is switched off" && false; }
}

# start_ready GROUP CPUS COMMAND...: and waits until it says so.
start_ready() {
	start "$@"
	wait_until has_said '^ready'
}

is_listening() {
	[[ $(ss -Hltn "sport = :$1") ]]
}

# has_connections PORT COUNT: at least so many to that port.
has_connections() {
	(($(ss -Htn state established "dport = :$1" | wc -l) >= $2))
}

# side_load OPTION... ADDRESS PROTOCOL REQUEST: tests/programs/client.c, until it is warm.
# It is real-time, so that its clock shows the service's delays and not its own.
side_load() {
	start_ready "$CLIENTS" 0 chrt -f 1 "$ROOT/build/tests/client" "$@"
}

# load: the same, as the client whose latency is the scene's.
load() {
	local log=$WORK/latency.$STARTED
	side_load -o "$log" "$@"
	CLIENT_REPORT=(client_report "$PID" "$log" "$(connections_in "$@")")
}

# client_report PID LOG CONNECTIONS
client_report() {
	stop "$1" TERM
	count_latencies "$3" <"$2"
}

# ask_long: as `ask`, for long enough to give a p99.
ask_long() {
	LOOK=3
	ask "$@"
}

# use_java CPUS [OBJECTS]: without the optimising compiler, which would be busy for the whole scene.
use_java() {
	[[ -e $WORK/Shop.class ]] || javac -J-XX:-UsePerfData -d "$WORK" "$SOURCES/Shop.java"
	start_ready $API "$1" java -XX:+UseG1GC -Xms256m -Xmx256m -Xmn16m -XX:+AlwaysPreTouch -XX:TieredStopAtLevel=1 \
		-XX:-UsePerfData -Xlog:gc -cp "$WORK" Shop $API_PORT $BACKEND_PORT "${@:2}"
}

use_go() {
	[[ -e $WORK/shop-go ]] ||
		GOCACHE=$WORK/go-cache GOPATH=$WORK/go CGO_ENABLED=0 go build -o "$WORK/shop-go" "$SOURCES/shop.go"
	start_ready $API 1 "$WORK/shop-go" $API_PORT $BACKEND_PORT
}

# use_rust CPUS PORT|deadlock
use_rust() {
	[[ -e $WORK/shop-rust ]] || rustc --edition 2021 -o "$WORK/shop-rust" "$SOURCES/shop.rs"
	start_ready $API "$1" "$WORK/shop-rust" "$2"
}

# use_node [MODE]...
use_node() {
	start_ready $API 1 node "$SOURCES/shop.js" $API_PORT "$@"
}

# use_python [CPUS [ADDRESS [FAULT]]]: its threads are named "api".
use_python() {
	start_ready $API "${1:-1}" /usr/bin/python3 "$SOURCES/shop.py" api "${2:-127.0.0.1}" $API_PORT "${@:3}"
}

# The same service on CPU 0, with threads named "stock".
use_backend() {
	start_ready $BACKEND 0 /usr/bin/python3 "$SOURCES/shop.py" stock 127.0.0.1 $BACKEND_PORT
}

has_own_network() {
	[[ $(readlink "/proc/$1/ns/net") != "$(readlink /proc/$$/ns/net)" ]]
}

# The same behind a veth pair, as if on another machine. Its address is in $REMOTE_AT.
use_remote_backend() {
	local there
	start $BACKEND 0 unshare --net sleep infinity
	wait_until has_own_network "$PID"
	there=(nsenter --target "$PID" --net)
	ip link add near type veth peer name far netns "$PID"
	undo ip link delete near
	ip address add 192.0.2.1/30 dev near
	ip link set near up
	"${there[@]}" ip address add 192.0.2.2/30 dev far
	"${there[@]}" ip link set far up
	start_ready $BACKEND 0 "${there[@]}" /usr/bin/python3 "$SOURCES/shop.py" stock 192.0.2.2 $BACKEND_PORT
	REMOTE_AT=192.0.2.2:$BACKEND_PORT
}

# use_peer GROUP CPUS ROLE PORT
use_peer() {
	start_ready "$1" "$2" /usr/bin/python3 "$SOURCES/peers.py" "${@:3}"
}

# Two synchronous workers, which close each connection after its reply.
use_gunicorn() {
	start $API 1 env PYTHONDONTWRITEBYTECODE=1 gunicorn --workers 2 --preload --bind $API_AT \
		--worker-tmp-dir /dev/shm --chdir "$SOURCES" shop:application
	undo stop "$PID" INT
	wait_until has_said 'Booting worker'
}

# use_nginx_before ADDRESS: it passes requests on to there, but sends those for /files/ from $WORK/files.
use_nginx_before() {
	cat >"$WORK/proxy.conf" <<-CONF
		daemon off; pid $WORK/proxy.pid; error_log stderr notice;
		events {}
		http {
			access_log off; sendfile on; keepalive_requests 1000000;
			$(printf "%s_temp_path $WORK/proxy; " client_body proxy fastcgi uwsgi scgi)
			upstream backend { server $1; keepalive 32; }
			server {
				listen $API_AT;
				location /files/ { root $WORK; }
				location / {
					proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection "";
				}
			}
		}
	CONF
	start $API 1 nginx -e stderr -c "$WORK/proxy.conf"
	undo stop "$PID" TERM
	wait_until has_said 'start worker process '
}

# make_file NAME SIZE: in $WORK/files, where nginx's workers may read it.
make_file() {
	install -d -m 755 "$WORK/files"
	head -c "$2" /dev/zero | install -m 644 /dev/stdin "$WORK/files/$1"
	undo rm "$WORK/files/$1"
}

# use_haproxy GROUP CPUS http|tcp PORT SERVER: SERVER is an address, and any options for it.
use_haproxy() {
	cat >"$WORK/haproxy.conf" <<-CONF
		global
			maxconn 200
		listen shop
			mode $3
			timeout connect 30s
			timeout client 30s
			timeout server 30s
			bind 127.0.0.1:$4
			server only $5
	CONF
	start "$1" "$2" haproxy -db -f "$WORK/haproxy.conf"
	wait_until is_listening "$4"
}

mariadb_sql() {
	mariadb --no-defaults --socket "$WORK/mariadb/socket" --batch --skip-column-names --execute "$1"
}

mariadb_is_idle() {
	[[ $(mariadb_sql "select count(*) from information_schema.processlist where user = 'root'") == 1 ]]
}

# It has the table shop.stock, with one row. A commit does not wait for the disk.
use_mariadb() {
	local options=(--no-defaults --user=nobody --datadir="$WORK/mariadb" --innodb-log-file-size=16M)
	if [[ ! $MARIADB_PID ]]; then
		install -d -o nobody "$WORK/mariadb"
		start $MARIADB 1 mariadbd "${options[@]}" --socket="$WORK/mariadb/socket" --bind-address=127.0.0.1 \
			--skip-grant-tables --skip-name-resolve --innodb-flush-log-at-trx-commit=0
		MARIADB_PID=$PID
		wait_until has_said 'ready for connections'
		mariadb_sql 'create database shop; create table shop.stock (id int primary key, sold int);
			insert into shop.stock values (1, 0)'
		keep
	fi
	undo wait_until mariadb_is_idle
}

# is_waiting_in PID PATTERN COUNT: so many of its threads sleep in such a function of the kernel.
is_waiting_in() {
	(($(grep -lE "$2" /proc/"$1"/task/*/wchan | wc -l) >= $3))
}

# The path is in $PIPE.
make_pipe() {
	PIPE=$WORK/pipe
	mkfifo "$PIPE"
	undo rm "$PIPE"
}
