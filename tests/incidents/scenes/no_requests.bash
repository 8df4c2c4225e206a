# Traffic that is no request and its reply: bytes go unanswered, or cross, and nobody waits.
# Where a link has two ends that could be misread, both are in the group that is asked about.
# shellcheck disable=SC2034 # the runner reads these variables

scene http2-busy 'requests healthy no-requests' 'two connections, each with sixteen streams that overlap'
http2-busy() {
	needs node h2load || return 0
	use_node http2
	start "$CLIENTS" 0 h2load -c 2 -m 16 --rps 300 -n 1000000 "http://$API_AT/sleep/"{5,11,17}
	wait_until has_said 'Application protocol'
	ask_long "$API"
	runs_freely
	holds '.run > 0.01 * .window'
}

scene http2-idle 'requests healthy no-requests' 'four connections that have ended on an unanswered frame'
http2-idle() {
	needs nghttpd h2load || return 0
	make_file page 1K
	start "$API" 1 nghttpd --no-tls --address 127.0.0.1 --htdocs "$WORK/files" "$API_PORT"
	wait_until is_listening "$API_PORT"
	# The second request on each is due in a minute.
	start "$CLIENTS" 0 h2load -c 4 --rps 0.016 -n 400 "http://$API_AT/page"
	wait_until has_connections "$API_PORT" 4
	ask_long "$API"
	healthy
	holds '.run < 0.01 * .window'
}

scene websockets 'requests healthy no-requests' 'each end sends at its own pace'
websockets() {
	/usr/bin/python3 -c 'import websockets' 2>/dev/null || { skip "python3-websockets is not installed" && return; }
	use_peer "$API" 1 websocket_server "$API_PORT"
	use_peer "$CLIENTS" 0 websocket_clients "$API_PORT"
	ask_long "$API"
	runs_freely
}

redis_replica_is_up() {
	[[ $(redis-cli -p 6380 info replication 2>&1) == *master_link_status:up* ]]
}

scene redis-replication 'requests healthy no-requests' 'a replica gets three writes a second, and acknowledges once a second'
redis-replication() {
	use_redis 1
	redis_command config set repl-diskless-sync-delay 0
	undo rm -f "$WORK/replica.rdb"
	start "$REDIS" 1 redis-server --bind 127.0.0.1 --port 6380 --save '' --dir "$WORK" --dbfilename replica.rdb \
		--replicaof 127.0.0.1 "${REDIS_AT#*:}"
	wait_until redis_replica_is_up
	redis_paced 0.3
	ask_long "$REDIS"
	runs_freely
}

scene postgres-replication 'requests healthy no-requests' 'a standby streams the WAL of five commits a second'
postgres-replication() {
	local as=(setpriv --reuid nobody --regid nogroup --clear-groups env -C /)
	use_postgres 1
	undo rm -rf "$PGHOST/standby"
	"${as[@]}" "$PG_BIN/pg_basebackup" -h 127.0.0.1 -D "$PGHOST/standby" --write-recovery-conf --checkpoint fast --no-sync
	start "$POSTGRES" 1 "${as[@]}" "$PG_BIN/postgres" -D "$PGHOST/standby" -k "$PGHOST" -h '' -p 5433 \
		-c shared_buffers=16MB -c fsync=off
	undo stop "$PID" QUIT
	wait_until has_said 'started streaming'
	echo 'update pgbench_tellers set tbalance = tbalance + 1 where tid = 1;' >"$WORK/write.sql"
	PGOPTIONS='-c synchronous_commit=off' pgbench_load -R 5 -f "$WORK/write.sql"
	wait_until has_sessions 1 "query like 'update pgbench_tellers%'"
	ask_long "$POSTGRES"
	runs_freely
	holds '.client_count > 0 and .client_worst < 15'
}

scene redis-subscriber 'requests healthy no-requests' 'messages follow one SUBSCRIBE, three times a second'
redis-subscriber() {
	use_redis 1
	load -r 3 "$REDIS_AT" redis 'publish news hello'
	ask_long "$REDIS"
	# It subscribes while `why` looks, so that each message could pass for more of the reply.
	start "$CLIENTS" 0 redis-cli subscribe news
	wait_until has_said hello
	runs_freely
	holds '.client_count > 0 and .client_worst < 15'
}

scene large-upload 'requests healthy no-requests' 'an upload of 10 MB a second that outlasts the question'
large-upload() {
	needs node || return 0
	use_node
	start "$CLIENTS" 0 curl -s --noproxy '*' --limit-rate 10M --upload-file /dev/zero "http://$API_AT/upload"
	wait_until has_connections "$API_PORT" 1
	ask_long "$API"
	runs_freely
	holds '.run > 5'
}

scene log-over-socket 'requests healthy no-requests' 'bursts of lines that nobody answers'
log-over-socket() {
	use_peer "$API" 1 log_sink "$API_PORT"
	use_peer "$API" 1 log_source "$API_PORT"
	ask_long "$API"
	runs_freely
}
