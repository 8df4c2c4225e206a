#!/usr/bin/env bats
# Settings decide which code the verifier sees, and each kernel's verifier prunes differently.
# bats file_tags=long

load ../system/helpers

# loads_with_room ARGS...: the largest program takes under a quarter of the verifier's million steps.
loads_with_room() {
	local steps
	start_tracer "$@"
	steps=$(cat /proc/"$TRACER"/fdinfo/* 2>/dev/null | sed -n 's/^verified_insns:\s*//p' | sort -n | tail -n 1)
	stop_tracer
	echo "# $steps steps: $*" >&3
	((steps > 0 && steps < 250000)) || fail "$steps steps for $*"
}

@test "watch loads with room to spare, whatever its keys, selectors and buckets" {
	loads_with_room watch
	loads_with_room watch --keys comm,workload,cpu,waker --comm 'x*'
	loads_with_room watch --bucket 10us -p $$
}

@test "so do the commands that find causes" {
	loads_with_room why --stacks --comm 'x*'
	loads_with_room why --comm 'x*'
	loads_with_room serve --listen 127.0.0.1:0 --keys cgroup,cpu
	loads_with_room slow
	loads_with_room serve --listen 127.0.0.1:0 --history "$TMP/history"
	loads_with_room record -o "$TMP/trace"
}
