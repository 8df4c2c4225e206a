# Shared by the tests of `wakelat hist`.
# shellcheck disable=SC2034 # the tests read these variables

WORKLOAD=$PROGRAMS/hist_workload
STORM=$PROGRAMS/hist_storm
LSEEK=syscalls/sys_enter_lseek
TRACEFS=/sys/kernel/tracing
LOAD=20 # scales the long storms
[[ -z ${WAKELAT_VM-} ]] || LOAD=1
OURS='comm ~ "hw_*"' # the workload's threads, while they do what is counted

# hist_json ARGS...: runs to the end, with JSON lines in $OUT and messages in $ERR.
hist_json() {
	"$WAKELAT" hist --json "$@" >"$OUT" 2>"$ERR" || fail "wakelat hist $*: $(<"$ERR")"
}

WITNESS=$TMP/witness
export EXTRA_SLEEPS=$TMP/extra-sleeps

# workload_command MODE: sets COMMAND, the last arguments of hist. A switch to the workload is an event
# of whoever leaves the CPU, so the mode whose switches are counted needs the whole machine. hist cannot
# know of a switch that the kernel keeps from BPF, but watch does, and reports to $WITNESS.
workload_command() {
	COMMAND=(-- "$WORKLOAD" "$1")
	rm -f "$WITNESS" "$EXTRA_SLEEPS"
	[[ $1 != wake ]] || COMMAND=(-a -- "$WAKELAT" watch --json -o "$WITNESS" "${COMMAND[@]}")
}

# same_tables WANTED OURS: the files are equal. If $WITNESS declares switches that were not seen, each
# count may be short by that many. It may be over by the workload's $EXTRA_SLEEPS. Rows may then change places.
same_tables() {
	local unseen=0 extra=0 counts='(hitcount|Hits): +[0-9]+'
	[[ ! -e $WITNESS ]] || unseen=$(jq .discarded "$WITNESS")
	[[ ! -e $EXTRA_SLEEPS ]] || extra=$(<"$EXTRA_SLEEPS")
	if ((unseen == 0 && extra == 0)); then
		diff "$1" "$2"
		return
	fi
	diff <(sed -E "s/$counts/N/" "$1" | sort) <(sed -E "s/$counts/N/" "$2" | sort) || return
	paste <(grep -oE "$counts" "$1") <(grep -oE "$counts" "$2") |
		awk -v unseen="$unseen" -v extra="$extra" '$4 > $2 + extra || $4 + unseen < $2 { print "counts differ:", $0; exit 1 }'
}

# hist_refused PATTERN ARGS...: exits 2 with a message that matches, and attaches nothing.
# shellcheck disable=SC2154 # `run` sets status and stderr
hist_refused() {
	run --separate-stderr "$WAKELAT" hist "${@:2}"
	[[ $status == 2 && -z $output && $stderr =~ ^wakelat:\ .*$1 && $stderr != *Tracing* ]] ||
		fail "wakelat hist ${*:2}: status $status, output '$output', error '$stderr'"
}

# tracefs_probe kprobe|uprobe NAME DEFINITION: makes the event $PROBE for this test.
tracefs_probe() {
	PROBE=wakelat_test_$$/$2
	"$WAKELAT" hist --list sched/sched_switch >/dev/null # mounts tracefs
	echo "${3%% *}:$PROBE ${3#* }" >>"$TRACEFS/$1_events"
	on_teardown wait_until remove_probe "$1" "$PROBE"
}

remove_probe() {
	echo "-:$2" 2>/dev/null >>"$TRACEFS/$1_events"
}
