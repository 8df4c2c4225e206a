#!/usr/bin/env bats
# The image under runc, with exactly the rights, namespaces, mounts and limits of the DaemonSet.
# shellcheck disable=SC2016 # jq's variables

load helpers
load exchanges
load serve
load workloads

IMAGE=$BUILD/wakelat-image.tar

setup() {
	needs_root
	type -P runc umoci gojq >/dev/null || skip "needs runc, umoci and gojq"
	[[ -f $IMAGE ]] || fail "run: make image"
	mkdir "$TMP/image"
	tar -xf "$IMAGE" -C "$TMP/image"
	umoci unpack --image "$TMP/image:$("$WAKELAT" --version | cut -d' ' -f2)" "$TMP/agent"
	mv "$TMP/agent/config.json" "$TMP/image.json"
	prepare_host
	chmod 750 "$HOST_ROOT/var/log/pods" # as the kubelet makes it
	mkdir -p "$HOST_ROOT/var/lib/wakelat"
}

# run_agent [JQ_FILTER]: starts the DaemonSet's pod, after that change to its container.
run_agent() {
	gojq --yaml-input ".spec.template.spec | .containers[0] |= (${1:-.})" \
		"$ROOT/packaging/kubernetes/daemonset.yaml" >"$TMP/pod.json"
	new_pod systemd wakelat wakelat-x7k2p
	new_id
	AGENT_ID=$CONTAINER_ID
	jq --slurpfile image "$TMP/image.json" --arg node "$HOST_ROOT" \
		--arg cgroup "$TOP/$POD_CGROUP/cri-containerd-$AGENT_ID.scope" \
		-f "$ROOT/tests/system/pod_to_runc.jq" "$TMP/pod.json" | jq "${AGENT_JQ:-.}" >"$TMP/agent/config.json"
	on_teardown stop_container "$AGENT_ID"
	on_teardown terminate "$AGENT_ID"
	runc_here run --detach ${WAKELAT_VM:+--no-pivot} --bundle "$TMP/agent" --pid-file "$TMP/agent/pid" "$AGENT_ID" \
		</dev/null >"$ERR" 2>&1 3>&- || fail "runc: $(<"$ERR")" || return
	name_container wakelat
	TRACER=$(<"$TMP/agent/pid")
	ADDRESS=127.0.0.1:$(jq '.containers[0].ports[0].containerPort' "$TMP/pod.json")
	wait_until grep -qE '^Tracing|^wakelat: .*;' "$ERR"
}

has_stopped() {
	[[ $(runc_here state "$1" | jq -r .status) != running ]]
}

# As the kubelet ends a container.
terminate() {
	runc_here kill "$1" TERM 2>/dev/null || true
	wait_until has_stopped "$1"
}

end_agent() {
	run ! has_stopped "$AGENT_ID"
	terminate "$AGENT_ID"
	run ! grep '^wakelat: .*;' "$ERR"
}

# The pods should outweigh whatever else runs on the machine.
favour_pods() {
	if [[ $(cgroup_mount cpu) ]]; then
		echo 102400 >"$(cgroup_mount cpu)$TOP/cpu.shares"
	else
		echo 10000 >"$(cgroup_mount v2)$TOP/cpu.weight"
	fi
}

# On the loopback of the pod's own network.
fetch() {
	nsenter "--net=/proc/$TRACER/ns/net" curl --silent --show-error --noproxy '*' --max-time 20 "$@"
}

# total METRIC LABEL...: milliseconds in the series of the last scrape that have all those labels.
total() {
	local lines label
	lines=$(grep "^wakelat_workload_$1_seconds_total{" "$METRICS")
	for label in "${@:2}"; do
		lines=$(grep -E "[{,]${label}[,}]" <<<"$lines")
	done
	awk '{ sum += $NF } END { printf "%d\n", sum * 1000 }' <<<"$lines"
}

has_waited() {
	scrape && (($(total behind "workload=\"$1\"") >= $2))
}

@test "the agent names and blames pods that start after it has dropped its privileges" {
	run_agent
	grep -qP '^Uid:(\t65521){4}$' "/proc/$TRACER/status"
	[[ $(grep -cP '^Cap(Inh|Prm|Eff|Amb):\t0+$' "/proc/$TRACER/status") == 4 ]]

	favour_pods
	new_pod systemd batch report-28x
	run_in_pod crunch "$PROGRAMS/load" -d 40s busy:cpu=0,copies=2
	new_pod cgroupfs shop cart-5d9
	run_in_pod api "$PROGRAMS/load" -d 40s busy:cpu=0
	wait_until has_waited shop/cart-5d9/api 700
	local victim=('namespace="shop"' 'pod="cart-5d9"' 'container="api"')
	local culprit=('culprit_namespace="batch"' 'culprit_pod="report-28x"' 'culprit_container="crunch"')
	(($(total behind "${victim[@]}" "${culprit[@]}") * 10 >= $(total behind "${victim[@]}") * 7)) ||
		fail "$(grep '{workload="shop' "$METRICS")"
	(($(total wait "${victim[@]}" 'cause="contention"') >= 600))
	grep -q 'workload="wakelat/wakelat-x7k2p/wakelat"' "$METRICS"
	run ! grep -F '(cgroup ' "$METRICS"

	# The next pod on this node answers from the history that this one kept.
	end_agent
	run_agent
	runc_here exec "$AGENT_ID" wakelat why --since 10m --json shop/cart-5d9/api >"$OUT"
	check 'any(.[] | select(.type == "why").findings[]; .behind[0].workload == "batch/report-28x/crunch")'
}

