#!/usr/bin/env bats
# Flags as people type them.
# bats file_tags=host-only,any-load

load helpers

setup() {
	needs_root
}

# reads_as 'TYPED' 'CLEAN': both give the same announcement and the same heading.
reads_as() {
	local flags seen=()
	for flags; do
		# shellcheck disable=SC2086 # several words
		seen+=("$("$WAKELAT" $flags -- true 2>&1 | grep -E '^(Tracing|# trigger info)')")
	done
	[[ ${seen[0]} == Tracing*'trigger info'* && ${seen[0]} == "${seen[1]}" ]] || fail "$1: ${seen[0]}; $2: ${seen[1]}"
}

@test "units, keys, fields and choices may have any case and their usual spellings" {
	reads_as '-i 10MS -d 1m30s --keys COMM,Tgid --sort P99 --size 16k' '-i 10ms -d 90 --keys comm,pid --sort p99 --size 16384'
	reads_as '-i 10 ms -d 1d --keys NONE --sort p99.9.DESC --kind Woken' '-i 0.01 -d 24h --keys none --sort p999.descending --kind woken'
	reads_as '2 sec 1k --keys common_cpu --sort sum_ns --hist LOG2' '2 1000 --keys cpu --sort wait --hist log2'
	refused 2 "'1m30' is not a time" -d 1m30
	refused 2 "'1.000' is not a number" --size 1.000
}

@test "a number that is probably a pid is still an interval, and gets a note" {
	local first second
	spawn sleep 600
	first=$SPAWNED
	spawn sleep 600
	second=$SPAWNED
	wait_until grep -q ^sleep "/proc/$first/cmdline"
	wait_until grep -q ^sleep "/proc/$second/cmdline"
	run -0 "$WAKELAT" watch -p "$first" "$second" -d 1ms
	[[ ${lines[0]} == "wakelat: $second is read as an interval"*"-p $first,$second" && ${lines[1]} == *'a report every'* ]]
	run -0 "$WAKELAT" why 4194301 -d 1ms
	[[ ${lines[0]} == 'wakelat: 4194301 is read as an interval'*'write -p 4194301' ]]
	refused 2 "several pids.*-p $first,$second" -p "$first" "$second" "$second" "$second"
	for interval in 1 60 4194301s; do
		run -0 "$WAKELAT" watch $interval -d 1ms
		[[ ${lines[0]} == Tracing* ]]
	done
}
