# Python's locks and queues, which all sleep in the same system call.
# shellcheck shell=bash

# python GROUP SCRIPT: `run(F, COUNT)` there starts threads that call F for ever.
python() {
	start "$1" 0,1 /usr/bin/python3 -c "
import concurrent.futures, fcntl, queue, threading, time
def run(step, count=1):
    def loop():
        while True: step()
    for _ in range(count): threading.Thread(target=loop).start()
$2
print('ready', flush=True)
threading.Event().wait()"
	wait_until grep -q ready "$LOG"
}

scene python-lock-sleeps python 'a thread sleeps under a lock that three busy ones need'
python-lock-sleeps() {
	python app.service '
lock = threading.Lock()
def serve(listener=__import__("socket").create_server(("127.0.0.1", 8090))):
    client = listener.accept()[0]
    while client.recv(1024):
        with lock: sum(range(2000))
        client.sendall(b"+OK\r\n")
def hold():
    time.sleep(0.1)
    with lock: time.sleep(0.3)
run(serve, 3)
run(hold)'
	load -r 100 -c 3 "$API_AT" redis ping
	ask app.service
	expect blocked chain='python3:timer|lock,...'
	says 'slept on a timer'
}

scene python-file-lock python 'another service sleeps under a file lock'
python-file-lock() {
	local locker="
file = open('$WORK/lock', 'w')
def step():
    fcntl.flock(file, fcntl.LOCK_EX)
    time.sleep(HELD)
    fcntl.flock(file, fcntl.LOCK_UN)
    time.sleep(0.02)
run(step)"
	python indexer.service "${locker/HELD/0.3}"
	local holder=$PID
	python app.service "${locker/HELD/0}"
	ask app.service
	expect blocked chain=python3:timer pid="$holder"
}

scene python-pool 'healthy python' 'a pool whose jobs sleep, fed in bursts by a timer'
python-pool() {
	python app.service '
pool = concurrent.futures.ThreadPoolExecutor(4)
def feed():
    for _ in range(12): pool.submit(time.sleep, 0.005)
    time.sleep(0.25)
run(feed)'
	ask app.service
	runs_freely
}

scene python-queue 'healthy python' 'consumers that poll a queue with a timeout, and sleep in each job'
python-queue() {
	python app.service '
jobs = queue.Queue()
def consume():
    try: time.sleep(jobs.get(timeout=0.1))
    except queue.Empty: pass
def produce():
    jobs.put(0.06)
    time.sleep(0.045)
run(consume, 3)
run(produce)'
	ask app.service
	runs_freely
}
