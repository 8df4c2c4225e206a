#!/usr/bin/env bats
# The grader of tests/incidents, on made-up answers.
# bats file_tags=host-only,any-load

load helpers

# truth LINE...: with spaces where the file has tabs.
truth() {
	printf '%s\n' "$@" | tr ' ' '\t' >"$TMP/timer-loop.1.truth"
}

# graded WORD FINDINGS [FACTS [VERDICT]]: leaves the summary in $output.
graded() {
	local run=$TMP/timer-loop.1
	echo "{\"threads\":1,\"verdict\":\"${4:-neighbours}\",\"findings\":[$2]}" >"$run.json"
	echo "{\"window\":1000,\"cpus\":2,\"idle\":1900,\"scene_run\":100,\"steal\":0,\"wait\":500${3:+,$3}}" >"$run.counts"
	: >"$run.notes"
	run "$ROOT/tests/incidents/run" -g -o "$TMP" timer-loop
	[[ $output == "$1 "* ]] || fail "not $1: $output"
	if [[ $1 == right ]]; then ((status == 0)); else ((status == 1)); fi
}

@test "kinds, culprits and their order are graded" {
	local hog='{"kind":"neighbours","behind":[{"comm":"hog"},{"comm":"other"}]}' disk='{"kind":"disk"}'
	truth 'expect neighbours behind=hog' 'expect disk|memory' 'allow pinned'
	graded right "$hog,$disk"
	graded right "$hog,{\"kind\":\"pinned\"},$disk"
	graded incomplete "$hog"
	graded incomplete "{\"kind\":\"neighbours\"},$disk"
	graded wrong "$disk,$hog"
	graded wrong "${hog/hog/hogs},$disk"
	graded wrong "$hog,$disk,{\"kind\":\"steal\"}"
	graded right "$hog,$disk,{\"kind\":\"steal\"}" '"steal":50'
	graded wrong "$hog,$disk" '' fine
	graded wrong ''
	[[ $output == *'1 wrong all-clears'* ]]
}

chain() {
	jq -nc '{kind: "blocked", chain: [$ARGS.positional[] | split(":") | {comm: .[0], state: .[1], pid: 7}]}' --args "$@"
}

@test "a chain is graded link by link" {
	truth 'expect blocked chain=a:lock,b:timer,?c:running via=waiter pid=7'
	graded right "$(chain a:lock b:timer)"
	graded right "$(chain waiter:lock a:lock b:timer c:running)"
	graded incomplete "$(chain a:lock)"
	graded wrong "$(chain a:lock b:disk)"
	graded wrong "$(chain b:timer)"
	graded wrong "$(chain a:lock b:timer c:running d:poll)"
	graded wrong "$(chain a:lock b:timer | sed s/7/8/)"
}

@test "a stall's time, a text and figures are graded" {
	local stall='{"kind":"stall","time":"2001-09-09T01:46:40.250Z","text":"It was stopped."}'
	truth 'expect stall at=1000000000000' 'says stopped' 'figures length==1'
	graded right "$stall"
	graded wrong "${stall/40.250/41.250}"
	graded incomplete "${stall/stopped/late}"
	truth 'expect stall' 'figures length==2'
	graded wrong "$stall"
}

@test "a healthy scene has no finding, and the counts alone make a run void" {
	truth healthy 'holds .wait>100'
	graded right ''
	graded wrong '{"kind":"idle-exit"}'
	[[ $output == *'1 answers with a finding in a healthy scene'* ]]
	graded void '' '"wait":0'
	graded void '' '"steal":50'
	graded void '{"kind":"neighbours"}' '"idle":1000'
}
