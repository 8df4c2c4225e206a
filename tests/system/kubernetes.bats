#!/usr/bin/env bats
# A real kube-apiserver takes the manifests and the Helm chart. It has no node: node_agent.bats runs the pod.
# bats file_tags=host-only,any-load,long
# shellcheck disable=SC2016 # jq's variables

load helpers

MANIFESTS=$ROOT/packaging/kubernetes
CHART=$ROOT/packaging/helm/wakelat
PROGRAM_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/wakelat/kubernetes

has_programs() {
	type -P etcd kube-apiserver kubectl helm >/dev/null
}

setup() {
	needs_root
	PATH=$PATH:$PROGRAM_CACHE/bin
	! has_programs || return 0
	command -v micromamba >/dev/null || skip "needs etcd, kube-apiserver, kubectl and helm, or micromamba to fetch them"
	micromamba create --quiet --yes --prefix "$PROGRAM_CACHE" --override-channels --channel conda-forge \
		kubernetes-server kubernetes-client kubernetes-helm etcd || skip "micromamba could not fetch kube-apiserver"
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

# define_resource KIND: the Prometheus Operator's own definitions are not at hand, so this checks no field.
define_resource() {
	ask create -f - <<-YAML
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: ${1,,}s.monitoring.coreos.com}
		spec: {group: monitoring.coreos.com, scope: Namespaced, names: {kind: $1, plural: ${1,,}s},
		  versions: [{name: v1, served: true, storage: true,
		    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}
	YAML
	ask wait --for condition=established "crd/${1,,}s.monitoring.coreos.com"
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

	define_resource PodMonitor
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

render() {
	HOME=$TMP helm template wakelat "$CHART" --namespace wakelat "$@" 2>"$ERR" | gojq --yaml-input -c values
}

@test "the plain manifests are the chart's default rendering" {
	HOME=$TMP helm lint --strict "$CHART"
	diff <(render) <(gojq --yaml-input -c . "$MANIFESTS/daemonset.yaml")
	diff <(render --set podMonitor.enabled=true) <(gojq --yaml-input -c . "$MANIFESTS"/{daemonset,podmonitor}.yaml)
	[[ -z $(render --set history.enable=false) ]]
	grep -q "enable" "$ERR"
}

@test "helm installs the chart with every value changed, and the cluster has them" {
	start_api_server
	ask apply -f "$MANIFESTS/namespace.yaml"
	define_resource PodMonitor
	define_resource PrometheusRule
	cat >values.yaml <<-YAML
		{image: {repository: registry.example/wakelat, tag: "1.10", pullPolicy: Always, pullSecrets: [{name: key}]},
		  extraArgs: [--no-requests], resources: {limits: {memory: 1Gi}}, tolerations: [], priorityClassName: "",
		  seccompProfile: {type: Unconfined}, podLogsDir: /logs, history: {hostPath: /data/wakelat, size: 1G}, openshift: true, dashboard: {enabled: true},
		  podMonitor: {enabled: true, interval: 1m, labels: {release: ours}}, alerts: {enabled: true}}
	YAML
	local helm=(env "HOME=$TMP" no_proxy=127.0.0.1 "${IN_NETWORK[@]}" helm --kube-apiserver https://127.0.0.1:6443
		--kube-token secret --kube-ca-file certificates/apiserver.crt --namespace wakelat)
	"${helm[@]}" install wakelat "$CHART" --values values.yaml
	ask get -n wakelat daemonset,podmonitor,prometheusrule,configmap,rolebinding -l app.kubernetes.io/name=wakelat -o json |
		jq '.items | map({(.kind): .}) | add' >"$OUT"
	check '.[0].DaemonSet.spec.template.spec | .priorityClassName == null and .tolerations == null and
		.serviceAccountName == "wakelat" and .volumes[1].hostPath.path == "/logs" and .volumes[-1].hostPath.path == "/data/wakelat" and
		(.containers[0] | .image == "registry.example/wakelat:1.10" and .args[-2:] == ["--history-size=1G", "--no-requests"] and
			.resources.limits == {cpu: "1", memory: "1Gi"})'
	check '.[0] | .RoleBinding and (.PodMonitor | .metadata.labels.release == "ours" and .spec.podMetricsEndpoints[0].interval == "1m")'
	diff <(jq -c .PrometheusRule.spec "$OUT") <(gojq --yaml-input -c . "$ROOT/packaging/prometheus/alerts.yml")
	jq -j '.ConfigMap.data["wakelat.json"]' "$OUT" | cmp - "$ROOT/packaging/grafana/dashboard.json"

	"${helm[@]}" upgrade wakelat "$CHART" --set history.enabled=false
	ask get -n wakelat daemonset/wakelat -o json >"$OUT"
	check '.[0].spec.template.spec | (.volumes | length) == 3 and all(.containers[0].args[]; test("history") | not)'
}
