# A service answers slowly because of what it calls, or of the way back to its client.
# shellcheck disable=SC2034 # the runner reads these variables

# waits_for_backend MILLISECONDS [KEY=VALUE]...: that is nearly all of each request.
waits_for_backend() {
	ask_long "$API"
	expect backend "${@:2}"
	share typical backend 97
	agrees_with_client
	holds ".client_p50 >= $1"
}

scene nginx-remote-backend requests 'its backend, in another network namespace, takes 100 ms'
nginx-remote-backend() {
	use_remote_backend
	use_nginx_before "$REMOTE_AT"
	load -r 50 -c 8 -w 8 "$API_AT" http /sleep/100
	waits_for_backend 100 peer="$REMOTE_AT"
}

scene haproxy-slow-backend requests 'its backend takes 100 ms'
haproxy-slow-backend() {
	needs haproxy || return 0
	use_backend
	use_haproxy "$API" 1 http "$API_PORT" "$BACKEND_AT"
	load -r 50 -c 8 -w 8 "$API_AT" http /sleep/100
	waits_for_backend 100 peer="$BACKEND_AT" chain=stock:timer
}

# call_local_backend RATE CONNECTIONS
call_local_backend() {
	use_backend
	use_python
	load -r "$1" -c "$2" -w "$2" "$API_AT" http "/call/$BACKEND_PORT/sleep/80"
	waits_for_backend 80 peer="$BACKEND_AT" chain=stock:timer
	holds ".client_count > 0.9 * $1 * .window / 1000"
}

scene local-backend-16 requests 'a backend on this machine takes 80 ms, at 16 requests a second'
local-backend-16() {
	call_local_backend 16 4
}

scene local-backend-200 requests 'the same, at 200 requests a second'
local-backend-200() {
	call_local_backend 200 24
}

scene backend-throttled requests 'the backend needs 20 ms for a call, and has a quota of 0.1 CPUs'
backend-throttled() {
	use_backend
	use_python
	LIMITED=$BACKEND
	limit_cpu "$BACKEND" 10
	load -r 20 -w 2 "$API_AT" http "/call/$BACKEND_PORT/work/20"
	waits_for_backend 150 peer="$BACKEND_AT" chain=stock:throttled
	holds '.throttled > 0.6 * .window'
}

scene slow-resolver requests 'each request asks over UDP, and the answer takes 80 ms'
slow-resolver() {
	use_peer resolver.service 0 resolver 5353
	use_python
	load -r 10 "$API_AT" http /resolve/5353
	waits_for_backend 80 peer=127.0.0.1:5353 chain=resolver:timer
}

# The client's port differs with each connection.
ANY_CLIENT='127.0.0.1(:[0-9]+)?'

scene redis-loses-replies requests '3% of the replies are lost, and sent again'
redis-loses-replies() {
	needs nft || return 0
	use_redis 1
	# On the way in, so that the sender does not learn of it. The table is in the stage's namespace.
	nft -f - <<-RULES
		table ip lossy {
			chain input {
				type filter hook input priority 0
				tcp sport ${REDIS_AT#*:} tcp flags & psh == psh numgen inc mod 33 == 32 drop
			}
		}
	RULES
	undo nft delete table ip lossy
	load -r 300 -c 8 -w 50 "$REDIS_AT" redis 'incr visits'
	ask_long "$REDIS"
	expect network reason=retransmission peer="$ANY_CLIENT"
	share slowest network 99
	agrees_with_client
	holds '.client_p99 > 150 and .client_p50 < 10'
}

scene python-nagle requests 'a header and a body in two writes meet a delayed ACK'
python-nagle() {
	use_python 1 127.0.0.1 nagle
	# TCP delays its ACKs only while each request soon follows the last reply.
	load -r 200 -c 4 -w 20 "$API_AT" http /
	ask_long "$API"
	expect network reason=nagle peer="$ANY_CLIENT"
	share typical network 97
	agrees_with_client
	holds '.client_p50 > 35'
}

# The client's clock runs on while it reads what its buffer holds, so the two need not agree.
scene nginx-slow-reader requests 'a client reads each 2 MiB so slowly that its window closes'
nginx-slow-reader() {
	make_file catalogue 2M
	use_nginx_before "$BACKEND_AT"
	load -r 4 -c 2 -s 5ms "$API_AT" http /files/catalogue
	ask_long "$API"
	expect network reason=window peer="$ANY_CLIENT"
	share typical network 97
	holds '.client_p50 > 150'
}
