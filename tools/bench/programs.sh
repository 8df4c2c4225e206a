#!/bin/bash
# programs.sh [PROGRAM...]: unmodified programs under `govern --preload`, against their normal runs.
# CPUs 0 and 1 are free, or each has a busy loop, or the program is confined to one of them.
# Each program prints its rate, its CPU use in percent, and a digest of its results.
set -euo pipefail
# shellcheck source=governed.bash
source "$(dirname "$0")/governed.bash"

read -ra loads <<<"${LOADS:-free busy one-cpu}"
(($# > 0)) || set -- python java node java4 zstd

python_source='
import sys, time
from concurrent.futures import ThreadPoolExecutor

def square(n):
    return n * n

def batch(pool):
    return sum(pool.submit(square, n).result() for n in range(200))

def run(pool, seconds):
    start, cpu, batches, results = time.monotonic(), time.process_time(), 0, set()
    while time.monotonic() - start < seconds:
        results.add(batch(pool))
        batches += 1
    elapsed = time.monotonic() - start
    return batches * 200 / elapsed, (time.process_time() - cpu) * 100 / elapsed, sum(results)

with ThreadPoolExecutor(1) as pool:
    run(pool, 0.3)
    print(*run(pool, float(sys.argv[1])))
'

node_source='
const fs = require("fs");

function run(seconds, done) {
	const start = performance.now(), cpu = process.cpuUsage(), inodes = new Set();
	let count = 0;
	fs.stat("/", function next(error, stats) {
		inodes.add(stats.ino);
		const elapsed = ++count % 100 ? 0 : (performance.now() - start) / 1000;
		if (elapsed < seconds)
			return fs.stat("/", next);
		const used = process.cpuUsage(cpu);
		done([count / elapsed, (used.user + used.system) / 1e4 / elapsed, ...inodes].join(" "));
	});
}
run(0.3, () => run(Number(process.argv[1]), console.log));
'

prepare_java() {
	cat >"$WORK/Pool.java" <<-'END'
		import java.util.*;
		import java.util.concurrent.*;

		public class Pool {
			static long cpuNanos() {
				return ProcessHandle.current().info().totalCpuDuration().get().toNanos();
			}

			static String run(ExecutorService pool, double seconds) throws Exception {
				long cpu = cpuNanos(), start = System.nanoTime(), count = 0;
				Set<Long> results = new TreeSet<>();
				for (; System.nanoTime() - start < seconds * 1e9; count += 200) {
					long sum = 0;
					for (long i = 0; i < 200; i++) {
						final long n = i;
						sum += pool.submit(() -> n * n).get();
					}
					results.add(sum);
				}
				double elapsed = System.nanoTime() - start;
				return count * 1e9 / elapsed + " " + (cpuNanos() - cpu) * 100 / elapsed + " " + results;
			}

			public static void main(String[] args) throws Exception {
				ExecutorService pool = Executors.newFixedThreadPool(Integer.parseInt(args[0]));
				run(pool, 0.7);
				System.out.println(run(pool, Double.parseDouble(args[1])));
				pool.shutdown();
			}
		}
	END
	javac -d "$WORK" "$WORK/Pool.java"
}

prepare_zstd() {
	seq 1 12000000 >"$WORK/input"
	cat >"$WORK/compress" <<-'END'
		TIMEFORMAT='%R %P'
		read -r seconds cpu < <({ time zstd -qf -T2 "$1"; } 2>&1)
		echo "$(awk "BEGIN { print 1 / $seconds }") $cpu $(cksum <"$1.zst" | tr ' ' -)"
	END
}

# choose PROGRAM: sets `command`. Fails if the program is not installed.
choose() {
	case $1 in
	python) command=(python3 -c "$python_source" "$SECONDS_EACH") ;;
	node) command=(env UV_THREADPOOL_SIZE=1 UV_USE_IO_URING=0 node -e "$node_source" "$SECONDS_EACH") ;;
	java) command=(java -cp "$WORK" Pool 1 "$SECONDS_EACH") ;;
	java4) command=(java -cp "$WORK" Pool 4 "$SECONDS_EACH") ;;
	zstd) command=(bash "$WORK/compress" "$WORK/input") ;;
	esac
	case $1 in
	python) command -v python3 >/dev/null ;;
	java*) command -v javac >/dev/null && prepare_java ;;
	zstd) command -v zstd >/dev/null && prepare_zstd ;;
	*) command -v "$1" >/dev/null ;;
	esac
}

# compare PROGRAM LOAD
compare() {
	local cpus=0,1 round
	[[ $2 != one-cpu ]] || cpus=0
	[[ $2 != busy ]] || start_neighbours
	: >"$WORK/normal"
	: >"$WORK/governed"
	: >"$WORK/baseline"
	for ((round = 0; round < ROUNDS; round++)); do
		taskset -c $cpus "${command[@]}" >>"$WORK/normal"
		govern --preload ${RECORD:+--record "$RECORD/$1-$2-$round.periods"} \
			-- taskset -c $cpus "${command[@]}" >>"$WORK/governed"
		[[ -z ${BASELINE-} ]] ||
			GOVERNOR=$BASELINE govern --preload -- taskset -c $cpus "${command[@]}" >>"$WORK/baseline"
	done
	stop_neighbours
	if (($(cut -d' ' -f3- "$WORK/normal" "$WORK/governed" | sort -u | wc -l) != 1)); then
		echo "programs.sh: the results of $1 differ" >&2
		exit 1
	fi
	printf '%-8s %-8s %10.1f %10.1f %6.2f %11.0f %13.0f %9.4s\n' "$1" "$2" \
		"$(median "$WORK/normal" 1)" "$(median "$WORK/governed" 1)" \
		"$(median_ratio "$WORK/governed" "$WORK/normal")" \
		"$(median "$WORK/normal" 2)" "$(median "$WORK/governed" 2)" \
		"${BASELINE:+$(median_ratio "$WORK/baseline" "$WORK/normal")}"
}

printf '%-8s %-8s %10s %10s %6s %11s %13s %9s\n' program CPUs normal/s governed/s ratio normal-CPU% governed-CPU% \
	"${BASELINE:+baseline}"
for program; do
	if ! choose "$program"; then
		echo "$program: skipped, as it is not installed"
		continue
	fi
	for load in "${loads[@]}"; do
		compare "$program" "$load"
	done
done
