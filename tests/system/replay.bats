# bats file_tags=any-load,self-contained,host-only

load helpers

VECTORS=$ROOT/tests/data/fastpath

@test "replay reproduces every systrap vector line for line" {
	local file count=0
	for file in "$VECTORS"/*.periods; do
		"$WAKELAT" replay --policy systrap "$file" | cmp - "${file%.periods}.expected"
		count=$((count + 1))
	done
	((count == 12))
}

@test "a recording from before the slow loop replays under today's policy, and says so" {
	"$WAKELAT" replay --json "$ROOT/tests/data/released/1a0d933/version-2.periods" >"$OUT" 2>"$ERR"
	check 'length == 141 and any(.state != "off") and all(has("phase") and .gain == null)'
	[[ $(<"$ERR") == "wakelat: this recording replays under today's adaptive policy"* ]]
}

@test "a recording with the released slow loop says so too, and agrees with its governor until the first pair ends" {
	local file=$ROOT/tests/data/released/b697c70/version-3.periods end
	"$WAKELAT" replay --json "$file" >"$OUT" 2>"$ERR"
	[[ $(<"$ERR") == "wakelat: this recording replays under today's adaptive policy"* ]]
	end=$(jq -s 'map(select(.pairs == 1))[0].period' "$OUT")
	awk -F' # ' -v end="$end" 'NF == 2 && NR - 1 < end { print NR - 1, $2 }' "$file" >"$TMP/noted"
	(($(wc -l <"$TMP/noted") > 1))
	jq -r --argjson last "$end" 'select(.period < $last) | "\(.period) \(.state) \(.dispatcher_spin_ns) \(.worker_spin_ns)"' "$OUT" |
		awk -v last='off 0 0' '$2 " " $3 " " $4 != last { print; last = $2 " " $3 " " $4 }' | diff "$TMP/noted" -
}

@test "CRLF, CR, a BOM, blank lines, comments, spaces and gzip read the same" {
	local clean=$VECTORS/edge.periods file
	sed 's/$/\r/' "$clean" >"$TMP/crlf"
	tr '\n' '\r' <"$clean" >"$TMP/cr"
	{ printf '\xef\xbb\xbf' && cat "$clean"; } >"$TMP/bom"
	sed 's/^/\n  \n# a note\n/; s/$/ # another/' "$clean" >"$TMP/blank"
	sed 's/ / \t /g; s/,/, /g; s/=/ = /g; s/^/  /; s/$/ /' "$clean" >"$TMP/spaces"
	head -c -1 "$clean" >"$TMP/unended"
	gzip <"$clean" >"$TMP/packed.gz"
	for file in crlf cr bom blank spaces unended packed.gz; do
		"$WAKELAT" replay --policy systrap "$TMP/$file" | cmp - "$VECTORS/edge.expected"
	done
	"$WAKELAT" replay --policy systrap - <"$clean" | cmp - "$VECTORS/edge.expected"
}

@test "joined recordings all replay, whichever are compressed, and our own messages are passed over" {
	{
		echo "Tracing CPU waits, for 1s; Ctrl-C ends it."
		cat "$VECTORS/edge.periods"
		gzip <"$VECTORS/never.periods"
		echo "wakelat: the process has ended"
		tr '[:lower:]' '[:upper:]' <"$VECTORS/sparse.periods"
	} >"$TMP/joined"
	"$WAKELAT" replay --policy SysTrap "$TMP/joined" | cmp - <(cat "$VECTORS"/{edge,never,sparse}.expected)
}

@test "a damaged line is named by its number, after the good lines before it" {
	local damage
	for damage in '7:12 6:14 0 0' '80:1 - 0 0 1' '7 - 0 0 1' '7:-1 - 0 0 1' '- - 2 0 1' \
		'7:4294967296 - 0 0 1' '- - 0 0 1 extra' '- - 0 0 1 d.won=20:1' '- - 0 0 1 cpus=0' \
		"$(printf '1:1,%.0s' {1..3000})1:1 - 0 0 1"; do
		{ head -n 4 "$VECTORS/edge.periods" && printf '\n%s\n- - 0 0 1\n' "$damage"; } >"$TMP/bad"
		run --separate-stderr "$WAKELAT" replay --policy systrap "$TMP/bad"
		((status == 2))
		[[ $output == "$(head -n 3 "$VECTORS/edge.expected")" ]]
		# shellcheck disable=SC2154 # `run` sets it
		[[ $stderr == "wakelat: $TMP/bad: line 6: "*"mend or remove"* ]]
	done
}

@test "a compressed recording that stops short is replayed as far as it goes" {
	gzip <"$VECTORS/busy-cpus.periods" | head -c 6000 >"$TMP/cut.gz"
	run --separate-stderr "$WAKELAT" replay --policy systrap "$TMP/cut.gz"
	((status == 2 && ${#lines[@]} > 100))
	[[ $output == "$(head -n ${#lines[@]} "$VECTORS/busy-cpus.expected")" ]]
	[[ $stderr == *"line $((${#lines[@]} + 2)): the compressed data stops short"* ]]
}

@test "what is not a recording is refused" {
	: >"$TMP/empty"
	echo 'periods 5 cpus=2' >"$TMP/newer"
	echo 'periods 1 never=0' >"$TMP/no-cpus"
	iconv -t UTF-16 "$VECTORS/edge.periods" >"$TMP/wide"
	refused 2 'cannot open .*check the path' replay "$TMP/missing"
	refused 2 'Is a directory' replay "$TMP"
	refused 2 'is empty' replay "$TMP/empty"
	refused 2 'line 1: version 5 is newer' replay "$TMP/newer"
	refused 2 'add cpus=N' replay "$TMP/no-cpus"
	refused 2 'UTF-16' replay "$TMP/wide"
	refused 2 'not a recording' replay "$VECTORS/edge.expected"
	refused 2 'adaptive or systrap' replay --policy best "$VECTORS/edge.periods"
	refused 2 'one recording' replay
}

@test "the policy is the recording's, and adaptive if it names none" {
	sed '1s/$/ policy=systrap/' "$VECTORS/edge.periods" | "$WAKELAT" replay - | cmp - "$VECTORS/edge.expected"
	"$WAKELAT" replay "$VECTORS/idle-cpus.periods" >"$OUT"
	"$WAKELAT" replay --policy adaptive "$VECTORS/idle-cpus.periods" | cmp - "$OUT"
	[[ $(tail -n 1 "$OUT") == *' both 1 0 '*' trial-passed' ]]
}

@test "replay --json gives the same states, and counts each fast path's turns" {
	"$WAKELAT" replay --json --policy systrap "$VECTORS/worker-hurts.periods" >"$OUT"
	jq -r '"\(.period) \(.state)"' "$OUT" | cmp - <(cut -d' ' -f1,2 "$VECTORS/worker-hurts.expected")
	local trials
	trials=$(cut -d' ' -f2 "$VECTORS/worker-hurts.expected" | uniq | grep -c trial-worker)
	check "last | .type == \"period\" and .worker.turned_on == $trials"
}

@test "replay ends quietly at a closed pipe, and loudly at a full disk" {
	"$WAKELAT" replay --json --policy systrap "$VECTORS/busy-cpus.periods" 2>"$ERR" | head -n 1 >"$OUT"
	[[ ${PIPESTATUS[0]} == 0 && ! -s $ERR ]]
	run bash -c '"$0" replay "$1" >/dev/full' "$WAKELAT" "$VECTORS/busy-cpus.periods"
	[[ $status == 1 && $output == *'No space left'* ]]
}
