# Cgroups and processes for planted scenes, on cgroup v2 alone or beside v1's controllers.
# A group is a path below one slice of ours, the same in every hierarchy.
# shellcheck disable=SC2034 # the scenes read these variables

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
WAKELAT=${WAKELAT:-$ROOT/build/wakelat}
ACTOR=$ROOT/build/tests/actor
PATIENCE=${PATIENCE:-30} # seconds until a condition is given up, or an actor ends by itself
PATH=$PATH:/usr/sbin
SLICE=wakelat_test_$$.slice

declare -A TOP=() HOME_GROUP=() # by hierarchy: our slice, and where we came from
UNDO=() KEPT=0 WORK=''

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}

wait_until() {
	local deadline=$((SECONDS + PATIENCE))
	until "$@"; do
		((SECONDS < deadline)) || die "gave up waiting for: $*"
		sleep 0.01
	done
}

# undo COMMAND...: runs it when the scene ends, last added first.
undo() {
	UNDO+=("${*@Q}")
}

# What was set up so far outlasts the scene.
keep() {
	KEPT=${#UNDO[@]}
}

end_scene() {
	local step
	while ((${#UNDO[@]} > KEPT)); do
		step=${UNDO[-1]}
		unset 'UNDO[-1]'
		eval "$step" || true
	done
}

put() {
	echo "$1" >"$2"
}

# set_until_end FILE VALUE NORMAL
set_until_end() {
	put "$2" "$1"
	undo put "$3" "$1"
}

# A v1 slice lies below the caller's own group, so that the caller's limits hold for it too.
find_hierarchies() {
	local point type options controller
	while read -r _ point type options _; do
		if [[ $type == cgroup2 && ! ${TOP[v2]-} ]]; then
			TOP[v2]=$point/$SLICE
			HOME_GROUP[v2]=$point$(sed -n 's/^0:://p' /proc/$$/cgroup)
		fi
		for controller in cpu memory blkio; do
			[[ $type == cgroup && ,$options, == *,$controller,* ]] || continue
			HOME_GROUP[$controller]=$point$(sed -nE "s/^[0-9]+:([^:]*,)?$controller(,[^:]*)?://p" /proc/$$/cgroup)
			TOP[$controller]=${HOME_GROUP[$controller]%/}/$SLICE
		done
	done </proc/mounts
	[[ ${TOP[v2]-} ]] || die "cgroup v2 is not mounted"
}

enable_v2_controllers() {
	local root=${TOP[v2]%/*} controller
	V2_CONTROLLERS=''
	for controller in cpu memory io; do
		grep -qw $controller "$root/cgroup.controllers" || continue
		V2_CONTROLLERS+=" +$controller"
		grep -qw $controller "$root/cgroup.subtree_control" ||
			set_until_end "$root/cgroup.subtree_control" +$controller -$controller
	done
}

remove_directory() {
	rmdir "$1" 2>/dev/null || [[ ! -d $1 ]]
}

# make_group GROUP [V1_CONTROLLER...]: with its parents, in v2, for the CPU, and for these.
make_group() {
	local hierarchy directory part parts
	IFS=/ read -ra parts <<<"$1"
	for hierarchy in v2 cpu "${@:2}"; do
		[[ ${TOP[$hierarchy]-} ]] || continue
		directory=${TOP[$hierarchy]%/*}
		for part in "$SLICE" "${parts[@]}"; do
			directory+=/$part
			[[ ! -d $directory ]] || continue
			if [[ $hierarchy == v2 && $V2_CONTROLLERS && $part != "$SLICE" ]]; then
				put "$V2_CONTROLLERS" "${directory%/*}/cgroup.subtree_control"
			fi
			mkdir "$directory"
			undo wait_until remove_directory "$directory"
		done
	done
}

# join GROUP PID
join() {
	local top
	for top in "${TOP[@]}"; do
		[[ ! -d $top/$1 ]] || put "$2" "$top/$1/cgroup.procs"
	done
}

# With CONFIG_RT_GROUP_SCHED, a new v1 group has no real time to give.
allow_realtime() {
	[[ ! ${TOP[cpu]-} ]] || put "$1" "${HOME_GROUP[cpu]}/cgroup.procs"
}

# weigh GROUP WEIGHT: in the units of v2, where 100 is normal.
weigh() {
	if [[ ${TOP[cpu]-} ]]; then
		set_until_end "${TOP[cpu]}/$1/cpu.shares" $(($2 * 1024 / 100)) 1024
	else
		set_until_end "${TOP[v2]}/$1/cpu.weight" "$2" 100
	fi
}

# limit_cpu GROUP MILLISECONDS: in each 100.
limit_cpu() {
	if [[ ${TOP[cpu]-} ]]; then
		set_until_end "${TOP[cpu]}/$1/cpu.cfs_quota_us" "${2}000" -1
	else
		set_until_end "${TOP[v2]}/$1/cpu.max" "${2}000 100000" max
	fi
}

# limit_memory GROUP SIZE
limit_memory() {
	if [[ ${TOP[memory]-} ]]; then
		set_until_end "${TOP[memory]}/$1/memory.limit_in_bytes" "$2" -1
	else
		set_until_end "${TOP[v2]}/$1/memory.max" "$2" max
	fi
}

# Prints MAJOR:MINOR of the whole disk that holds $WORK. Fails if there is none.
work_disk() {
	local device
	device=/sys/dev/block/$(stat -c %Hd:%Ld "$WORK")
	[[ ! -e $device/partition ]] || device+=/..
	cat "$device/dev" 2>/dev/null
}

# limit_disk read|write GROUP COUNT: in each second.
limit_disk() {
	local disk
	disk=$(work_disk)
	if [[ ${TOP[blkio]-} ]]; then
		set_until_end "${TOP[blkio]}/$2/blkio.throttle.$1_iops_device" "$disk $3" "$disk 0"
	else
		set_until_end "${TOP[v2]}/$2/io.max" "$disk ${1:0:1}iops=$3" "$disk ${1:0:1}iops=max"
	fi
}

limit_reads() { limit_disk read "$@"; }
limit_writes() { limit_disk write "$@"; }

# stop PID [SIGNAL]: ends a process that `start` started, unless it has been ended.
stop() {
	[[ ${RUNNING[$1]-} ]] || return 0
	unset "RUNNING[$1]"
	{
		kill -"${2:-KILL}" "$1"
		wait "$1"
	} 2>/dev/null || true
}

# start GROUP CPUS COMMAND...: until the scene ends. Its pid is in $PID, and its output in $LOG.
start() {
	make_group "$1"
	LOG=$WORK/log.$((++STARTED))
	: >"$LOG"
	(
		join "$1" $BASHPID
		[[ $3 != chrt ]] || allow_realtime $BASHPID
		exec taskset -c "$2" "${@:3}"
	) >>"$LOG" 2>&1 </dev/null &
	PID=$!
	RUNNING[PID]=1
	undo stop $PID
}

has_said() {
	grep -q "$1" "$LOG" && return
	kill -0 "$PID" 2>/dev/null || grep -q "$1" "$LOG" || die "a program did not start: $(<"$LOG")"
	return 1
}

# act GROUP CPUS [chrt OPTIONS... --] SCRIPT...: starts tests/programs/actor.c, and waits for it.
act() {
	local group=$1 cpus=$2 prefix=()
	shift 2
	if [[ $1 == chrt ]]; then
		while [[ $1 != -- ]]; do
			prefix+=("$1")
			shift
		done
		shift
	fi
	undo rm -f "$WORK/locks"
	start "$group" "$cpus" "${prefix[@]}" "$ACTOR" -d "$PATIENCE" -m "$WORK/locks" "$@"
	wait_until has_said ready
}

# hog GROUP CPUS: an ordinary program that never sleeps.
hog() {
	start "$1" "$2" sha256sum /dev/zero
}

# pin GROUP CPUS: every thread that is in it now.
pin() {
	local pid
	for pid in $(<"${TOP[v2]}/$1/cgroup.procs"); do
		taskset -apc "$2" "$pid" >/dev/null 2>&1 || [[ ! -d /proc/$pid ]]
	done
}

go_home() {
	local hierarchy
	for hierarchy in v2 cpu; do
		[[ ! ${TOP[$hierarchy]-} ]] || put $$ "${HOME_GROUP[$hierarchy]}/cgroup.procs"
	done
}

close_stage() {
	KEPT=0
	end_scene
}

# open_stage ARGS...: starts the script again in a network namespace of its own, where every port of
# loopback is free. It then runs on CPU 0, and its scenes outweigh the rest of the machine.
open_stage() {
	((EUID == 0 && $(nproc) >= 2)) || die "needs root and two CPUs"
	[[ -x $ACTOR ]] || die "build first: make all test-programs"
	[[ ${STAGE_PID-} == "$$" ]] || STAGE_PID=$$ exec unshare --net "$0" "$@"
	ip link set lo up
	CPU_COUNT=$(nproc) STARTED=0 RUNNING=()
	trap close_stage EXIT
	trap 'exit 130' INT TERM HUP
	# On a disk, which /tmp may not be.
	WORK=$(mktemp -d /var/tmp/wakelat-test.XXXXXX)
	chmod 755 "$WORK"
	undo rm -rf "$WORK"
	find_hierarchies
	enable_v2_controllers
	make_group runner.scope
	weigh . 5000
	weigh runner.scope 1000
	join runner.scope $$
	undo go_home
	taskset -pc 0 $$ >/dev/null
	keep
}
