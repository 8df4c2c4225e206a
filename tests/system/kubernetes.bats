#!/usr/bin/env bats
# A real kube-apiserver takes the manifests. It has no node: node_agent.bats runs the pod.
# bats file_tags=host-only,any-load,long
# shellcheck disable=SC2016 # jq's variables

load helpers

MANIFESTS=$ROOT/packaging/kubernetes
PROGRAM_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/wakelat/kubernetes

has_programs() {
	type -P etcd kube-apiserver kubectl >/dev/null
}

setup() {
	needs_root
	PATH=$PATH:$PROGRAM_CACHE/bin
	! has_programs || return 0
	command -v micromamba >/dev/null || skip "needs etcd, kube-apiserver and kubectl, or micromamba to fetch them"
	micromamba create --quiet --yes --prefix "$PROGRAM_CACHE" --override-channels --channel conda-forge \
		kubernetes-server kubernetes-client etcd || skip "micromamba could not fetch kube-apiserver"
}

# The servers have a network namespace to themselves, so their usual ports on its loopback are free.
start_api_server() {
	cd "$TMP" || return
	spawn unshare --net sh -c 'ip link set lo up && touch up && exec etcd --unsafe-no-fsync --data-dir etcd' &>etcd.log
	IN_NETWORK=(nsenter "--net=/proc/$SPAWNED/ns/net")
	wait_until test -e up
	echo 'secret,admin,admin,system:masters' >tokens
	openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
	spawn "${IN_NETWORK[@]}" kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certificates \
		--bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
		--token-auth-file tokens --service-account-issuer https://localhost \
		--service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
		--service-cluster-ip-range 10.0.0.0/24 &>server.log
	PATIENCE=90 wait_until ask get --raw /readyz 2>/dev/null || fail "$(tail -n 5 etcd.log server.log)"
}

ask() {
	HOME=$TMP no_proxy=127.0.0.1 "${IN_NETWORK[@]}" kubectl --kubeconfig /dev/null --server https://127.0.0.1:6443 \
		--token secret --certificate-authority certificates/apiserver.crt "$@"
}

# The Prometheus Operator's own definition is not at hand, so this one checks no field.
define_pod_monitors() {
	ask create -f - <<-YAML
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: podmonitors.monitoring.coreos.com}
		spec: {group: monitoring.coreos.com, scope: Namespaced, names: {kind: PodMonitor, plural: podmonitors},
		  versions: [{name: v1, served: true, storage: true,
		    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}
	YAML
	ask wait --for condition=established crd/podmonitors.monitoring.coreos.com
}

@test "kube-apiserver takes the manifests without a warning, and admits their pod" {
	start_api_server
	ask apply --validate=strict --warnings-as-errors -k "$MANIFESTS"
	ask get -n wakelat daemonset/wakelat -o json >agent.json
	check ".[0].spec.template.spec.containers[0].image == \"localhost/$("$WAKELAT" --version | tr ' ' :)\"" agent.json

	# What the controllers would do.
	ask create -n wakelat serviceaccount default
	jq '.spec.template * {apiVersion: "v1", kind: "Pod", metadata: {name: "agent"}}' agent.json >pod.json
	ask create -n wakelat --warnings-as-errors -f pod.json

	define_pod_monitors
	ask apply --validate=strict --warnings-as-errors -f "$MANIFESTS/podmonitor.yaml"
	ask get -n wakelat podmonitor/wakelat -o json >"$OUT"
	local selector
	selector=$(jq -r '.spec.selector.matchLabels | to_entries | map("\(.key)=\(.value)") | join(",")' "$OUT")
	ask get -n wakelat pods -o json --selector "$selector" >>"$OUT"
	check '.[0].spec.podMetricsEndpoints[0] as $endpoint | $endpoint.honorLabels and
		[.[1].items[].spec.containers[].ports[].name] == [$endpoint.port]'

	sed s/readOnlyRootFilesystem/readonlyRootFileSystem/ "$MANIFESTS/daemonset.yaml" >misspelt.yaml
	run -1 ask apply --validate=strict -f misspelt.yaml
	[[ $output == *'unknown field'* ]]
}
