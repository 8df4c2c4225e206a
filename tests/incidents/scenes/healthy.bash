# Programs that nothing holds up, many in ways that look like a fault.
# shellcheck disable=SC2034 # the runner reads these variables

# It ran, and by the kernel's count it hardly waited.
runs_freely() {
	healthy
	holds '.run > 0 and .wait < 0.1 * .window'
}

scene postgres-light 'healthy postgres' '200 transactions a second, on a machine that is mostly idle'
postgres-light() {
	use_postgres 0,1
	pgbench_load -c 4 -R 200
	ask "$POSTGRES"
	runs_freely
	holds '.client_worst > 0 and .client_worst < 40'
}

scene postgres-slow-clients 'healthy postgres' 'clients that think for 400 ms between queries'
postgres-slow-clients() {
	use_postgres 1
	printf '%s\n' 'select count(*) from pgbench_tellers;' '\sleep 400 ms' >"$WORK/think.sql"
	pgbench_in "$CLIENTS" -c 4 -f "$WORK/think.sql"
	ask "$POSTGRES"
	runs_freely
}

scene redis-slow-client 'healthy redis' 'one request every 400 ms'
redis-slow-client() {
	use_redis 1
	redis_paced 0.4
	ask "$REDIS"
	runs_freely
}

scene redis-hog-elsewhere 'healthy redis' 'a hog on the other CPU, and a quota that is never reached'
redis-hog-elsewhere() {
	use_redis 1
	limit_cpu "$REDIS" 80
	hog batch.service 0
	redis_paced 0.001
	ask "$REDIS"
	runs_freely
	holds '.throttled == 0'
}

scene redis-idle-class-hog 'healthy redis' 'a hog on its CPU that gives way at once'
redis-idle-class-hog() {
	use_redis 1
	hog batch.service 1
	put 1 "${TOP[cpu]:-${TOP[v2]}}/batch.service/cpu.idle"
	redis_paced 0.001
	ask "$REDIS"
	healthy
	holds '.run > 0 and .wait < 0.02 * .window'
}

scene nginx-slow-client 'healthy nginx' 'three requests a second'
nginx-slow-client() {
	use_nginx 1
	curl_paced 3
	ask "$NGINX"
	runs_freely
}

scene timer-loop 'healthy synthetic' 'a 1 kHz timer beside a bystander that runs briefly'
timer-loop() {
	act bystander.service 1 bystander:sleep=10300us,work=40us
	act app.service 1 tick:sleep=1ms
	ask app.service --from waking -p "$PID"
	runs_freely
}

scene pool-fed-by-timer 'healthy synthetic' 'four workers that sleep until a timer thread hands out jobs'
pool-fed-by-timer() {
	act app.service 0,1 'worker*4:wait=0,work=200us' ticker:sleep=300ms,post=0,post=0
	ask app.service
	runs_freely
}

scene consumer-of-slow-producer 'healthy synthetic' 'a queue that another service fills now and then'
consumer-of-slow-producer() {
	act producer.service 0 producer:sleep=350ms,work=2ms,post=0
	act app.service 1 'consumer*2:wait=0,work=1ms'
	ask app.service
	runs_freely
}

scene deadline-yields 'healthy synthetic' 'a deadline task that ends each period with sched_yield'
deadline-yields() {
	act app.service "0-$((CPU_COUNT - 1))" control:work=300us,yield
	make_deadline 3 10
	ask app.service
	healthy
	holds '.run > 0.01 * .window and .run < 0.15 * .window'
}
