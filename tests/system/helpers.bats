#!/usr/bin/env bats
# The tests' own helpers, where a fault would hide the failures of other tests.
# bats file_tags=host-only,any-load,self-contained

load helpers
load hist_helpers

# counted COUNT DISCARDED: a report on one thread, for which the kernel counted 100.
counted() {
	echo '{"tid":1,"switches":100}' >"$TMP/schedstat"
	echo "{\"dropped\":0,\"discarded\":$2,\"rows\":[{\"tid\":1,\"count\":$1}]}" >"$OUT"
}

@test "a count may be short by what was declared, and never long" {
	load waits
	adds_up() { :; }
	counted 100 0
	agrees_with_schedstat
	counted 97 3
	agrees_with_schedstat
	counted 97 2
	run -1 agrees_with_schedstat
	counted 101 3
	run -1 agrees_with_schedstat
	counted 0 100
	run -1 agrees_with_schedstat
	check '(97 | brackets(100; 3)) and (97 | brackets(100; 2) | not) and (101 | brackets(100; 3) | not)'
}

# table KEY COUNT
table() {
	printf '{ pid: %s } hitcount: %10d\n    Hits: %d\n' "$1" "$2" "$2"
}

@test "a table of hist may be short by what watch discarded, over by the workload's own sleeps, and differs in nothing else" {
	echo '{"discarded":2}' >"$WITNESS"
	table 1 10 >"$TMP/want"
	table 1 8 >"$OUT"
	same_tables "$TMP/want" "$OUT"
	table 1 7 >"$OUT"
	run -1 same_tables "$TMP/want" "$OUT"
	table 1 11 >"$OUT"
	run -1 same_tables "$TMP/want" "$OUT"
	table 2 10 >"$OUT"
	run -1 same_tables "$TMP/want" "$OUT"
	echo '{"discarded":0}' >"$WITNESS"
	table 1 9 >"$OUT"
	run -1 same_tables "$TMP/want" "$OUT"
	echo 1 >"$EXTRA_SLEEPS"
	table 1 11 >"$OUT"
	same_tables "$TMP/want" "$OUT"
	table 1 12 >"$OUT"
	run -1 same_tables "$TMP/want" "$OUT"
}
