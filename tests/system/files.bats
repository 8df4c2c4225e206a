#!/usr/bin/env bats
# The files that root writes: other users' links, one file twice, '-', FIFOs, and signals.
# bats file_tags=any-load,host-only
# shellcheck disable=SC2016 # inner shells' variables

load helpers

setup() {
	needs_root
	cd "$TMP" || return
	unset SUDO_UID
	private_bpffs
	WATCH=(watch --json --comm nobody -d 1ms)
	GOVERN=(govern --pin-dir "$BPFFS/pins" --run-dir "$TMP/run")
	SAMPLE=$ROOT/tests/data/report/two-intervals.jsonl
	mkdir safe
	echo precious >safe/file
}

# their_link TARGET NAME
their_link() {
	ln -s "$1" "$2"
	chown -h nobody "$2"
}

@test "another user's symlink is refused, wherever in the path it is" {
	their_link safe/file direct
	their_link safe parent
	their_link safe/new dangling
	ln -s direct ours
	for path in direct parent/file dangling ours; do
		refused 2 'symlink of another user.* -o' "${WATCH[@]}" -o $path
	done
	refused 2 'symlink of another user.* -o' report "$SAMPLE" -o direct
	refused 2 'symlink of another user.* --record' "${GOVERN[@]}" --record direct -- true
	# A container's absolute link would be read against our root, not its own.
	ln -s "$TMP/safe/file" absolute
	refused 2 "may point out of that process's root" "${WATCH[@]}" -o "/proc/$$/root$TMP/absolute"
	[[ $(<safe/file) == precious && $(ls safe) == file ]]
}

@test "a hard link is refused where another user could have made it" {
	mkdir -m 1777 public
	ln safe/file public/link
	refused 2 'hard link' "${WATCH[@]}" -o public/link
	[[ $(<safe/file) == precious ]]
	"$WAKELAT" "${WATCH[@]}" -o safe/file
	check 'length == 1' public/link
}

@test "the links of root and of who ran sudo are followed, and /dev/stdout keeps what >> keeps" {
	ln -s "$TMP/safe" ours
	their_link ours/new theirs
	SUDO_UID=$(id -u nobody) "$WAKELAT" "${WATCH[@]}" -o theirs
	"$WAKELAT" "${WATCH[@]}" -o /dev/stdout >>safe/new
	"$WAKELAT" "${WATCH[@]}" -o /dev/stdout | cat >>safe/new
	"$WAKELAT" "${WATCH[@]}" -o "/proc/$$/root$TMP/safe/other"
	check 'length == 3' safe/new
	check 'length == 1' safe/other
	ln -s loop loop
	refused 1 'Too many levels of symbolic links' "${WATCH[@]}" -o loop
}

@test "a run directory that another user could move away is refused" {
	mkdir -p theirs/roots open
	chown nobody theirs
	chmod 777 open
	their_link safe link
	refused 2 "below 'theirs'" "${GOVERN[@]}" --run-dir theirs/roots/run -- true
	refused 2 "below 'open'" "${GOVERN[@]}" --run-dir "$TMP/open/run" -- true
	refused 2 'symlink of another user' "${GOVERN[@]}" --run-dir link/run -- true
	cd theirs/roots
	refused 2 "below 'theirs'" "${GOVERN[@]}" --run-dir run -- true
	[[ -z $(find "$TMP" -name run) ]]
}

@test "one file is refused for two outputs, under any name" {
	ln -s safe/file link
	refused 2 'two outputs.*-o and --record' "${GOVERN[@]}" -o safe/file --record link -- true
	refused 2 'two outputs' "${GOVERN[@]}" -o new --record ./new -- true
	refused 2 'two outputs.*standard output' "${GOVERN[@]}" --record - -- true
	[[ $(<safe/file) == precious && ! -e new ]]
	"$WAKELAT" "${GOVERN[@]}" -o /dev/null --record /dev/null -- true
}

@test "'-' is standard output, and a closed one is an error" {
	"$WAKELAT" "${WATCH[@]}" -o - >"$OUT"
	check 'length == 1'
	"$WAKELAT" "${GOVERN[@]}" -o report --record - -- sleep 0.05 | "$WAKELAT" replay --json - >"$OUT"
	check 'length > 0'
	[[ ! -e ./- ]]
	for command in "${WATCH[*]}" "report $SAMPLE" "replay --policy systrap $ROOT/tests/data/fastpath/edge.periods" --version; do
		run -1 sh -c '"$0" $1 >&-' "$WAKELAT" "$command"
		[[ ${#lines[@]} == 1 && $output == *'standard output'* ]]
	done
	sh -c '"$0" serve --listen 127.0.0.1:0 -d 1ms >&-' "$WAKELAT"
}

@test "a FIFO is written once its reader comes, and a signal ends the wait for one" {
	mkfifo fifo
	spawn "$WAKELAT" "${WATCH[@]}" -o fifo 2>"$ERR"
	wait_until grep -q 'waiting .* for a reader' "$ERR"
	check 'length == 1' fifo
	reap "$SPAWNED"
	for option in -o --record; do
		: >"$ERR"
		spawn "$WAKELAT" "${GOVERN[@]}" $option fifo -- true 2>>"$ERR"
		wait_until grep -q 'waiting .* for a reader' "$ERR"
		kill -TERM "$SPAWNED"
		PATIENCE=5 wait_until grep -q 'nobody reads the FIFO' "$ERR"
		reap "$SPAWNED" || status=$?
		[[ $status == 1 && ! -e run ]]
	done
}

@test "every signal that can be caught ends a run with its last report, and nothing is left" {
	for signal in QUIT USR1 ALRM RTMIN; do
		rm -f pid
		start_tracer "${GOVERN[@]}" --json -- sh -c 'echo $$ >pid; exec sleep 600'
		wait_until test -s pid
		kill -s $signal "$TRACER"
		reap "$TRACER"
		check 'length == 1'
		[[ ! -e /proc/$(<pid) && -z $(ls -A run) ]]
	done
}
