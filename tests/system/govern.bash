# Shared by the tests of the governor. Each has a bpffs and a directory for sockets of its own.
# shellcheck disable=SC2034,SC2154 # the variables come from helpers.bash, and go to the tests

setup() {
	needs_root
	needs_cpus 2
	PATH=$PATH:/usr/sbin
	private_bpffs
	# Another user must be able to reach the socket and the program.
	OPEN=$(mktemp -d /tmp/wakelat-test-XXXXXX)
	on_teardown rm -r "$OPEN"
	chmod 755 "$OPEN"
	cp "$PROGRAMS/governed" "$OPEN"
	GOVERNED=$OPEN/governed
	PINS=$BPFFS/pins
	MAP=$PINS/decisions
	GOVERN=(govern --pin-dir "$PINS")
	AS_NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	export WAKELAT_DIR=$OPEN/run
}

# start_subject CASE...: its pid is in $SUBJECT, and what it says in $SAID.
start_subject() {
	SAID=$TMP/said
	: >"$SAID"
	spawn "$GOVERNED" "$@" 2>>"$SAID"
	SUBJECT=$SPAWNED
	wait_until test -s "$SAID"
}

# published NAME JQ_FILTER: the group is in the pinned map, and its entry passes the filter.
published() {
	"$WAKELAT" status --pin-dir "$PINS" --json "$1" 2>/dev/null | jq -es "any($2)" >/dev/null
}

# reported JQ_FILTER: the group has passed the filter in one of the JSON lines so far.
reported() {
	grep '}$' "$OUT" | jq -es "any(.groups[0] | $1)" >/dev/null 2>&1
}

# says WORD: the subject says it from now on.
says() {
	: >"$SAID"
	wait_until grep -q "^$1" "$SAID"
}

# pin_other_layout DIR
pin_other_layout() {
	bpftool prog loadall "$PROGRAMS/other_decisions.bpf.o" "$BPFFS/other" pinmaps "$1"
}

nothing_is_left() {
	[[ ! -e $PINS && ! -e $WAKELAT_DIR ]] || fail "left behind: $(find "$PINS" "$WAKELAT_DIR" 2>&1)"
}
