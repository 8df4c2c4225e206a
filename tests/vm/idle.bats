#!/usr/bin/env bats
# A guest without a cpuidle driver, and the governor's timing of requests on an older kernel.

load ../system/helpers
load ../system/govern

@test "where idle CPUs cannot poll, doctor, ping and the report say so" {
	[[ ! -e /sys/devices/system/cpu/cpu0/cpuidle/state1 ]] || skip "this kernel has a cpuidle driver"
	refused 1 'cannot poll; use park or spin' ping 0 1 poll 5
	"$WAKELAT" "${GOVERN[@]}" --idle-poll --json -- true >"$OUT"
	check '.[0].groups[0] | .summary.verdict == "cannot-poll" and .idle_poll.ns == 0'
	"$WAKELAT" doctor --json >"$OUT"
	check '.[0].commands | any(.name == "govern --idle-poll" and .lacks == ["idle polling"])'
}

# bats test_tags=long
@test "a governed service's requests are timed while it is compared" {
	command -v redis-server >/dev/null || skip "needs redis-server"
	start_tracer "${GOVERN[@]}" --preload --max-spin 1ms --record "$TMP/run" -o /dev/null -- \
		taskset -c 0 redis-server --bind 127.0.0.1 --port 6399 --save '' --dir "$TMP"
	wait_until redis-cli -p 6399 ping
	spawn taskset -c 1 redis-benchmark -p 6399 -c 1 -t get -n 10000000 -q >/dev/null
	wait_until grep -q ' counted=1 .*requests=[0-9]' "$TMP/run"
}
