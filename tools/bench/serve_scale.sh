#!/bin/bash
# What serve takes among many cgroups, whose threads each wake once a second.
# SIZES lists CGROUPSxTHREADS:KEYS. It is scraped every 5 s, for SCRAPES times.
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

# measure CGROUPS THREADS KEYS
measure() {
	local began first cpu scrapes
	start_crowd "$1" "$2"
	began=${EPOCHREALTIME/./}
	start_serve --keys "$3"
	wait_until exports 'workload="crowd'
	first=$((${EPOCHREALTIME/./} - began))
	# Its first intervals name every cgroup.
	sleep 2
	began=${EPOCHREALTIME/./} cpu=$(cpu_time)
	for ((scrapes = 0; scrapes < ${SCRAPES:-3}; scrapes++)); do
		sleep 5
		scrape "$WORK/metrics"
	done
	awk -v size="$1 $(($1 * $2)) $3" -v first=$first -v cpu=$(($(cpu_time) - cpu)) \
		-v us=$((${EPOCHREALTIME/./} - began)) '
		$1 == "VmHWM:" { peak = $2 / 1024 }
		$1 == "wakelat_map_memory_bytes" { maps = $2 / 1048576 }
		$1 == "wakelat_dropped_waits_total" { dropped = $2 }
		/^(wakelat|process)_/ { series++ }
		END {
			split(size, part, " ")
			printf "%7d %7d %-7s %10.2f %9.2f %8.1f %8.1f %7d %7d\n", part[1], part[2], part[3],
				first / 1e6, cpu / us / 10, peak, maps, series, dropped
		}' "/proc/$SERVE_PID/status" "$WORK/metrics"
	end_scene
}

echo 'cgroups threads keys    first (s)   % a core peak MiB maps MiB  series dropped'
for size in ${SIZES:-1000x10:comm 300x3:cgroup 1000x3:cgroup 3000x3:cgroup}; do
	IFS=x: read -r cgroups threads keys <<<"$size"
	measure "$cgroups" "$threads" "$keys"
done
