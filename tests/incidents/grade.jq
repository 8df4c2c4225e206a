# Grades one answer of `why` against the truth of its scene. README.md has the rules.
# A problem is {wrong: TEXT} or {missing: TEXT}.

def is($pattern): tostring | test("^(" + $pattern + ")$");

# The lines of a .truth file: ROLE, then for a finding its kinds and KEY=VALUE, with tabs between.
def parse_truth:
	split("\n") | map(select(. != "") | split("\t") |
		{role: .[0], value: .[1], details: (.[2:] | map(capture("^(?<key>[^=]+)=(?<value>.*)$")) | from_entries)});

def compare($what; $pattern):
	if . == null then {missing: "no \($what)"}
	elif is($pattern) then empty
	else {wrong: "\($what) is \(.), not \($pattern)"} end;

# A chain is written COMM:STATE,... A link that starts with ? may be left out, and "..." lets
# any follow. Links in `via` only pass a lock on among the threads that wait for it.
def chain_problems($details):
	def without_via: if length > 0 and (.[0].comm | is($details.via // "")) then .[1:] | without_via else . end;
	((.chain // []) | without_via) as $links |
	($details.chain | split(",")) as $wanted |
	($wanted - ["..."]) as $named |
	(range($named | length) as $i | ($named[$i] | ltrimstr("?") | split(":")) as $link |
		if $links[$i] == null then
			select($named[$i] | startswith("?") | not) | {missing: "the chain stops before \($link[0])"}
		else
			($links[$i].comm | compare("link \($i + 1)"; $link[0])),
			($links[$i].state | compare("the state of link \($i + 1)"; $link[1]))
		end),
	(select($details.pid and $links[0]) | $links[0].pid | compare("the pid of link 1"; $details.pid)),
	(select($wanted[-1] != "..." and $links[$named | length]) |
		{wrong: "the chain goes on to \($links[$named | length].comm)"});

def epoch_ms: capture("^(?<whole>[^.Z]+)(?<part>\\.[0-9]+)?Z$") |
	((.whole + "Z" | fromdateiso8601) + ("0" + (.part // "") | tonumber)) * 1000;

def detail_problems($details):
	. as $finding | $details | to_entries[] | .key as $key | .value as $value | $finding |
	if $key == "behind" or $key == "used_by" then .[$key][0].comm | compare($key; $value)
	elif $key == "thread" then .thread.comm | compare($key; $value)
	elif $key == "policy" then .behind[0].policy | compare($key; $value)
	elif $key == "source" then .sources[0] | (objects |= (.name // .source)) | compare($key; $value)
	elif $key == "cgroup" then .cgroup | compare($key; ".*/" + $value)
	elif $key == "cpus" or $key == "idle_cpus" then
		.[$key] | (arrays |= (map(tostring) | join(","))) | compare($key; $value)
	elif $key == "chain" then chain_problems($details)
	elif $key == "via" or $key == "pid" then empty
	elif $key == "at" then
		if .time == null then {missing: "no time"}
		else select((.time | epoch_ms) - ($value | tonumber) | . < -100 or . > 600) | {wrong: "the time is \(.time)"} end
	else .[$key] | compare($key; $value) end;

# The problems of one finding, against the truth that suits it best.
def finding_problems($truths):
	. as $finding | [$truths[] | select(.value as $kinds | $finding.kind | is($kinds)) | . as $truth |
		[$finding | detail_problems($truth.details) | select(.wrong or $truth.role != "allow")]] |
	if length == 0 then {wrong: "\($finding.kind) is not true here"}
	else min_by([(map(select(.wrong)) | length), length])[] | map_values("\($finding.kind): \(.)") end;

# The input is the answer's `requests`. At each edge of the window, a request on every connection
# may fall on either side, and that moves the p99 by one request. The client's own wakeup takes up to
# half a millisecond, which is too much of a request below 1 ms, and of such a service's tail.
def client_problems($counts):
	if . == null then {wrong: "no requests were seen"}
	elif $counts.client_count == null then {wrong: "the scene has no client to agree with"}
	else
		# A sample has few stretches, so its count is rough, and its p99 may be any of the slowest.
		(.seen_share // 1) as $seen | $counts.client_count as $count |
		(select((.count // 0) - $count | fabs > (if $seen < 1 then 0.4 else 0.02 end) * $count + $counts.client_pool) |
			{wrong: "\(.count) requests, and the client had \($count | round) in that time"}),
		(("p50", ("p99" | select($seen == 1))) as $name | $counts["client_" + $name] as $theirs | ((.[$name + "_ns"] // 0) / 1e6) as $ours |
			select($counts.client_p50 >= 1 or $theirs >= 5) |
			select($ours < 0.9 * ($counts["client_\($name)_below"] // $theirs) or $ours > 1.1 * ($counts["client_\($name)_above"] // $theirs)) |
			{wrong: "\($name) is \($ours) ms, and the client's \($theirs)"})
	end;

def share_problems($truth):
	$truth.details as {$part, $percent} | (.[$truth.value] // []) as $parts | ([$parts[].ns] | add // 0) as $all |
	if $all == 0 then {wrong: "no parts of the \($truth.value) requests"}
	else (100 * ([$parts[] | select(.part | is($part)).ns] | add // 0) / $all) as $share |
		select($share - ($percent | tonumber) | fabs > 10) |
		{wrong: "\($part) is \($share | round)% of the \($truth.value) requests, not \($percent)%"}
	end;

# The input is the lines of the answer, of which the last is graded.
def grade($truth; $counts; $notes; figures):
	. as $lines | (.[-1] // {}) as $answer | ($answer.findings // []) as $findings |
	def role($name): $truth | map(select(.role == $name));
	def place: .value as $kinds | [$findings | to_entries[] | select(.value.kind | is($kinds)).key][0];
	(role("expect") + role("also")) as $needed |
	(role("healthy") | length > 0) as $healthy |
	($needed + role("allow") +
		[select($counts.steal >= 20 and ($healthy | not)) | {role: "allow", value: "steal", details: {}}]) as $true |
	([$findings[].text, $notes] | join("\n")) as $said |
	[role("says")[].value | select(. as $pattern | $said | test($pattern; "i") | not)] as $unsaid |
	(if $healthy then false
	 elif $needed == [] then $findings == [] and $unsaid != []
	 else $findings == [] or ($answer.verdict | is("fine|no-waits"))
	 end) as $all_clear |
	[
		(select($answer.findings == null) | {wrong: "no answer with findings"}),
		(select($all_clear) | {wrong: "an all-clear"}),
		(select($healthy and ($answer.threads // 0) == 0) | {wrong: "no thread was seen"}),
		($findings[] | finding_problems($true)),
		($needed[] | select(place == null) | {missing: "no \(.value)"}),
		(role("expect") | map(place | values) | select(. != sort) | {wrong: "not in the order of their cost"}),
		($unsaid[] | {missing: "it does not say /\(.)/"}),
		(role("agrees_with_client")[] | $answer.requests | client_problems($counts)),
		(role("share")[] as $share | $answer.requests | share_problems($share)),
		(select($lines | try figures catch false | not) | {wrong: "its figures are not the scene's"})
	] as $problems |
	{
		grade: (if any($problems[]; .wrong) then "wrong" elif $problems != [] then "incomplete" else "right" end),
		all_clear: $all_clear,
		false_finding: ($healthy and $findings != []),
		kinds: [$findings[].kind],
		problems: [$problems[][]] | unique
	};

# The input is the counts. They alone say whether a run counts, whatever the answer was.
def void_reason($truth; holds):
	(.window * .cpus - .idle - .scene_run - .steal) as $outside |
	if holds | not then "the scene did not take hold"
	elif all($truth[]; .role != "healthy") then null
	elif .steal >= 0.03 * .window then "the hypervisor took \(.steal) ms"
	elif $outside >= 0.2 * .window then "other programs ran for \($outside) ms"
	else null end;
