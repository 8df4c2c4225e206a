#!/usr/bin/env bats
# `why` is right about each planted scene of tests/incidents. A guest runs those tagged "guest".

load helpers

setup() {
	needs_root
	needs_cpus 2
}

# One run for each server, which starts once. The runner prints what was wrong with an answer.
all_are_right() {
	run -0 "$ROOT/tests/incidents/run" -o "$TMP/answers" -x long "$1"
	(($(grep -c '^right ' <<<"$output") >= $2))
}

@test "scenes on Redis" {
	all_are_right redis "$([[ ${WAKELAT_VM-} ]] && echo 5 || echo 13)"
}

# bats test_tags=host-only
@test "scenes on PostgreSQL" {
	all_are_right postgres 7
}

# bats test_tags=host-only
@test "scenes on nginx" {
	all_are_right nginx 3
}

@test "scenes of scripted threads" {
	all_are_right synthetic "$([[ ${WAKELAT_VM-} ]] && echo 9 || echo 12)"
}

# bats test_tags=host-only
@test "scenes on Python" {
	all_are_right python 3
}
