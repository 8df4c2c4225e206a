# `wakelat hist` on a kernel that has hist triggers of its own, and kprobes.
# shellcheck disable=SC2016 # triggers and inner shells have variables of their own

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

# compare SEED COUNT: the kernel and wakelat follow $TMP/recipe, and watch the same run.
compare() {
	local files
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

# bats test_tags=long
@test "generated triggers give the tables that the kernel's own give" {
	local old=() seed last=${HIST_LAST_SEED:-6} count=64
	[[ -z ${WAKELAT_VM_SHORT-} ]] || last=1 count=32
	[[ $WAKELAT_VM != 6.1 ]] || old=(old)
	for ((seed = ${HIST_FIRST_SEED:-1}; seed <= last; seed++)); do
		"$PROGRAMS/hist_generate" "$seed" "$count" "${old[@]}" >"$TMP/recipe"
		compare "$seed" "$count"
	done
}

# add EVENT TRIGGER: a line of the recipe.
add() {
	echo "echo '$2' >> events/$1/trigger" >>"$TMP/recipe"
}

# bats test_tags=long
@test "enable_hist, disable_hist and the context fields give the kernel's tables" {
	local event sizes=size=4096
	add "$LSEEK" "hist:keys=offset:$sizes:pause if $OURS"
	add "$LSEEK" "hist:keys=whence:$sizes if $OURS"
	add "$LSEEK" "enable_hist:syscalls:sys_enter_lseek:9 if $OURS && offset & 4"
	add syscalls/sys_exit_lseek "hist:keys=ret:$sizes if $OURS"
	add syscalls/sys_exit_lseek "disable_hist:syscalls:sys_enter_lseek if $OURS"
	add syscalls/sys_enter_read "hist:keys=fd,count:$sizes if $OURS"
	add syscalls/sys_enter_read "disable_hist:syscalls:sys_exit_read if $OURS && fd == 101"
	add syscalls/sys_exit_read "hist:keys=ret:$sizes if $OURS"
	add syscalls/sys_exit_read "enable_hist:syscalls:sys_exit_read:3 if $OURS && ret == -14"
	for event in raw_syscalls/sys_enter signal/signal_generate signal/signal_deliver task/task_rename; do
		add $event "hist:keys=common_preempt_count:$sizes if $OURS && !(common_flags & 0xd8)"
	done
	compare context 12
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

@test "the verifier takes all three programs with every opcode in them" {
	{
		echo "echo 'hist:keys=common_pid' > events/sched/sched_switch/trigger"
		wait_until has_spoken
	} | "$WAKELAT" hist --json --comm '*' -f - >"$OUT" 2>"$ERR"
	check '.[0].hits > 0'
}
