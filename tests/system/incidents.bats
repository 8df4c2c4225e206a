#!/usr/bin/env bats
# `why` is right about the scenes of tests/incidents: all from their saved facts, and a few live.

load helpers

# all_are_right COUNT ARGUMENT...: at least that many. The runner prints what was wrong with an answer.
all_are_right() {
	run -0 "$ROOT/tests/incidents/run" -o "$TMP/answers" "${@:2}"
	(($(grep -c '^right ' <<<"$output") >= $1))
}

live() {
	needs_root
	needs_cpus 2
	all_are_right "$@"
}

# bats test_tags=host-only,any-load,self-contained
@test "every scene is judged rightly from its saved facts" {
	local scenes
	scenes=$("$ROOT/tests/incidents/run" -l | wc -l)
	((scenes >= 143))
	all_are_right "$scenes" -j "$ROOT/tests/data/incidents"
}

# One for each kind of fact that only the kernel gives: a chain, an interrupt, a disk, Nagle's rule.
# bats test_tags=host-only
@test "a few scenes are right live" {
	live 4 postgres-lock-sleeps postgres-slow-disk redis-flooded python-nagle
}

# Their faults are steady, so that any sample holds them.
# bats test_tags=long,host-only
@test "so are scenes whose requests are sampled" {
	live 6 -S local-backend-200 nginx-remote-backend gunicorn-saturated cpu-saturated python-nagle redis-unix-socket
}

# A guest runs those that are tagged "guest".
# bats test_tags=long
@test "the scenes on Redis are right live" {
	live "$([[ ${WAKELAT_VM-} ]] && echo 4 || echo 14)" redis
}

# bats test_tags=long
@test "the scenes of scripted threads are right live" {
	live "$([[ ${WAKELAT_VM-} ]] && echo 9 || echo 12)" synthetic
}

# bats test_tags=host-only,long
@test "the scenes on PostgreSQL, nginx and Python are right live" {
	live 13 postgres nginx python
}

# bats test_tags=host-only,long
@test "the scenes with requests are right live" {
	live 80 requests blind
}
