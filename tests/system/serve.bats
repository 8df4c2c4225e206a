#!/usr/bin/env bats
# wakelat serve, as a scraper sees it.

load helpers
load serve

setup() {
	needs_root
}

# Waits that the kernel did not show to the probes are in `discarded`.
has_counted() {
	scrape && (($(sample "wait_seconds_count{comm=\"$1\"}") + $(sample discarded_waits_total) >= $2))
}

@test "a planted delay is in its bucket, and stays there after the threads have gone" {
	start_server --comm 'wl-*'
	"$PROGRAMS/late_waker" 8500 20 wl-late wl-late
	wait_until has_counted wl-late 42
	local below within count
	below=$(sample 'wait_seconds_bucket{comm="wl-late",le="0.008388608"}')
	within=$(sample 'wait_seconds_bucket{comm="wl-late",le="0.016777216"}')
	count=$(sample 'wait_seconds_count{comm="wl-late"}')
	((below <= 10 && within - below >= 30)) || fail "$below, then $within of $count"

	# Many short lives later, its rows in the kernel are somebody else's.
	"$PROGRAMS/late_waker" 0 1 $(seq -f wl-%g 50) wl-last
	wait_until metric_reaches 'wait_seconds_count{comm="wl-last"}' 1
	(($(sample 'wait_seconds_count{comm="wl-late"}') >= count))
	stop_tracer
}

# bats test_tags=any-load,host-only
@test "promtool finds nothing wrong, with hostile names, every key and no key" {
	for keys in none comm,pid,tid,cpu,cgroup,kind,waker comm; do
		start_server --keys "$keys"
		"$PROGRAMS/late_waker" 0 3 $'a"b\\c\n\xff' other '}' wl-last
		if [[ $keys == none ]]; then
			wait_until metric_reaches wait_seconds_count 12
		else
			wait_until metrics_mention wl-last
		fi
		run -0 promtool check metrics <"$METRICS"
		[[ -z $output ]]
		[[ -z $(grep -v '^#' "$METRICS" | sed 's/ [^ ]*$//' | sort | uniq -d) ]]
		stop_tracer
	done
	(($(sample 'wait_seconds_count{comm="a\"b\\x5cc\\x0a\\xff"}') > 0))
	(($(sample 'wait_seconds_count{comm="\\x6fther"}') > 0))
	(($(sample 'wait_seconds_count{comm="other"}') == 0))
}

@test "names past the limit go under other" {
	start_server --comm 'wl-*' --max-series 3
	"$PROGRAMS/late_waker" 0 4 $(seq -f wl-%g 10)
	wait_until has_counted other $((7 * 5))
	[[ $(sample series) == 3 && $(sample series_limit) == 3 ]]
	[[ $(grep -c '^wakelat_wait_seconds_count' "$METRICS") == 4 ]]
}

# bats test_tags=any-load,host-only,long
@test "a silent series is removed, and its place is free again" {
	start_server --comm 'wl-*' --max-series 1 --expire 500ms
	mkfifo "$TMP/never"
	for name in wl-first wl-second; do
		ln -s "$BASH" "$TMP/$name"
		spawn "$TMP/$name" -c "while :; do read -t 0.05; done <>'$TMP/never'"
		wait_until metric_reaches "wait_seconds_count{comm=\"$name\"}" 1
		kill "$SPAWNED"
		wait_until metric_is series 0
	done
	[[ $(sample 'wait_seconds_count{comm="other"}') == 0 ]]
}

# bats test_tags=any-load
@test "waits without room in the kernel are exported as dropped" {
	start_server --size 1
	"$PROGRAMS/late_waker" 0 20 wl-a wl-b
	wait_until metric_reaches dropped_waits_total 20
}

# bats test_tags=any-load,host-only,long
@test "two hundred scrapers that stall or write garbage hold up neither counting nor the end" {
	start_server --comm 'wl-*' --max-series 2000
	"$PROGRAMS/late_waker" 0 0 $(seq -f wl-%g 600) # an answer larger than a socket's buffer
	local requests=('' 'GET /metr' 'GET /metrics HTTP/1.0\r\n\r\n' '\x00\xff\r\n\r\n' \
		'POST /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999999\r\n\r\nx')
	for ((i = 0; i < 200; i++)); do
		exec {socket}<>"/dev/tcp/${ADDRESS/://}"
		printf '%b' "${requests[i % 5]}" >&"$socket"
	done
	"$PROGRAMS/late_waker" 0 50 wl-after
	wait_until has_counted wl-after 50
	[[ $(sample dropped_waits_total) == 0 ]]
	stop_tracer
}

# bats test_tags=any-load,host-only
@test "idle connections do not keep a scraper out" {
	start_server --no-causes
	for ((i = 0; i < 300; i++)); do
		exec {socket}<>"/dev/tcp/${ADDRESS/://}"
	done
	scrape
	[[ $(fetch "http://$ADDRESS/healthz") == ok ]]
}

