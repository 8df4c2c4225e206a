# A program meets a limit: its quota, its budget, its disk, its memory, or one whole CPU.
# shellcheck disable=SC2034 # the runner reads these variables

# expect_throttled GROUP MILLISECONDS USER
expect_throttled() {
	expect throttled cgroup="$1" quota_ns="${2}000000" period_ns=100000000 used_by="$3"
	allow stall
}

needs_disk() {
	work_disk >/dev/null || { skip "/var/tmp is not on a disk" && false; }
}

scene redis-quota 'redis guest' 'a quota of 0.3 CPUs'
redis-quota() {
	use_redis 1
	limit_cpu "$REDIS" 30
	redis_scripts
	ask "$REDIS"
	expect_throttled "$REDIS" 30 redis-server
	holds '.throttled > 0.3 * .window'
}

scene redis-sidecar redis "a sidecar uses up the quota of their common parent"
redis-sidecar() {
	use_redis 1
	LIMITED=${REDIS%/*}
	hog "$LIMITED/sidecar.service" 0
	limit_cpu "$LIMITED" 30
	redis_paced 0.0002
	ask "$REDIS"
	expect_throttled "$LIMITED" 30 sha256sum
	holds '.throttled > 0.8 * .window and .run < 0.15 * .window'
}

scene nginx-quota nginx 'two workers under a quota of 0.1 CPUs'
nginx-quota() {
	use_nginx 1
	limit_cpu "$NGINX" 10
	wrk_load 16 /
	ask "$NGINX"
	expect_throttled "$NGINX" 10 nginx
	allow 'own-threads|pinned'
	holds '.throttled > 0.4 * .window and .client_worst > 50'
}

# make_deadline RUNTIME PERIOD: in milliseconds, for the one scripted thread of the last actor.
make_deadline() {
	local task
	for task in /proc/"$PID"/task/*; do
		[[ ${task##*/} == "$PID" ]] || chrt -d -T "${1}000000" -D "${2}000000" -P "${2}000000" -p 0 "${task##*/}"
	done
}

scene deadline-over-budget 'synthetic guest' 'a deadline task that needs more than its runtime, beside gentle hogs'
deadline-over-budget() {
	act gentle.service 0,1 'gentle*2:work=1s'
	act app.service "0-$((CPU_COUNT - 1))" control:work=1s
	make_deadline 10 50
	ask app.service
	expect budget
	allow stall
	holds '.run > 0.1 * .window and .run < 0.3 * .window'
}

# Since 6.12 the limit exists only with CONFIG_RT_GROUP_SCHED; before, the whole machine has one.
limit_realtime() {
	local group
	if [[ -e ${TOP[cpu]-}/cpu.rt_runtime_us ]]; then
		for group in "${TOP[cpu]}" "${TOP[cpu]}/$1"; do
			put 100000 "$group/cpu.rt_period_us"
			set_until_end "$group/cpu.rt_runtime_us" 60000 0
		done
	else
		printf '%s\n' 6.12 "$(uname -r)" | sort -CV && return 1
		(($(</proc/sys/kernel/sched_rt_runtime_us) > 0))
	fi
}

scene realtime-limit 'synthetic guest' 'a FIFO 99 loop meets the real-time limit, and a gentle hog gets the rest'
realtime-limit() {
	make_group app.service
	limit_realtime app.service || { skip "this kernel does not limit real-time threads" && return; }
	act gentle.service 1 gentle:work=1s
	act app.service 1 control:work=1s
	chrt -a -f -p 99 "$PID"
	[[ ! ${WAKELAT_VM-} ]] || LOOK=30 # the loop holds up this script too there, for many seconds
	ask app.service
	expect budget
	allow 'stall|cpu-bound'
	holds '.run > 0.4 * .window and .run < 0.98 * .window'
}

# Not for an emulator: its CPUs take turns, so Redis runs dry while its client stands still.
scene redis-lua redis 'kept busy by its own Lua'
redis-lua() {
	use_redis 1
	redis_scripts
	ask "$REDIS"
	expect cpu-bound
	holds '.run > 0.9 * .window'
}

scene postgres-slow-disk postgres 'limited to 30 writes a second'
postgres-slow-disk() {
	use_postgres 0,1
	needs_disk || return 0
	limit_writes "$POSTGRES" 30
	pgbench_load -c 2 -N
	ask "$POSTGRES"
	expect disk
	# One session flushes the log for all.
	allow blocked chain='postgres:disk|lock,...'
	holds '.io > 0.5 * .window and .client_worst > 50'
}

scene postgres-short-of-memory postgres '75 MB of rows in 40 MB of memory'
postgres-short-of-memory() {
	use_postgres 1
	needs_disk || return 0
	sql checkpoint
	limit_memory "$POSTGRES" 40M
	pgbench_load -S
	ask "$POSTGRES"
	expect 'memory|disk'
	holds '.io + .memory > 0.2 * .window'
}

scene mapped-file-thrashes synthetic 'major faults on a mapped file that is four times its memory'
mapped-file-thrashes() {
	needs_disk || return 0
	[[ -e $WORK/index ]] || dd if=/dev/zero of="$WORK/index" bs=1M count=64 oflag=direct status=none
	dd if="$WORK/index" iflag=nocache count=0 status=none
	make_group app.service memory
	limit_memory app.service 16M
	act app.service 1 "search:touch=$WORK/index"
	ask app.service
	expect memory
	allow disk
	holds '.memory > 0 and .io + .memory > 0.3 * .window'
}
