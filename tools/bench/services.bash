# The services of services.sh. For each NAME:
#   prepare_NAME  fails if it is not installed; builds or sets up what it needs, once
#   server_NAME   sets `command` to a server on $PORT
#   client_NAME   loads it from $CLIENTS connections for $SECONDS_EACH seconds, each call of the
#                 client behind "${AS_CLIENT[@]}", and prints requests a second and their p99 in us
# shellcheck disable=SC2034,SC2154 # the variables are shared with services.sh

SOURCES=$(dirname "${BASH_SOURCE[0]}")/services
AS_NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
PATH=$PATH:/usr/sbin:$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)

have() {
	local program
	for program; do
		command -v "$program" >/dev/null || return
	done
}

# redis-benchmark takes a count and no time, so one trial for each row finds the count.
prepare_redis() { have redis-server redis-benchmark; }
server_redis() { command=(redis-server --bind 127.0.0.1 --port "$PORT" --save '' --dir "$WORK"); }
redis_load() {
	"${AS_CLIENT[@]}" redis-benchmark -p "$PORT" -c "$CLIENTS" -t get -n "$1" --csv |
		tr -d '"' | awk -F, '$1 == "GET" { print $2, $7 * 1000 }'
}
calibrate_redis() { REQUESTS=$(redis_load 10000 | awk -v s="$SECONDS_EACH" '{ printf "%d", $1 * s }'); }
client_redis() { redis_load "$REQUESTS"; }

prepare_postgres() {
	have postgres pgbench || return
	[[ ! -d $WORK/pg ]] || return 0
	install -d -o 65534 "$WORK/pg"
	(
		cd /
		"${AS_NOBODY[@]}" initdb -A trust -U bench -N "$WORK/pg"
		"${AS_NOBODY[@]}" pg_ctl -D "$WORK/pg" -o "-h '' -k $WORK/pg -F" -l "$WORK/pg/log" start
		pgbench -h "$WORK/pg" -U bench -i -q postgres
		"${AS_NOBODY[@]}" pg_ctl -D "$WORK/pg" stop
	) >"$WORK/log" 2>&1
}
server_postgres() {
	command=("${AS_NOBODY[@]}" env -C / postgres -D "$WORK/pg" -h 127.0.0.1 -p "$PORT" -k '' -F)
}
client_postgres() {
	local rate
	until pg_isready -q -h 127.0.0.1 -p "$PORT" -U bench -d postgres; do :; done
	rate=$("${AS_CLIENT[@]}" pgbench -h 127.0.0.1 -p "$PORT" -U bench -n -S -c "$CLIENTS" -T "$SECONDS_EACH" \
		--log --sampling-rate 0.2 --log-prefix "$WORK/latencies" postgres | awk '$1 == "tps" { print $3 }')
	echo "$rate $(cut -d' ' -f3 "$WORK"/latencies.* | quantile 0.99)"
	rm "$WORK"/latencies.*
}

# memcaslap gives latencies in powers of two, so its p99 is the upper end of one.
prepare_memcached() { have memcached memcaslap; }
server_memcached() { command=(memcached -u nobody -l 127.0.0.1 -p "$PORT"); }
client_memcached() {
	"${AS_CLIENT[@]}" memcaslap -s "127.0.0.1:$PORT" -T 1 -c "$CLIENTS" -X 64 -w 1k -t "${SECONDS_EACH}s" -S 1h |
		awk '/^Total Statistics \(/ { total = substr($3, 2) }
			total && $1 ~ /^[0-9]+:/ { for (i = 2; i <= NF; i++) if ((sum += $i) >= 0.99 * total && !p99) p99 = 2 ^ ($1 + i - 2) }
			/^Run time/ { print $7, p99 }'
}

http_client() {
	"${AS_CLIENT[@]}" wrk -t 1 -c "$CLIENTS" -d "$SECONDS_EACH" --latency "http://127.0.0.1:$PORT/" |
		awk '$1 == "99%" { p99 = $2 * ($2 ~ /us/ ? 1 : $2 ~ /ms/ ? 1e3 : 1e6) }
			/Non-2xx/ { exit 1 }
			$1 == "Requests/sec:" { print $2, p99 }'
}

prepare_nginx() { have nginx wrk; }
server_nginx() {
	cat >"$WORK/nginx.conf" <<-END
		daemon off;
		pid $WORK/nginx.pid;
		events {}
		http {
			access_log off;
			keepalive_requests 100000000;
			server { listen 127.0.0.1:$PORT; return 200 ok; }
		}
	END
	command=(nginx -e stderr -c "$WORK/nginx.conf")
}
client_nginx() { http_client; }

prepare_python() { have python3 wrk; }
server_python() { command=(python3 "$SOURCES/service.py" "$PORT"); }
client_python() { http_client; }

prepare_node() { have node wrk; }
server_node() { command=(env UV_USE_IO_URING=0 node "$SOURCES/service.js" "$PORT"); }
client_node() { http_client; }

# The first compiler alone, which settles in a fraction of a second.
prepare_java() { have javac wrk && javac -d "$WORK" "$SOURCES/Service.java"; }
server_java() { command=(java -XX:TieredStopAtLevel=1 -cp "$WORK" Service "$PORT"); }
client_java() { http_client; }

prepare_go() { have go wrk && go build -o "$WORK/go-service" "$SOURCES/service.go"; }
server_go() { command=("$WORK/go-service" "$PORT"); }
client_go() { http_client; }

# It is its own client, so it has no client_rust.
prepare_rust() { have rustc && rustc -O -o "$WORK/mpsc" "$SOURCES/mpsc.rs"; }
server_rust() { command=("$WORK/mpsc" "$CLIENTS" "$SECONDS_EACH" "$([[ $SERVER_CPUS == "$CLIENT_CPUS" ]] && echo 2 || echo 0)"); }