# bats test_tags=any-load,long
@test "a command that is run in the pod finds another pod by its name" {
	run_agent
	new_pod systemd shop cart-5d9
	run_in_pod api "$PROGRAMS/load" -d 40s sleeper
	runc_here exec "$AGENT_ID" wakelat watch --host-root /host --pod shop/cart-5d9 --keys workload -d 200ms --json >"$OUT"
	check '[.[0].rows[].workload] == ["shop/cart-5d9/api"]'
	runc_here exec "$AGENT_ID" wakelat why --host-root /host --pod shop/cart-5d9 -d 200ms --json >"$OUT"
	check '.[0].count > 0'
	runc_here exec "$AGENT_ID" wakelat doctor --json >"$OUT"
	check '[.[0].commands[] | select(.works).name] | contains(["watch", "why", "slow", "serve"])'
	check '.[0].checks[] | select(.name == "container").text | startswith("none")'
}

has_timed() {
	scrape && grep -qE "^wakelat_workload_request_seconds_count\{workload=\"$1\".* $2\$" "$METRICS"
}

# bats test_tags=host-only,any-load
@test "the agent times requests in another pod's network namespace, and top draws in its image" {
	[[ -x /usr/bin/python3 ]] || skip "needs Python"
	run_agent
	new_pod systemd shop cart-5d9
	CONTAINER_JQ=".linux.namespaces += [{type: \"network\"}] |
		.mounts += [\"$ROOT/tests/subjects\" | {destination: ., source: ., options: [\"rbind\", \"ro\"]}]" \
		run_in_pod api "${EXCHANGES[@]}" serve tcp
	wait_until test -s "$TMP/bundle-$CONTAINER_ID/log"
	nsenter "--net=/proc/$CONTAINER_PID/ns/net" "${EXCHANGES[@]}" ask "$(<"$TMP/bundle-$CONTAINER_ID/log")" 5 quick
	wait_until has_timed shop/cart-5d9/api 5

	script -qec "runc --root $TMP/runc exec --tty --env TERM=xterm $AGENT_ID wakelat top -d 100ms" /dev/null \
		</dev/null >"$OUT"
	grep -qa WORKLOAD "$OUT"
}

# The kernel is told nothing: only the lists that wakelat reads are changed.
# bats test_tags=host-only,any-load,long
@test "at 512 CPUs the agent and a why beside it fit the pod's limit" {
	local memory limit
	echo 0-511 >"$TMP/cpus"
	AGENT_JQ=".mounts += [\"/sys/devices/system/cpu/\" + (\"possible\", \"present\", \"online\") |
		{destination: ., source: \"$TMP/cpus\", options: [\"bind\", \"ro\"]}]" run_agent
	runc_here exec "$AGENT_ID" wakelat why --host-root /host --json -d 100ms >"$OUT"
	check 'length > 0'
	memory=$(runc_here events --stats "$AGENT_ID" | jq .data.memory.usage.max)
	limit=$(jq .linux.resources.memory.limit "$TMP/agent/config.json")
	# The rest is for the two heaps, which grow with threads and connections.
	((memory > 300 << 20 && memory + (200 << 20) < limit)) || fail "$((memory >> 20)) of $((limit >> 20)) MiB"
	end_agent
}

# bats test_tags=any-load
@test "its probes succeed, and it ends at SIGTERM" {
	local path
	run_agent
	jq -er '.containers[0] | (.readinessProbe, .livenessProbe).httpGet.path' "$TMP/pod.json" >"$TMP/paths"
	while read -r path; do
		wait_until fetch --fail "http://$ADDRESS$path"
	done <"$TMP/paths"
	end_agent
}

# bats test_tags=any-load,long
@test "it needs each capability that it is given" {
	local capability capabilities
	capabilities=$(gojq --yaml-input -er '.spec.template.spec.containers[0].securityContext.capabilities.add[]' \
		"$ROOT/packaging/kubernetes/daemonset.yaml")
	for capability in $capabilities; do
		run_agent ".securityContext.capabilities.add -= [\"$capability\"]"
		grep -q "^wakelat: .*CAP_$capability" "$ERR" || fail "without $capability: $(<"$ERR")"
	done
}

# bats test_tags=host-only,any-load
@test "the image is the same each time, and holds one program" {
	"$ROOT/packaging/image/build" "$BUILD/static/wakelat" "$("$WAKELAT" --version | cut -d' ' -f2)" "$TMP/again.tar"
	cmp "$IMAGE" "$TMP/again.tar"
	[[ $(cd "$TMP/agent/rootfs" && find . -type f -perm /111) == ./usr/bin/wakelat ]]
}
