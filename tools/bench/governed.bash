# Shared by the benchmarks of the governor. ROUNDS and SECONDS_EACH set their length.
# BASELINE names the `wakelat` of another build, to be measured in the same rounds.
# shellcheck disable=SC2034 # the benchmarks read these variables

BUILD=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../build" && pwd)
ROUNDS=${ROUNDS:-5}
SECONDS_EACH=${SECONDS_EACH:-1}

if ((EUID != 0 || $(nproc) < 2)); then
	echo "$(basename "$0"): needs root and two CPUs" >&2
	exit 1
fi

WORK=$(mktemp -d)
mkdir "$WORK/bpffs"
mount -t bpf -o mode=0700 bpf "$WORK/bpffs"
NEIGHBOURS=()

# start_neighbours: a busy loop on each of the two CPUs.
start_neighbours() {
	local cpu
	for cpu in 0 1; do
		taskset -c "$cpu" sh -c 'while :; do :; done' &
		NEIGHBOURS+=($!)
	done
}

stop_neighbours() {
	((${#NEIGHBOURS[@]} > 0)) || return 0
	kill "${NEIGHBOURS[@]}"
	wait "${NEIGHBOURS[@]}" 2>/dev/null || true
	NEIGHBOURS=()
}

clean_up() {
	stop_neighbours
	umount "$WORK/bpffs"
	rm -r "$WORK"
}
trap clean_up EXIT

# govern OPTIONS... -- COMMAND...: only the command's output comes through.
govern() {
	"${GOVERNOR:-$BUILD/wakelat}" govern --pin-dir "$WORK/bpffs" --run-dir "$WORK" -o /dev/null "$@" 2>"$WORK/log" ||
		{ cat "$WORK/log" >&2 && return 1; }
}

# median FILE COLUMN
median() {
	cut -d' ' -f"$2" "$1" | sort -g |
		awk '{ v[NR] = $1 } END { printf "%.3f\n", (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# median_ratio FILE FILE: of their first columns, round by round. A virtual machine's speed drifts.
median_ratio() {
	paste -d' ' <(cut -d' ' -f1 "$1") <(cut -d' ' -f1 "$2") | awk '{ print $1 / $2 }' | median - 1
}
