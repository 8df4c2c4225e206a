#!/usr/bin/env bats
# The grader of tests/incidents, on made-up answers.
# bats file_tags=host-only,any-load

load helpers

# truth LINE...: with spaces where the file has tabs.
truth() {
	printf '%s\n' "$@" | tr ' ' '\t' >"$TMP/timer-loop.1.truth"
}

# graded WORD FINDINGS [FACTS [VERDICT [MEMBERS]]]: leaves the summary in $output.
graded() {
	local run=$TMP/timer-loop.1
	echo "{\"threads\":1,\"verdict\":\"${4:-neighbours}\",\"findings\":[$2]${5:+,$5}}" >"$run.json"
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

# graded_requests WORD MEMBERS: of an answer's `requests`, beside a client that had 1,000.
graded_requests() {
	graded "$1" '' '"client_pool":4,"client_count":1000,"client_p50":0.5,"client_p99":100' fine "\"requests\":$2"
}

@test "requests must agree with the client, but for figures below a millisecond" {
	truth healthy agrees_with_client
	graded_requests right '{"count":1024,"p50_ns":1e5,"p99_ns":91e6}'
	graded_requests wrong '{"count":1025,"p50_ns":5e5,"p99_ns":100e6}'
	graded_requests wrong '{"count":975,"p50_ns":5e5,"p99_ns":100e6}'
	graded_requests wrong '{"count":1000,"p50_ns":5e5,"p99_ns":111e6}'
	graded_requests wrong null
}

@test "the share of a part is graded within ten points" {
	local parts='[{"part":"lock","ns":50},{"part":"work","ns":30},{"part":"lock","ns":20}]'
	truth healthy 'share slowest part=lock percent=79'
	graded_requests right "{\"slowest\":$parts}"
	graded_requests wrong "{\"typical\":$parts}"
	graded_requests wrong null
	truth healthy 'share slowest part=lock|work percent=89'
	graded_requests wrong "{\"slowest\":$parts}"
}

@test "a finding's thread and peer are graded" {
	truth 'expect long-run thread=node' 'allow backend peer=.*:80'
	graded right '{"kind":"long-run","thread":{"comm":"node"}},{"kind":"backend","peer":"[::1]:80"}'
	graded wrong '{"kind":"long-run","thread":{"comm":"node"}},{"kind":"backend","peer":"[::1]:81"}'
	graded wrong '{"kind":"long-run","thread":{"comm":"java"}}'
	graded incomplete '{"kind":"long-run"}'
}
