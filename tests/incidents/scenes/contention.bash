# Other threads, or interrupts, hold the CPU.
# shellcheck disable=SC2034 # the runner reads these variables

# Where the real-time limit is on, it stops real-time threads for a part of each second.
allow_realtime_limit() {
	(($(</proc/sys/kernel/sched_rt_runtime_us) >= $(</proc/sys/kernel/sched_rt_period_us))) || allow budget
}

# expect_starved CULPRIT
expect_starved() {
	expect starved behind="$1"
	allow 'stall|neighbours' behind="$1"
	allow pinned
	allow_realtime_limit
}

# A scene that fills CPUs 0 and 1 leaves others idle only on a larger machine.
allow_pinned_if_cpus_are_left() {
	((CPU_COUNT == 2)) || allow pinned
}

scene redis-starved 'redis guest' 'at FIFO 10 behind a FIFO 50 loop, from before the start'
redis-starved() {
	use_redis 1
	redis_realtime 10
	redis_paced 0.001
	act loop.service 1 chrt -f 50 -- loop:work=1s
	ask "$REDIS" -p "$REDIS_PID"
	expect unanswered state=waiting
	expect_starved loop
	holds '.wait > 0.8 * .window and .run < 0.02 * .window'
}

scene redis-starved-midway redis 'the same, from the middle on'
redis-starved-midway() {
	use_redis 1
	redis_realtime 10
	redis_paced 0.001
	ask "$REDIS" -p "$REDIS_PID"
	sleep 0.6
	act loop.service 1 chrt -f 50 -- loop:work=1s
	expect_starved loop
	holds '.wait > 400 and .run > 0'
}

scene eight-threads-starved 'synthetic guest' 'each report has its part of a stall that has not ended'
eight-threads-starved() {
	act app.service 1 chrt -f 10 -- 'worker*8:sleep=5ms'
	act loop.service 1 chrt -f 50 -- loop:work=1s
	LOOK=60
	ask app.service -c "${TOP[v2]}/app.service" 0.4 3
	expect_starved loop
	figures 'length == 3 and all(.time_ns.waiting / (.end_ns - .start_ns) | . > 7.6 and . < 8.2)'
	holds '.wait > 0.8 * .window'
}

# stall_redis DELAY
stall_redis() {
	use_redis 1
	redis_paced 0.001
	ask "$REDIS"
	sleep "$1"
	expect stall behind=backup at=$((${EPOCHREALTIME/./} / 1000))
	act backup.service 1 chrt -f 50 -- backup:work=200ms,park
	allow neighbours behind=backup
	allow pinned
	holds '.wait > 180'
}

scene redis-stall redis 'one stall of 200 ms'
redis-stall() {
	stall_redis 0.4
}

scene redis-rare-stall 'redis long' 'one stall of 200 ms in 20 s'
redis-rare-stall() {
	LOOK=20
	stall_redis 9
}

scene redis-pinned redis 'pinned beside a hog, while the other CPU is mostly idle'
redis-pinned() {
	use_redis 1
	hog batch.service 1
	redis_scripts
	ask "$REDIS" --unit "${REDIS##*/}"
	also neighbours behind=sha256sum policy=normal
	also pinned cpus=1 idle_cpus='0.*'
	holds '.wait > 0.3 * .window and .cpu0_idle > 0.6 * .window'
}

scene redis-chatty-bystander redis 'a real-time neighbour, and a bystander that always runs after it'
redis-chatty-bystander() {
	use_redis 1
	act bystander.service 1 chrt -f 5 -- bystander:sleep=1ms
	act encoder.service 1 chrt -r 10 -- encoder:sleep=4ms,work=4ms
	redis_flat_out -t get
	ask "$REDIS"
	expect neighbours behind=encoder policy=rr
	allow pinned
	holds '.wait > 0.25 * .window'
}

scene nginx-neighbours nginx 'hogs on both of its CPUs'
nginx-neighbours() {
	use_nginx 0,1
	hog batch.service 0
	hog batch.service 1
	weigh batch.service 500
	wrk_load 32 /
	ask "$NGINX" "$NGINX"
	expect neighbours behind=sha256sum policy=normal
	allow stall behind=sha256sum
	allow_pinned_if_cpus_are_left
	holds '.wait > 0.2 * .window'
}

scene postgres-own-threads postgres 'twelve busy sessions on two CPUs, selected as the children of the postmaster'
postgres-own-threads() {
	use_postgres 0,1
	echo 'select count(*) from generate_series(1, 30000);' >"$WORK/count.sql"
	pgbench_load -c 12 -f "$WORK/count.sql"
	ask "$POSTGRES" -p "$POSTGRES_PID" --children
	expect saturated busy=cpus
	also own-threads behind=postgres
	allow stall behind=postgres
	allow_pinned_if_cpus_are_left
	holds '.wait > 0.7 * .window'
}

scene two-pods 'synthetic guest' 'two pods compete, and their common slice is selected'
two-pods() {
	local pods=kubepods.slice/kubepods-burstable.slice digit name
	for digit in 1 2; do
		printf -v name 'kubepods-burstable-pod%08d_0000_4000_8000_%012d.slice/cri-containerd-%s.scope' \
			$digit $digit "$(printf "$digit%.0s" {1..64})"
		act "$pods/$name" 1 "app$digit:work=1s"
	done
	ask $pods
	expect neighbours behind='app[12]'
	allow pinned
	holds '.wait > 0.8 * .window'
}

# Once a soft interrupt has run for long, the kernel goes on with it in ksoftirqd.
expect_flood() {
	expect interrupts source=NET_RX
	allow 'neighbours|stall' behind=ksoftirqd/1
	allow stall cause=interrupts
	allow pinned
	holds '.cpu1_softirq > 0.4 * .window and .wait > 0.1 * .window'
}

scene redis-flooded redis 'RPS steers a flood of UDP to its CPU'
redis-flooded() {
	use_redis 1
	flood_cpu_1
	weigh flood.service 10
	# The flood fills CPU 1's backlog, where replies over TCP would be dropped.
	redis_paced 0.001 -s "$WORK/redis"
	ask "$REDIS"
	expect_flood
}

scene flood-and-bystander synthetic 'the same flood, while a SCHED_IDLE loop seems to hold the CPU'
flood-and-bystander() {
	flood_cpu_1
	act bystander.service 1 bystander:work=1s
	put 1 "${TOP[cpu]:-${TOP[v2]}}/bystander.service/cpu.idle"
	chrt -a -i -p 0 "$PID"
	act app.service 1 tick:sleep=1ms,work=20us
	ask app.service
	expect_flood
}
