# The governor under faults.

load helpers
load govern

@test "killed under load, its clients park within the lease and go on; the next one takes over" {
	local until_ns
	start_subject follow
	start_tracer "${GOVERN[@]}" --policy systrap --record "$TMP/run.gz" -p "$SUBJECT"
	says spins
	kill -KILL "$TRACER"
	reap "$TRACER" || true
	until_ns=$("$WAKELAT" status --pin-dir "$PINS" --json | jq .valid_until_ns)
	wait_until published governed '.expired'
	[[ $("$WAKELAT" status --pin-dir "$PINS") == *' park '*' park '*' expired '* ]]
	# shellcheck disable=SC2016 # for awk
	wait_until awk -v until="$until_ns" '$2 > until { n++ } END { exit n < 2 }' "$SAID"
	awk -v until="$until_ns" '$1 == "spins" && $2 >= until { exit 1 }' "$SAID"
	"$WAKELAT" replay "$TMP/run.gz" >"$OUT"

	start_tracer "${GOVERN[@]}" -p "$SUBJECT"
	published governed ".owner_pid == $TRACER and .expired == false"
	says spins
	# This time the lease is still good when the next governor starts.
	kill -KILL "$TRACER"
	reap "$TRACER" || true
	start_tracer "${GOVERN[@]}" --name governed -p "$SUBJECT"
	published governed ".owner_pid == $TRACER"
	stop_tracer
	says parks
	[[ -z $(ls -A "$WAKELAT_DIR") ]]
}

@test "a governor that is stopped loses its lease, and picks up again" {
	start_subject follow
	start_tracer "${GOVERN[@]}" -p "$SUBJECT"
	says spins
	kill -STOP "$TRACER"
	wait_until published governed '.expired'
	says parks
	kill -CONT "$TRACER"
	says spins
	stop_tracer
}

@test "a reader that stops reading does not hold up the decisions" {
	local period
	mkfifo "$TMP/pipe"
	exec 7<>"$TMP/pipe"
	start_subject pair
	start_tracer "${GOVERN[@]}" -o "$TMP/pipe" --json -i 10ms -p "$SUBJECT"
	# Fills the pipe, or finds it full.
	dd if=/dev/zero of="$TMP/pipe" oflag=nonblock bs=4096 2>/dev/null || true
	period=$("$WAKELAT" status --pin-dir "$PINS" --json | jq .period)
	wait_until published governed ".period > $period + 50 and .expired == false"
}

@test "an unlinked map is pinned again, and one of another layout is left alone" {
	local id
	start_subject follow
	start_tracer "${GOVERN[@]}" -p "$SUBJECT"
	id=$(bpftool -j map show pinned "$MAP" | jq .id)
	rm -r "$PINS"
	wait_until published governed '.expired == false'
	[[ $(bpftool -j map show pinned "$MAP" | jq .id) == "$id" ]]

	pin_other_layout "$BPFFS/theirs"
	mv "$BPFFS/theirs/decisions" "$MAP"
	wait_until grep -q 'decisions reach only clients.*layout' "$ERR"
	says spins
	[[ $(bpftool map dump pinned "$MAP") == '[]' ]]
	rm "$MAP"
	wait_until published governed '.expired == false'
	stop_tracer
	(($(grep -c layout "$ERR") == 1))
	[[ $(bpftool map dump pinned "$MAP") == '[]' ]]
}

@test "a governor moves to a map of its own layout that replaces its own" {
	start_subject pair
	"$WAKELAT" govern --pin-dir "$BPFFS/new" -- true >"$OUT" 2>"$ERR"
	start_tracer "${GOVERN[@]}" -p "$SUBJECT"
	mv "$BPFFS/new/decisions" "$MAP"
	wait_until published governed '.expired == false'
}

@test "two hundred bad clients harm neither their governor nor another group" {
	local other
	start_subject follow
	start_tracer "${GOVERN[@]}" -o "$TMP/other" -p "$SUBJECT"
	other=$TRACER
	spawn sleep 60
	start_tracer "${GOVERN[@]}" --name victim --json -i 50ms -p "$SPAWNED"
	spawn "$PROGRAMS/bad_clients" "$WAKELAT_DIR" victim 200 >"$TMP/bad" </dev/null
	wait_until grep -q ready "$TMP/bad"
	wait_until reported '.clients | .joined == 200 and .present == 160 and .rejected_reports > 0'
	[[ $(WAKELAT_GROUP=victim "$GOVERNED" join 2>&1) == 'join: ok' ]]
	published victim '.expired == false'
	says spins

	kill "$SPAWNED"
	wait_until reported '.clients | .joined == 201 and .present == 0'
	(($(find "/proc/$TRACER/fd" -lname '*pidfd*' | wc -l) <= 1))
	stop_tracer
	check 'all(.groups[0].spins_won == 0)'
	TRACER=$other stop_tracer
	grep -q 'Clients: 1 (1 joined)$' "$TMP/other" || fail "$(<"$TMP/other")"
}

@test "a disk that is full under --record or -o is named, and nothing is left" {
	full_disk
	refused 1 'cannot write the recording .*No space left.*free some space' \
		"${GOVERN[@]}" --record "$FULL/run.gz" -- touch "$TMP/ran"
	[[ $(ls "$FULL") == filler && ! -e $TMP/ran ]]
	nothing_is_left
	run -1 "$WAKELAT" "${GOVERN[@]}" -o "$FULL/report" -- true
	[[ $output == *'No space left'* ]]
	[[ -z $(ls -A "$WAKELAT_DIR" 2>/dev/null) && -z $("$WAKELAT" status --pin-dir "$PINS" --json 2>/dev/null) ]]
}

@test "a disk that fills in mid-run ends the governor, and what was recorded replays" {
	full_disk
	rm "$FULL/filler"
	start_subject follow
	run -1 "$WAKELAT" "${GOVERN[@]}" --policy systrap --record "$FULL/run" -p "$SUBJECT"
	[[ ${lines[-1]} == 'wakelat: cannot write the recording '*'No space left'* ]]
	says parks
	"$WAKELAT" replay "$FULL/run" >"$OUT"
	[[ -z $(ls -A "$WAKELAT_DIR") && $(bpftool map dump pinned "$MAP") == '[]' ]]
}
