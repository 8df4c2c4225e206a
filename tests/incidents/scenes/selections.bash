# The selection misses the threads that suffer, or they are replaced.
# shellcheck disable=SC2034 # the runner reads these variables

scene misspelt-name 'redis guest' 'no thread has the name'
misspelt-name() {
	use_redis 1
	LOOK=0.3
	ask "$REDIS" --comm redis-sever
	expect no-match
	says redis-server
}

scene postmaster-alone postgres 'the pid of the postmaster, whose children do the work and wait'
postmaster-alone() {
	use_postgres 1
	hog batch.service 1
	pgbench_load -c 4 -S
	LOOK=0.7
	ask "$POSTGRES" -p "$POSTGRES_PID"
	allow no-match
	says children
	holds '.wait > 0.3 * .window'
}

scene threads-named-otherwise 'synthetic guest' "the process's name, which its busy threads do not have, as in Java"
threads-named-otherwise() {
	ln -sf "$ACTOR" "$WORK/shopd"
	ACTOR=$WORK/shopd act app.service 1 'pool-worker*3:work=1s'
	LOOK=0.5
	ask app.service --comm shopd
	allow no-match
	says 'left out|other threads|--process'
	holds '.wait > 0.5 * .window'
}

scene service-restarts 'synthetic guest' 'its cgroup is removed and made again, and it then meets a hog'
service-restarts() {
	local top
	[[ ! ${WAKELAT_VM-} ]] || LOOK=15 # the restart alone takes seconds there
	hog batch.service 1
	act app.slice/app.service 1 server:park
	ask app.slice -c "${TOP[v2]}/app.slice/app.service"
	stop "$PID"
	for top in "${TOP[@]}"; do
		wait_until remove_directory "$top/app.slice/app.service"
	done
	act app.slice/app.service 1 server:work=1s
	expect neighbours behind=sha256sum
	allow pinned
	holds '.wait > 0.15 * .window'
}
