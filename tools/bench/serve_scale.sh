#!/bin/bash
# What serve takes among many cgroups. SIZES lists CGROUPSxTHREADS:SECONDS:KEYS, where each thread
# wakes once in SECONDS. It is measured over LOOK seconds (15), with one scrape.
set -euo pipefail
# shellcheck source=../../tests/incidents/stage.bash
source "$(dirname "$0")/../../tests/incidents/stage.bash"
# shellcheck source=../../tests/incidents/serve.bash
source "$ROOT/tests/incidents/serve.bash"
open_stage "$@"

# In nanoseconds, of all of its threads.
cpu_time() {
	awk '{ sum += $1 } END { printf "%.0f", sum }' "/proc/$SERVE_PID"/task/*/schedstat
}

# measure CGROUPS THREADS SECONDS KEYS
measure() {
	local began first cpu
	start_crowd "$1" "$2" "$3"
	began=${EPOCHREALTIME/./}
	start_serve --keys "$4"
	wait_until exports 'workload="crowd'
	first=$((${EPOCHREALTIME/./} - began))
	# Its first intervals name every cgroup.
	sleep 2
	began=${EPOCHREALTIME/./} cpu=$(cpu_time)
	sleep "${LOOK:-15}"
	scrape "$WORK/metrics"
	awk -v size="$1 $(($1 * $2)) $(($1 * $2 / $3)) $4" -v first=$first -v cpu=$(($(cpu_time) - cpu)) \
		-v us=$((${EPOCHREALTIME/./} - began)) '
		$1 == "VmHWM:" { peak = $2 / 1024 }
		$1 == "wakelat_map_memory_bytes" { maps = $2 / 1048576 }
		$1 == "wakelat_dropped_waits_total" { dropped = $2 }
		/^(wakelat|process)_/ { series++ }
		END {
			split(size, part, " ")
			printf "%7d %7d %9d %-7s %10.2f %9.2f %8.1f %8.1f %7d %7d\n", part[1], part[2], part[3], part[4],
				first / 1e6, cpu / us / 10, peak, maps, series, dropped
		}' "/proc/$SERVE_PID/status" "$WORK/metrics"
	end_scene
}

echo 'cgroups threads wakeups/s keys    first (s)   % a core peak MiB maps MiB  series dropped'
for size in ${SIZES:-1000x10:1:comm 1000x10:10:comm 300x3:1:cgroup 1000x3:1:cgroup 3000x3:1:cgroup}; do
	IFS=x: read -r cgroups threads seconds keys <<<"$size"
	measure "$cgroups" "$threads" "$seconds" "$keys"
done
