# `wakelat hist` on a kernel that has hist triggers of its own, and kprobes.

load ../system/helpers
load ../system/hist_helpers

setup() {
	mountpoint -q "$TRACEFS" || mount -t tracefs tracefs "$TRACEFS"
}

# Last first, since a trigger cannot go while another reads its variables.
undo_recipe() {
	(cd "$TRACEFS" && tac "$TMP/recipe" | sed "s/^echo '/&!/" | bash)
}

normalise() {
	"$PROGRAMS/hist_normalise" | LC_ALL=C sort
}

# compare SEED COUNT: the kernel and wakelat follow one recipe, and watch the same run.
# shellcheck disable=SC2016 # the inner shell expands these
compare() {
	local old=() files
	[[ $WAKELAT_VM != 6.1 ]] || old=(old)
	"$PROGRAMS/hist_generate" "$1" "$2" "${old[@]}" >"$TMP/recipe"
	(cd "$TRACEFS" && bash -e "$TMP/recipe") || fail "seed $1: $(tail -n 3 "$TRACEFS/error_log")"
	"$WAKELAT" hist -f "$TMP/recipe" -a -- bash -ec \
		'for mode in io seek many files rename signal exec; do "$0" $mode; done' "$WORKLOAD" >"$OUT" 2>"$ERR" ||
		fail "seed $1: $(<"$ERR")"
	mapfile -t files < <(sed "s|.*>> \(.*\)/trigger|$TRACEFS/\1/hist|; t; d" "$TMP/recipe" | sort -u)
	cat "${files[@]}" | normalise >"$TMP/kernel"
	undo_recipe
	normalise <"$OUT" >"$TMP/ours"
	(($(grep -c 'Hits: [1-9]' "$TMP/kernel") > $2 / 2)) || fail "seed $1: most tables are empty"
	diff "$TMP/kernel" "$TMP/ours" >"$TMP/diff" || fail "seed $1: $(head -n 20 "$TMP/diff")"
}

@test "generated triggers give the tables that the kernel's own give" {
	local seed last=${HIST_LAST_SEED:-6} count=64
	[[ -z ${WAKELAT_VM_SHORT-} ]] || last=1 count=32
	for ((seed = ${HIST_FIRST_SEED:-1}; seed <= last; seed++)); do
		compare "$seed" "$count"
	done
}

@test "kernel functions give their arguments and return values, also through a probe in tracefs" {
	tracefs_probe kprobe open 'p do_sys_openat2 dfd=%di:s32 name=+0(%si):string flags=+0(%dx):x64'
	hist_json kprobe:ksys_read "hist:keys=arg1:vals=arg3:sort=arg1 if $OURS" \
		kretprobe:ksys_read "hist:keys=ret:sort=ret if $OURS && ret < 0" \
		"$PROBE" "hist:keys=name,dfd:sort=name if $OURS && flags & 0x80000" \
		"$PROBE" "hist:keys=__probe_ip.sym-offset if $OURS" \
		-- bash -c "'$WORKLOAD' io; '$WORKLOAD' files"
	check '(.[0].rows | map([.keys.arg1, .hitcount, .vals.arg3])) ==
			[[100, 125, 1101392], [101, 22, 176], [102, 8, 64], [103, 6, 192]] and
		(.[1].rows | map([.keys.ret, .hitcount])) == [[-21, 8], [-14, 16], [-11, 6], [-9, 22]] and
		(.[2].rows | map([.keys.name, .keys.dfd, .hitcount])) == [["/dev/hw_missing", -100, 2], ["/dev/null", -100, 7]] and
		(.[3].rows | length == 1 and (.[0].labels.__probe_ip | test("^do_sys_openat2\\+0x[04]/")))'
}

# bats test_tags=long
@test "an unknown kernel function is refused with the nearest" {
	hist_refused "no function 'vfs_raed'; did you mean vfs_read" kprobe:vfs_raed hist:keys=arg1
}

# bats test_tags=long
@test "returns that a kretprobe had no room for are reported" {
	[[ $WAKELAT_VM != 6.1 ]] || skip "the kernel tells only from 6.7 on"
	hist_json kretprobe:hrtimer_nanosleep hist:keys=ret -- bash -c 'for _ in {1..16}; do sleep 5 & done; wait'
	check ".[0].hits + $(sed -n 's/^wakelat: \([0-9]*\) events are in no table.*/\1/p' "$ERR") >= 16 and .[0].hits < 16"
}

has_spoken() {
	[[ -s $ERR ]]
}

@test "the verifier takes both programs with every step in them" {
	{
		echo "echo 'hist:keys=common_pid' > events/sched/sched_switch/trigger"
		wait_until has_spoken
	} | "$WAKELAT" hist --json --comm '*' -f - >"$OUT" 2>"$ERR"
	check '.[0].hits > 0'
}
