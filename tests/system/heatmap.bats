#!/usr/bin/env bats
# watch --heatmap, and report on what watch and govern really write.

load helpers

setup() {
	needs_root
}

@test "a planted delay shows under its label, in a line for each interval" {
	"$WAKELAT" watch --heatmap -i 10 --comm wl-late -- "$PROGRAMS/late_waker" 8400 30 wl-late >"$OUT"
	local axis line before
	axis=$(sed -n 2p "$OUT") line=$(sed -n 3p "$OUT")
	before=${axis%%10ms*}
	[[ ${line:${#before}:1} == : ]] || fail "$(cat "$OUT")"
	run -0 --separate-stderr "$WAKELAT" watch --heatmap 10ms 30
	[[ $(grep -c '|' <<<"$output") == 30 && $(grep -c '^# time' <<<"$output") == 2 ]]
}

@test "colour is for a terminal without NO_COLOR" {
	on_terminal() { script --quiet --return --command "env $* '$WAKELAT' --heatmap -d 10ms" /dev/null; }
	[[ $(on_terminal -u NO_COLOR TERM=xterm) == *$'\e[38;5;'*'# time'* ]]
	for picture in "$(on_terminal NO_COLOR=1 TERM=xterm)" "$(on_terminal -u NO_COLOR TERM=dumb)" \
		"$(TERM=xterm "$WAKELAT" --heatmap -d 10ms)"; do
		[[ $picture == *'# time'* && $picture != *$'\e'* ]]
	done
	refused 2 'wakelat report' watch --heatmap --json
	refused 2 'no histograms' watch --heatmap --hist log2
}

@test "report keeps every wait that watch wrote, with every key" {
	"$WAKELAT" watch --json -i 20ms --keys comm,pid,tid,cpu,cgroup,kind,waker -o "$TMP/run.jsonl" -- \
		"$PROGRAMS/late_waker" 100 30 '<script>' $'a\\b\n'
	"$WAKELAT" report "$TMP/run.jsonl" | grep '^{"type":"page"' >"$OUT"
	check ".[0].runs[0].total | [.count, .sum_ns, .max_ns] == $(jq -sc '[.[].rows[]] |
		[(map(.count) | add), (map(.sum_ns) | add), (map(.max_ns) | max)]' "$TMP/run.jsonl")"
	check '.[0].keys | length == 7'
	check '.[0].runs[0].rows | map(.key[0]) | contains(["<script>", "a\\x5cb\\x0a"])'
	check 'any(.[0].runs[0].rows[]; .key[6] | test("^late_waker\\[[0-9]+\\]$"))'
}

@test "report shows the states that govern wrote" {
	private_bpffs
	"$WAKELAT" govern --name db --never --pin-dir "$BPFFS/pins" --run-dir "$TMP/run" --json -i 50ms \
		-o "$TMP/run.jsonl" -- "$PROGRAMS/late_waker" 0 100 worker
	check 'all(.[]; .groups[0].state_ns | has("off"))' "$TMP/run.jsonl"
	"$WAKELAT" report "$TMP/run.jsonl" | grep '^{"type":"page"' >"$OUT"
	check '.[0].runs[0] | (.groups | map(.name)) == ["db"] and (.columns | length) > 0 and
		all(.columns[]; (.groups | map(.shares)) == [[1, 0, 0, 0, 0, 0]])'
}
