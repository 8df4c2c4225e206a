#!/usr/bin/env bats
# top and record, whose own tests need the host's tmux and Perfetto.
# bats file_tags=long

load ../system/waits

@test "top shows a victim with its culprit" {
	start_load busy:cpu=0,name=neighbour
	cp "$LOAD" "$TMP/victim"
	LOAD=$TMP/victim start_load busy:cpu=0
	mkfifo "$TMP/keys"
	exec 8<>"$TMP/keys"
	TERM=xterm spawn script -qefc "stty cols 120 rows 24; exec $WAKELAT top victim" /dev/null <&8 >"$OUT"
	wait_until grep -qaE '!victim .*contention .*load' "$OUT" || fail "$(cat -v "$OUT" | tail -c 2000)"
	echo q >&8
	reap "$SPAWNED"
}

@test "a stall trips the recorder, which names its culprit" {
	needs_realtime
	start_load sleeper:cpu=0,name=victim
	"$WAKELAT" record -o "$TMP/stalls" --trigger 80ms --no-requests -a --comm victim -- \
		"$LOAD" -d 2s sleeper:cpu=0,name=hog,fifo=5,period=500ms,work=200ms >"$OUT"
	grep -qE 'pftrace  victim \([0-9]+\) waited .*: contention, behind hog' "$OUT" || fail "$(<"$OUT")"
	[[ -s $(sed -n '/pftrace/{s/  .*//p;q}' "$OUT") ]]
}
