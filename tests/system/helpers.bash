# Shared by the system tests. A file that defines its own teardown calls stop_everything in it.
# shellcheck disable=SC2034 # the tests read these variables

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$ROOT/build
WAKELAT=$BUILD/wakelat
PROGRAMS=$BUILD/tests
TMP=${BATS_TEST_TMPDIR-}
OUT=$TMP/out
ERR=$TMP/err
PATIENCE=${PATIENCE:-30} # seconds until a condition is given up

# jq 1.6 takes seven times as long to start as gojq, and a test that polls with it is a busy neighbour.
# gojq sorts objects' keys.
jq() {
	if [[ $* == *keys_unsorted* ]]; then command jq "$@"; else gojq "$@"; fi
}

needs_root() {
	((EUID == 0)) || skip "needs root"
}

needs_cpus() {
	(($(nproc) >= $1)) || skip "needs $1 CPUs"
}

# The test, and all that it starts from now on, leave CPU 1 to the scene.
stay_on_cpu_0() {
	taskset -pc 0 $BASHPID >/dev/null
}

fail() {
	printf '%s\n' "$*" >&2
	return 1
}

# wait_until COMMAND...: polls until COMMAND succeeds.
wait_until() {
	local deadline=$((SECONDS + PATIENCE))
	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
		sleep 0.02
	done
}

# spawn COMMAND...: runs it in the background until the test ends. Its pid is in $SPAWNED.
spawn() {
	"$@" 3>&- <&0 &
	SPAWNED=$!
	echo "$SPAWNED" >>"$TMP/spawned"
}

# reap PID: waits for a spawned process, and returns its status.
reap() {
	local status=0
	wait "$1" || status=$?
	sed -i "/^$1\$/d" "$TMP/spawned"
	return $status
}

# on_teardown COMMAND...: runs it after the spawned processes are gone, last added first.
on_teardown() {
	printf '%q ' "$@" >>"$TMP/undo"
	echo >>"$TMP/undo"
}

stop_everything() {
	local pid line
	if [[ -f $TMP/spawned ]]; then
		while read -r pid; do
			# Its children too: a killed wakelat leaves its command running.
			# shellcheck disable=SC2046 # a pid to a word
			kill -KILL "$pid" $(pgrep -P "$pid") 2>/dev/null || true
			wait "$pid" 2>/dev/null || true
		done <"$TMP/spawned"
	fi
	if [[ -f $TMP/undo ]]; then
		while read -r line; do
			eval "$line"
		done < <(tac "$TMP/undo")
	fi
}

teardown() {
	stop_everything
}

is_live_or_gone() {
	grep -q '^Tracing' "$ERR" || ! kill -0 "$TRACER" 2>/dev/null
}

# start_tracer ARGS...: starts wakelat, writing to $OUT and $ERR, and returns once its probes are
# live. Its pid is in $TRACER.
start_tracer() {
	: >"$ERR"
	spawn "$WAKELAT" "$@" >"$OUT" 2>>"$ERR"
	TRACER=$SPAWNED
	wait_until is_live_or_gone
	grep -q '^Tracing' "$ERR" || fail "wakelat did not start: $(cat "$ERR")"
}

stop_tracer() {
	kill -TERM "$TRACER"
	reap "$TRACER" || fail "wakelat exited with $?: $(cat "$ERR")"
}

# Some kernels keep a few switches from BPF, so a count may be short by what wakelat declares, and no more.
#   declared                 of an array of lines: the waits that they call discarded, dropped or lost
#   brackets(TRUTH; UNSEEN)  of our count: it is at most TRUTH, and short of it by at most UNSEEN
# shellcheck disable=SC2016 # jq's variables
JQ_DEFINITIONS='def declared: map((.discarded // 0) + (.dropped // 0) + (.lost // 0)) | add;
	def brackets($truth; $unseen): . <= $truth and $truth <= . + $unseen;'

# The start of a long text, and its last line.
ends_of() {
	awk '{ if (size < 3000) print substr($0, 1, 3000); else last = $0; size += length($0) }
		END { if (last != "") print "...\n" substr(last, 1, 3000) }'
}

# check JQ_FILTER [FILE]: the filter, given all of FILE's lines as one array, must yield true.
check() {
	jq -es "$JQ_DEFINITIONS $1" "${2:-$OUT}" >/dev/null ||
		fail "not true: $1"$'\n'"$(jq -c 'del(.rows[]?["fine", "linear"]?)' "${2:-$OUT}" | ends_of)"
}