# start_behind_hidepid ARGS...: in a mount namespace of its own.
start_behind_hidepid() {
	# shellcheck disable=SC2016 # for the inner shell
	WAKELAT=unshare start_tracer --mount sh -c 'mount -t proc -o hidepid=2 proc /proc && exec "$@"' - \
		"$BUILD/wakelat" serve --listen 127.0.0.1:0 -i 50ms --keys comm,pid,waker,process,workload "$@"
	read_address
}

# bats test_tags=any-load,host-only
@test "the metrics hide the processes that /proc hides, and still name units" {
	needs_cpus 2
	start_service wl-shop.service "$PROGRAMS/actor" wl-secret:sleep=1ms
	spawn "$PROGRAMS/actor" wl-secret:sleep=1ms >/dev/null
	local bare=$SPAWNED
	start_behind_hidepid --comm wl-secret
	wait_until metric_reaches 'wait_seconds_count{comm="other",pid="other",waker="other",process="other",workload="other"}' 20
	metrics_mention 'wakelat_workload_run_seconds_total{workload="wl-shop.service"'
	run ! grep -E "secret|\"(actor|$bare)\"" "$METRICS"
	stop_tracer
	start_behind_hidepid --comm wl-secret --all-names
	wait_until metrics_mention "comm=\"wl-secret\",pid=\"$bare\""
}

resident_kb() {
	awk '$1 == "VmRSS:" { print $2 }' "/proc/$TRACER/status"
}

# bats test_tags=host-only,any-load,long
@test "scrapers that stall on different answers do not keep them all in memory" {
	start_server --comm 'wl-*' --max-series 2500
	"$PROGRAMS/late_waker" 0 1 $(seq -f wl-%g 2500)
	wait_until metric_reaches series 2450
	local before size cpu line first=''
	before=$(resident_kb) size=$(($(wc -c <"$METRICS") / 1024))
	for ((i = 0; i < 8; i++)); do
		exec {socket}<>"/dev/tcp/${ADDRESS/://}"
		printf 'GET /metrics HTTP/1.0\r\n\r\n' >&"$socket"
		read -r line <&"$socket"
		[[ $line == *200* ]]
		first=${first:-$socket}
		((i < 7)) || break
		cpu=$(grep ^process_cpu "$METRICS")
		wait_until has_new_answer "$cpu"
	done
	(($(resident_kb) - before < 4 * size)) || fail "$before kB became $(resident_kb), for answers of $size"
	# The first is cut off, and the last still gets all of its answer.
	(($(wc -c <&"$first") < size * 512))
	grep -q ^wakelat_map_memory_bytes <&"$socket"
}

has_new_answer() {
	scrape && ! grep -qxF "$1" "$METRICS"
}

# bats test_tags=any-load,long
@test "a service that starts among a thousand short jobs gets a series" {
	start_server --comm 'wl-*' --max-series 20
	"$PROGRAMS/late_waker" 0 1 $(seq -f wl-%g 500)
	wait_until metric_is series 20
	spawn "$PROGRAMS/actor" wl-service:sleep=5ms
	"$PROGRAMS/late_waker" 0 1 $(seq -f wl-%g 501 1000)
	wait_until metric_reaches 'wait_seconds_count{comm="wl-service"}' 200
	[[ $(sample series) == 20 ]]
	(($(sample 'wait_seconds_count{comm="other"}') + $(sample discarded_waits_total) >= 980))
}

