# Plants a stall between two processes, "victim" and "hog", on CPU 0.
# shellcheck disable=SC2034 # the tests read these variables

# start_named NAME ARGS...: `load` under another process name.
start_named() {
	ln -sf "$LOAD" "$TMP/$1"
	LOAD=$TMP/$1 start_load "${@:2}"
}

# Real-time, so that nothing but the hog holds it up. Its pid is in $VICTIM.
start_victim() {
	needs_realtime
	needs_cpus 2
	start_named victim sleeper:cpu=0,name=victim,fifo=10,period=2ms
	VICTIM=$LOADER
}

# start_hog LENGTH: its main thread, which ends it, stays off CPU 0. Its pid is in $HOG.
start_hog() {
	local LOAD_PREFIX=(chrt -f 50 taskset -c 1)
	start_named hog -d "$1" busy:cpu=0,name=hog,fifo=50
	HOG=$LOADER
}

# stall_for LENGTH: returns once the hog has exited.
stall_for() {
	start_hog "$1"
	reap "$HOG"
}