# refused STATUS PATTERN ARGS...: wakelat exits with STATUS and one line that matches PATTERN.
# shellcheck disable=SC2154 # `run` sets status and stderr
refused() {
	local want=$1 pattern=$2
	shift 2
	run --separate-stderr "$WAKELAT" "$@"
	[[ $status == "$want" && -z $output && $stderr =~ ^wakelat:\ .*$pattern && $stderr != *$'\n'* ]] ||
		fail "wakelat $*: status $status, output '$output', error '$stderr'"
}

# private_bpffs: mounts a bpffs for this test at $BPFFS.
private_bpffs() {
	BPFFS=$TMP/bpffs
	mkdir "$BPFFS"
	mount -t bpf -o mode=0700 bpf "$BPFFS"
	on_teardown umount "$BPFFS"
}

# full_disk: mounts a file system with no room left at $FULL.
full_disk() {
	FULL=$TMP/full
	mkdir "$FULL"
	mount -t tmpfs -o size=4k tmpfs "$FULL"
	on_teardown umount "$FULL"
	head -c 4096 /dev/zero >"$FULL/filler"
}

# cgroup_mount v2|cpu: prints where cgroup v2, or the v1 cpu controller, is mounted.
cgroup_mount() {
	if [[ $1 == v2 ]]; then
		awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts
	else
		awk '$3 == "cgroup" && $4 ~ /(^|,)cpu(,|$)/ { print $2; exit }' /proc/mounts
	fi
}

# make_cgroup v2|cpu [NAME]: makes a cgroup for this test, with its directory in $CGROUP.
make_cgroup() {
	local mount
	mount=$(cgroup_mount "$1")
	[[ -n $mount ]] || skip "no $1 cgroup hierarchy is mounted"
	CGROUP=$mount/wakelat-test-$$${2:+-$2}
	mkdir "$CGROUP"
	on_teardown wait_until rmdir "$CGROUP"
}

# make_cpu_cgroup: as make_cgroup, on whichever hierarchy has the cpu controller.
make_cpu_cgroup() {
	local v2
	if [[ -n $(cgroup_mount cpu) ]]; then
		make_cgroup cpu "$@"
		return
	fi
	v2=$(cgroup_mount v2)
	grep -qsw cpu "$v2/cgroup.controllers" || skip "no cgroup hierarchy has the cpu controller"
	if ! grep -qw cpu "$v2/cgroup.subtree_control"; then
		echo +cpu >"$v2/cgroup.subtree_control"
		# shellcheck disable=SC2016 # for the inner shell
		on_teardown sh -c 'echo -cpu >"$0"' "$v2/cgroup.subtree_control"
	fi
	make_cgroup v2 "$@"
}

# set_quota NANOSECONDS: for $CGROUP, in each 100 ms.
set_quota() {
	if [[ -e $CGROUP/cpu.max ]]; then
		echo "$(($1 / 1000)) 100000" >"$CGROUP/cpu.max"
	else
		echo $(($1 / 1000)) >"$CGROUP/cpu.cfs_quota_us"
	fi
}

has_lines() {
	(($(wc -l <"$OUT") >= $1))
}

# build_subject NAME: makes tests/subjects/NAME.c a library for LD_PRELOAD, $BATS_FILE_TMPDIR/NAME.so.
build_subject() {
	cc -O2 -D_GNU_SOURCE -shared -fPIC -o "$BATS_FILE_TMPDIR/$1.so" "$ROOT/tests/subjects/$1.c"
}

fetch_conda_package() (
	mkdir -p "${CONDA_PACKAGE%/*}"
	exec 9>"$CONDA_PACKAGE.lock"
	flock 9
	[[ ! -d $CONDA_PACKAGE ]] || return 0
	rm -rf "$CONDA_PACKAGE.new"
	micromamba create -y -q -p "$CONDA_PACKAGE.new" -c conda-forge --no-deps "$1=$2" >&2 &&
		mv "$CONDA_PACKAGE.new" "$CONDA_PACKAGE"
)

# needs_conda_package NAME VERSION: its files, without its dependencies, are then in $CONDA_PACKAGE.
needs_conda_package() {
	CONDA_PACKAGE=${XDG_CACHE_HOME:-$HOME/.cache}/wakelat/$1-$2
	[[ ! -d $CONDA_PACKAGE ]] || return 0
	command -v micromamba >/dev/null || skip "needs micromamba, to fetch $1"
	fetch_conda_package "$@" || skip "$1 could not be fetched from conda-forge"
}
