# Real containers and real systemd units. Load it after helpers.bash.
# shellcheck disable=SC2034 # the tests read these variables

HOST_ROOT=$TMP/host      # for --host-root: it holds the kubelet's log directories
TOP=/wakelat-test-$$-top # every cgroup made here is below this path, in each hierarchy

cgroup_mounts() {
	awk '$3 ~ /^cgroup2?$/ { print $2 }' /proc/mounts
}

remove_top_cgroups() {
	local mount
	for mount in $(cgroup_mounts); do
		[[ ! -d $mount$TOP ]] || find "$mount$TOP" -depth -type d -delete 2>/dev/null || return
	done
}

prepare_host() {
	[[ ! -d $HOST_ROOT ]] || return 0
	mkdir -p "$HOST_ROOT"/var/log/{pods,containers}
	on_teardown wait_until remove_top_cgroups
}

runc_here() {
	runc --root "$TMP/runc" "$@"
}

# new_id: sets $CONTAINER_ID to 64 random hexadecimal digits.
new_id() {
	CONTAINER_ID=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
}

# run_container CGROUP COMMAND...: runs it under runc as $CONTAINER_ID, in the cgroup $TOP/CGROUP.
# It sees the host's /usr and the test programs, read-only, and shares its network.
# $CONTAINER_PID is its pid on the host. $CONTAINER_JQ may hold a jq filter for its config.json.
run_container() {
	local bundle=$TMP/bundle-$CONTAINER_ID link
	command -v runc >/dev/null || skip "needs runc"
	prepare_host
	mkdir -p "$bundle/root"
	for link in bin sbin lib lib64; do
		ln -s "usr/$link" "$bundle/root/$link"
	done
	jq -n --arg cgroup "$TOP/$1" --arg programs "$PROGRAMS" '{
		ociVersion: "1.0.2",
		root: {path: "root"},
		process: {args: $ARGS.positional, cwd: "/", env: ["PATH=/usr/sbin:/usr/bin"]},
		mounts: [{destination: "/proc", type: "proc", source: "proc"},
			{destination: "/dev", type: "tmpfs", source: "tmpfs"},
			(("/usr", $programs) | {destination: ., source: ., options: ["rbind", "ro"]})],
		linux: {cgroupsPath: $cgroup, namespaces: [{type: ("pid", "mount", "uts", "ipc")}]}
	} | '"${CONTAINER_JQ:-.}" --args -- "${@:2}" >"$bundle/config.json"
	on_teardown stop_container "$CONTAINER_ID"
	runc_here run --detach --no-pivot --bundle "$bundle" --pid-file "$bundle/pid" "$CONTAINER_ID" \
		</dev/null >"$bundle/log" 2>&1 3>&- || fail "runc: $(<"$bundle/log")" || return
	CONTAINER_PID=$(<"$bundle/pid")
}

# stop_container ID: kills it, and removes its cgroup and the link to its log.
stop_container() {
	runc_here delete --force "$1"
	rm -f "$HOST_ROOT"/var/log/containers/*-"$1".log
}

# new_pod cgroupfs|systemd NAMESPACE NAME: a pod with a new UID, as the kubelet's driver lays it out.
new_pod() {
	POD_DRIVER=$1 POD_NAMESPACE=$2 POD_NAME=$3
	POD_UID=$(</proc/sys/kernel/random/uuid)
	POD_CGROUP=kubepods/burstable/pod$POD_UID
	[[ $1 == cgroupfs ]] ||
		POD_CGROUP=kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod${POD_UID//-/_}.slice
	prepare_host
	mkdir "$HOST_ROOT/var/log/pods/$2_$3_$POD_UID"
}

# run_unnamed COMMAND...: a container in the last pod, with no log yet; a sandbox never has one.
run_unnamed() {
	new_id
	if [[ $POD_DRIVER == cgroupfs ]]; then
		run_container "$POD_CGROUP/$CONTAINER_ID" "$@"
	else
		run_container "$POD_CGROUP/cri-containerd-$CONTAINER_ID.scope" "$@"
	fi
}

# name_container NAME: links the last container's log, as the kubelet does once it has started.
name_container() {
	ln -s "/var/log/pods/${POD_NAMESPACE}_${POD_NAME}_$POD_UID/$1/0.log" \
		"$HOST_ROOT/var/log/containers/${POD_NAME}_${POD_NAMESPACE}_$1-$CONTAINER_ID.log"
}

# run_in_pod NAME COMMAND...
run_in_pod() {
	run_unnamed "${@:2}" && name_container "$1"
}

user_systemctl() {
	XDG_RUNTIME_DIR=$TMP/run systemctl --user "$@"
}

kill_top_cgroup() {
	echo 1 >"$(cgroup_mount v2)$TOP/cgroup.kill"
}

# start_systemd: a service manager of our own in $TOP, which sees only the units of add_service.
start_systemd() {
	local mount
	[[ -x /lib/systemd/systemd ]] || skip "needs systemd"
	[[ -n $(cgroup_mount v2) ]] || skip "no v2 cgroup hierarchy is mounted"
	prepare_host
	mkdir -m 700 "$TMP/run" "$TMP/units"
	printf '[Unit]\nDefaultDependencies=no\n' >"$TMP/units/default.target"
	: >"$TMP/places"
	for mount in $(cgroup_mount v2) $(awk '$4 ~ /name=systemd/ { print $2 }' /proc/mounts); do
		mkdir -p "$mount$TOP"
		echo "$mount$TOP/cgroup.procs" >>"$TMP/places"
	done
	on_teardown kill_top_cgroup
	# It refuses to run unless /run says that systemd booted the machine.
	# shellcheck disable=SC2016 # the inner shell's variables
	spawn env -i HOME="$TMP" XDG_RUNTIME_DIR="$TMP/run" SYSTEMD_UNIT_PATH="$TMP/units" \
		unshare --mount sh -ec 'while read -r place; do echo $$ >"$place"; done <"$HOME/places"
			mount -t tmpfs tmpfs /run; mkdir -p /run/systemd/system
			exec /lib/systemd/systemd --user' </dev/null >"$TMP/systemd.log" 2>&1
	wait_until user_systemctl show-environment >/dev/null 2>&1 || fail "$(<"$TMP/systemd.log")"
}

# add_service NAME COMMAND...: starts NAME.service. The words must need no quoting.
add_service() {
	printf '[Unit]\nDefaultDependencies=no\n[Service]\nType=exec\nStandardOutput=null\nExecStart=%s\n' \
		"${*:2}" >"$TMP/units/$1.service"
	user_systemctl daemon-reload
	user_systemctl start "$1"
}
