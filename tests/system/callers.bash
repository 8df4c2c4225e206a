# Shared by the tests of `callers`.
# shellcheck disable=SC2034,SC2154 # variables come from, and go to, the files that load this

SUBJECTS=$ROOT/tests/subjects
FILESERVER=$PROGRAMS/fileserver

# compile OUTPUT [FLAGS...]: the file server, built in another way.
compile() {
	cc -O2 -fomit-frame-pointer -pthread "$ROOT/tests/programs/fileserver.c" -o "$@"
}

# callers ARGS...: runs to the end, with JSON in $OUT.
callers() {
	"$WAKELAT" callers --json "$@" >"$OUT" 2>"$ERR" || fail "exit $?: $(cat "$ERR")"
}

# counted SITE=COUNT...: the calls from the module of the first SITE are exactly these. A SITE is
# module`function, and stands for one call site.
counted() {
	local want got
	want=$(printf '%s\n' "$@" | sort)
	got=$(jq -rs --arg from "${1%%\`*}\`" '[.[].rows[] | select(.site | startswith($from))]
		| group_by(.site)[] | "\(.[0].site | sub("\\+0x[0-9a-f]+$"; ""))=\(map(.count) | add)"' \
		"$OUT" | sort)
	[[ $got == "$want" ]] || fail "wanted: $want"$'\n'"got: $(cat "$OUT" "$ERR")"
}

# usual_counts [TIMES]: those of the scene `sites`, played TIMES times.
usual_counts() {
	counted "fileserver\`fill_read_vec=$((1000 * ${1:-1}))" "fileserver\`listener=$((250 * ${1:-1}))"
}

is_ready() {
	(($(grep -c ready "$TMP/subject.out") >= $1))
}

# start_subject COMMAND...: starts a file server that waits for open_gate. Its pid is in $SUBJECT.
start_subject() {
	[[ -p $TMP/gate ]] || mkfifo -m 666 "$TMP/gate"
	: >"$TMP/subject.out"
	GATE=$TMP/gate spawn "$@" >>"$TMP/subject.out"
	SUBJECT=$SPAWNED
	wait_until is_ready 1
}

open_gate() {
	timeout "$PATIENCE" tee "$TMP/gate" <<<"" >/dev/null
}

# trace_subject ARGS...: attaches to the subject, lets it run, and waits for both to end.
trace_subject() {
	start_tracer callers --json -p "$SUBJECT" "$@"
	open_gate
	reap "$SUBJECT"
	reap "$TRACER"
}
