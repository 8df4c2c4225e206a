# Runs wakelat with few capabilities.
# shellcheck disable=SC2154 # variables come from helpers.bash and from `run`

# with USER CAPABILITY,... ARGS...: wakelat as that user, with just those capabilities, and with
# tracefs mounted as it is on a host. The relative path works even below a private directory.
with() {
	local user=$1 list=-all${2:+,+${2//,/,+}}
	shift 2
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount --wd="$BUILD" sh -c 'mountpoint -q "$0" || mount -t tracefs none "$0"; exec "$@"' \
		/sys/kernel/tracing setpriv --reuid="$user" --regid="$(id -g "$user")" --clear-groups \
		--bounding-set="$list" --inh-caps="$list" --ambient-caps="$list" ./wakelat "$@"
}

# doctor_says VERDICT USE USER CAPABILITIES
doctor_says() {
	with "$3" "$4" doctor --json >"$TMP/doctor" || true
	check ".[0].commands[] | select(.name == \"$2\").works == $1" "$TMP/doctor"
}

# least USER CAPABILITY,... USE ARGS...: these are enough for wakelat ARGS, and doctor says so of
# USE. Without any one of them, it fails with a line that names the one that is missing.
least() {
	local user=$1 all=$2 use=$3 one others
	shift 3
	with "$user" "$all" "$@" >"$OUT" 2>"$ERR" || fail "$* with $all: $(cat "$ERR")"
	doctor_says true "$use" "$user" "$all"
	for one in ${all//,/ }; do
		others=$(tr , '\n' <<<"$all" | grep -vx "$one" | paste -sd,)
		run --separate-stderr with "$user" "$others" "$@"
		[[ $status == 1 && $stderr == *"CAP_${one^^}"* && $stderr != *$'\n'* ]] ||
			fail "$* without $one: status $status, error '$stderr'"
		[[ $one == bpf || $one == perfmon ]] || doctor_says false "$use" "$user" "$others"
	done
}

needs_perf_for_capabilities() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "kernel.perf_event_paranoid is above 2"
}

# Before Linux 6.10 wakelat may have to attach uprobes through perf, which updates keep for CAP_SYS_ADMIN.
needs_uprobes_for_capabilities() {
	printf '6.10\n%s\n' "$(uname -r)" | sort --check=quiet --version-sort ||
		skip "before Linux 6.10, uprobes may need CAP_SYS_ADMIN"
}
