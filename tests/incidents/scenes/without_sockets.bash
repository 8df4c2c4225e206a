# Programs that have no requests, and so are judged by their threads.
# shellcheck disable=SC2034 # the runner reads these variables

# expect_deadlock THREADS: of the last program, counting any that only waits for the others to end.
expect_deadlock() {
	wait_until is_waiting_in "$PID" futex "$1"
	ask "$API"
	expect blocked
	holds '.run < 1'
}

scene rust-deadlock requests "two threads take two of Rust's Mutexes in opposite orders"
rust-deadlock() {
	needs rustc || return 0
	use_rust 1 deadlock
	expect_deadlock 3
}

scene rwlock-deadlock requests "a reader and a writer each wait for the other's rwlock"
rwlock-deadlock() {
	act "$API" 1 buyer:wrlock=0,post=0,wait=1,wrlock=1 seller:rdlock=1,post=1,wait=0,rdlock=0
	expect_deadlock 2
}

# log_to_shipper STEP: what the reader of the pipe does before each read. Its pid is in $READER.
log_to_shipper() {
	make_pipe
	act shipper.service 0 "shipper:$1,drain=$PIPE"
	READER=$PID
	act app.service 1 "app:sleep=1ms,log=$PIPE"
	time_actor
	wait_until is_waiting_in "$PID" pipe_write 1
	ask_long app.service
}

scene pipe-never-read requests 'a program writes its log to a pipe whose reader never reads'
pipe-never-read() {
	log_to_shipper park
	expect blocked chain='actor|shipper:.*' pid="$READER"
	holds '.run < 1'
}

scene pipe-seldom-read requests 'the same, and the reader reads twice a second'
pipe-seldom-read() {
	log_to_shipper sleep=500ms
	expect blocked chain=shipper:timer pid="$READER"
	holds '.client_worst > 300'
}

scene mmap-lock-smaps requests 'a monitor reads the smaps of a process of 4 GiB, whose munmap calls wait for it'
mmap-lock-smaps() {
	(($(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo) > 6 * 1024 * 1024)) ||
		{ skip "it needs 6 GiB of free memory" && return; }
	act app.service 1 app:sleep=1ms,unmap=4096
	time_actor
	act monitor.service 0 "monitor:drain=/proc/$PID/smaps,sleep=20ms"
	ask_long app.service
	expect kernel-lock lock="$MMAP_LOCK" chain=monitor:running pid="$PID"
	holds '.client_worst > 20'
}

scene vfork-slow-child requests 'a parent waits in vfork for 300 ms, and nothing is stopped or frozen'
vfork-slow-child() {
	act app.service 1 parent:spawn=300ms
	time_actor
	ask app.service -p "$PID"
	expect blocked chain=child:timer
	figures '.[-1] | (.blocked_ns.stopped // 0) == 0 and all(.findings[].text; test("stopped|frozen") | not)'
	holds '.client_worst >= 300'
}

# read_throttled_disk STEP SYSCALL
read_throttled_disk() {
	needs_disk || return 0
	dd if=/dev/zero of="$WORK/block" bs=4k count=1 conv=fsync status=none
	undo rm "$WORK/block"
	make_group app.service blkio
	limit_reads app.service 10
	act app.service 1 "reader:$1=$WORK/block"
	time_actor
	ask app.service
	expect disk syscall="$2"
	holds '.client_worst > 50 and .run < 0.05 * .window'
}

scene slow-disk-pread requests 'direct reads under a limit of 10 a second'
slow-disk-pread() {
	read_throttled_disk pread 'pread(64)?'
}

scene slow-disk-aio requests 'the same through Linux AIO'
slow-disk-aio() {
	read_throttled_disk aio io_getevents
}

scene slow-disk-io-uring requests 'the same through io_uring'
slow-disk-io-uring() {
	needs_io_uring || return 0
	read_throttled_disk uring io_uring_enter
}

scene io-uring-idle-socket 'requests healthy' 'a wait in io_uring for a socket to which nobody writes'
io-uring-idle-socket() {
	needs_io_uring || return 0
	act app.service 1 reader:listen_idly
	ask app.service
	healthy
	holds '.run < 0.01 * .window'
}