@test "its own CPU time and memory agree with /proc" {
	start_server
	scrape
	local cpu resident ticks maps
	cpu=$(awk '$1 == "process_cpu_seconds_total" { print int($2 * 100) }' "$METRICS")
	resident=$(awk '$1 == "process_resident_memory_bytes" { print $2 / 1024 }' "$METRICS")
	ticks=$(awk '{ print $14 + $15 }' "/proc/$TRACER/stat")
	((cpu > 0 && cpu <= ticks + 2 && cpu >= ticks / 2 - 2))
	((resident > $(resident_kb) * 3 / 4 && resident < $(resident_kb) * 5 / 4))
	maps=$(awk '$1 == "map_type:" { map = FILENAME }
		$1 == "memlock:" && map == FILENAME { sum += $2 } END { printf "%.0f", sum }' "/proc/$TRACER"/fdinfo/*)
	((maps > 0 && $(sample map_memory_bytes) > maps * 9 / 10 && $(sample map_memory_bytes) < maps * 11 / 10))
}

health_is() {
	[[ $(fetch --output /dev/null --write-out '%{http_code}' "http://$ADDRESS/healthz") == "$1" ]]
}

# bats test_tags=host-only,any-load,long
@test "/healthz fails while the counting is stuck, and only then" {
	start_server
	health_is 200
	# Without -f, this holds the main thread alone.
	spawn strace -qq -o /dev/null -e inject=all:delay_enter=60s -p "$TRACER"
	wait_until health_is 503
	kill -KILL "$SPAWNED"
	wait_until health_is 200
}

# bats test_tags=any-load,host-only
@test "only GET and HEAD of /metrics give metrics" {
	start_server
	answer() { fetch --output /dev/null --write-out '%{http_code} %{content_type}' "$@"; }
	[[ $(answer "http://$ADDRESS/metrics?a=b") == '200 text/plain; version=0.0.4; charset=utf-8' ]]
	[[ $(answer --head "http://$ADDRESS/metrics") == '200 text/plain; version=0.0.4'* ]]
	[[ $(answer "http://$ADDRESS/other") == '404 text/plain' ]]
	[[ $(answer --data x "http://$ADDRESS/metrics") == '405 text/plain' ]]
}

# every_thread PID FIELD: the different values of a field of its threads' status.
every_thread() {
	awk -v field="$2:" '$1 == field { $1 = ""; print }' /proc/"$1"/task/*/status | sort -u | xargs
}

has_ended() {
	[[ $(every_thread "$1" State 2>/dev/null) != [RSD]* ]]
}

# bats test_tags=any-load
@test "once attached it has an id of its own, no process keeps a capability, and none outlives it" {
	start_server
	scrape
	local reader
	reader=$(pgrep -P "$TRACER")
	[[ $(every_thread "$TRACER" Uid) == '65521 65521 65521 65521' ]]
	[[ $(every_thread "$TRACER" Gid) == '65521 65521 65521 65521' ]]
	[[ -z $(every_thread "$TRACER" Groups) ]]
	for pid in "$TRACER" "$reader"; do
		[[ $(every_thread "$pid" CapPrm) == 0000000000000000 ]]
		[[ $(every_thread "$pid" NoNewPrivs) == 1 ]]
	done
	[[ -z $(find "/proc/$reader/fd" -lname '*bpf*') ]]
	kill -KILL "$TRACER"
	wait_until has_ended "$reader"
}

# bats test_tags=any-load
@test "the capabilities of the systemd unit are enough" {
	local capabilities
	capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' "$ROOT/packaging/systemd/wakelat.service.in" |
		sed 's/CAP_/,+/g; s/ //g' | tr '[:upper:]' '[:lower:]')
	WAKELAT=setpriv start_tracer --bounding-set "-all$capabilities" --no-new-privs \
		"$BUILD/wakelat" serve --listen 127.0.0.1:0 -i 50ms --keys comm,cgroup
	read_address
	"$PROGRAMS/late_waker" 0 5 wl-unit
	wait_until metrics_mention 'comm="wl-unit",cgroup="/'
	stop_tracer
}

# bats test_tags=any-load
@test "a governor that starts later is exported, and its death shows" {
	private_bpffs
	start_server
	metric_is groups_readable 1
	spawn sleep 1000
	spawn "$WAKELAT" govern --name db --pin-dir "$BPFFS/pins" --run-dir "$TMP/run" -p "$SPAWNED" \
		>/dev/null
	wait_until metric_is 'group_live{group="db"}' 1
	[[ $(grep -c '^wakelat_group_state{group="db",.* 1$' "$METRICS") == 1 ]]
	[[ $(sample 'group_idle_poll{group="db"}') == 0 ]]
	run -0 promtool check metrics <"$METRICS"
	kill -KILL "$SPAWNED"
	wait_until metric_is 'group_live{group="db"}' 0
	[[ $(sample 'group_state{group="db",state="off"}') == 1 ]]
}

# bats test_tags=any-load
@test "a map of another layout is reported once, and the waits are still served" {
	private_bpffs
	mkdir "$BPFFS/pins"
	PATH=$PATH:/usr/sbin bpftool map create "$BPFFS/pins/decisions" type hash key 4 value 4 \
		entries 1 name other
	start_server --keys none
	metric_is groups_readable 0
	wait_until metric_reaches wait_seconds_count $(($(sample wait_seconds_count) + 1))
	[[ $(grep -c 'lack the governed groups.*layout' "$ERR") == 1 ]]
}

# bats test_tags=any-load,host-only
@test "it listens on loopback by default, and refuses what it cannot do" {
	run -0 unshare --net sh -c "ip link set lo up && exec '$WAKELAT' serve -d 10ms"
	[[ $output == *'http://127.0.0.1:9477/metrics'* ]]
	start_server
	refused 1 "cannot listen on $ADDRESS.*another --listen" serve --listen "$ADDRESS"
	refused 2 'not an IP address and a port' serve --listen 9477
	refused 2 'max-series' serve --max-series 10001
	refused 2 "no user 'no-such-user'" serve --user no-such-user
	refused 2 'starts no command' serve -- true
}

@test "--listen with a port alone answers on both families" {
	[[ -e /proc/net/if_inet6 ]] || skip "this kernel has no IPv6"
	: >"$ERR"
	# shellcheck disable=SC2016 # for the inner shell
	spawn unshare --net sh -c 'ip link set lo up && echo 1 >/proc/sys/net/ipv6/bindv6only &&
		exec "$0" serve --no-causes --listen :9477' "$WAKELAT" 2>"$ERR"
	TRACER=$SPAWNED
	wait_until is_live_or_gone
	for host in 127.0.0.1 '[::1]'; do
		nsenter "--net=/proc/$TRACER/ns/net" curl -sSfg --noproxy '*' "http://$host:9477/healthz"
	done
}
