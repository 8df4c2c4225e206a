#!/usr/bin/env bats
# serve's metrics by workload.

load helpers
load serve

setup() {
	needs_root
	needs_cpus 2
}

# total FAMILY WORKLOAD [LABELS]: the sum of its samples in the last scrape, in thousandths.
total() {
	START="wakelat_workload_$1_total{workload=\"$2\"," PART=${3:-,} awk '
		index($0, ENVIRON["START"]) == 1 && index($0, ENVIRON["PART"]) { sum += $NF }
		END { printf "%.0f", sum * 1000 }' "$METRICS"
}

# total_reaches COUNT FAMILY WORKLOAD [LABELS]
total_reaches() {
	scrape && (($(total "${@:2}") >= $1))
}

# bats test_tags=host-only
@test "each planted share is within 5 points, in the metrics and in why" {
	run -0 "$ROOT/tests/incidents/blame" weights chatty-bystander ancestors-quota
	((${#lines[@]} == 9))
}

# bats test_tags=host-only,long
@test "so is that of a real-time thread, of interrupts, and of one neighbour among a thousand" {
	run -0 "$ROOT/tests/incidents/blame" real-time interrupts among-1000
	((${#lines[@]} == 8))
}

@test "causes add up to the kernel's waiting time, culprits to contention, and no counter falls" {
	start_server
	start_service wl-hog.service "$PROGRAMS/actor" hog:work=1s
	start_service wl-web.service "$PROGRAMS/load" -w -s "$TMP/schedstat" busy:copies=2 sleeper:copies=2
	local web=$SPAWNED kernel
	kill -USR1 "$web"
	local compared=0
	until total_reaches 1500 wait_seconds wl-web.service && ((compared > 0)); do
		[[ ! -e $TMP/last ]] || ((++compared))
		[[ ! -e $TMP/last ]] || awk '/^wakelat_workload_[a-z_]*_(total|bucket|sum|count)[{]/ { value = $NF; $NF = ""
			if (NR == FNR) last[$0] = value; else if (value + 0 < last[$0] + 0) { print; exit 1 } }' "$TMP/last" "$METRICS"
		cp "$METRICS" "$TMP/last"
	done
	kill -TERM "$web"
	wait_until test -s "$TMP/schedstat"
	kernel=$(jq -s 'map(.wait_ns) | add / 1e6 | floor' "$TMP/schedstat")
	wait_until total_reaches $((kernel * 97 / 100)) wait_seconds wl-web.service
	(($(total wait_seconds wl-web.service) < kernel * 105 / 100 + 50))
	local difference=$(($(total behind_seconds wl-web.service) - $(total wait_seconds wl-web.service contention)))
	# With every series in use, a small culprit may have lost its own.
	((difference * difference <= 1 || (difference < 0 && difference > -kernel / 10 &&
		$(grep -c '^wakelat_workload_behind_seconds_total{workload="wl-web.service"' "$METRICS") == 9))) ||
		fail "$(grep wl-web "$METRICS")"
	(($(total behind_seconds wl-web.service 'culprit_workload="wl-hog.service"') > kernel / 5))
	(($(total behind_seconds wl-web.service 'culprit_workload="wl-web.service"') > kernel / 10))
}

# bats test_tags=host-only
@test "a stall counts while it lasts, and once as a stall when it ends" {
	chrt -f 1 true 2>/dev/null || skip "real-time scheduling is not allowed here"
	stay_on_cpu_0
	start_service wl-web.service chrt -f 10 "$PROGRAMS/actor" 'worker*8:sleep=5ms'
	start_server --stall 300ms
	start_service wl-loop.service chrt -f 50 "$PROGRAMS/actor" -d 10 loop:work=1s
	wait_until total_reaches 4000 behind_seconds wl-web.service 'culprit_workload="wl-loop.service"'
	(($(total stalls wl-web.service) == 0))
	kill -KILL "$SPAWNED"
	wait_until total_reaches 8000 stalls wl-web.service contention
	(($(total stalls wl-web.service) == 8000))
}

# bats test_tags=any-load
@test "--no-causes leaves them out, and --keys does not change them" {
	start_server --no-causes
	wait_until metric_reaches series 1
	run ! grep wakelat_workload "$METRICS"
	stop_tracer
	start_server --keys cpu
	wait_until metrics_mention 'wakelat_workload_run_seconds_total{workload="curl",namespace="",pod="",container=""}'
	refused 2 'stall' serve --stall 0
}

# bats test_tags=any-load
@test "it waits for a cgroup that is not there yet, and says so" {
	make_cgroup v2
	SLICE=$CGROUP
	start_server -c "$SLICE/wl-late.service"
	grep -v ^Tracing "$ERR" | grep -q wl-late.service
	start_service wl-late.service "$PROGRAMS/actor" tick:sleep=1ms,work=100us
	wait_until total_reaches 5 run_seconds wl-late.service
	[[ $(sample workloads) == 1 ]]
}
