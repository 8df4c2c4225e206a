#!/usr/bin/env bats
# The alert rules and the dashboard, with a real Prometheus on loopback.
# bats file_tags=host-only

load helpers
load exchanges
load serve

setup() {
	command -v prometheus >/dev/null || skip "needs prometheus"
}

# start_prometheus TARGET...: it picks its own port, and names it in its log. The rules are the
# shipped ones, with seconds for minutes.
start_prometheus() {
	sed 's/\[[15]m\]/[2s]/g; s/for: 10\?m/for: 1s/; s/} > 10$/} > 1/' "$ROOT/packaging/prometheus/alerts.yml" >"$TMP/alerts.yml"
	cat >"$TMP/prometheus.yml" <<-CONFIG
		global: {scrape_interval: 200ms, scrape_timeout: 200ms, evaluation_interval: 250ms}
		rule_files: ["$TMP/alerts.yml"]
		scrape_configs: [{job_name: wakelat, static_configs: [{targets: [$(printf '"%s",' "$@")]}]}]
	CONFIG
	spawn prometheus --config.file="$TMP/prometheus.yml" --storage.tsdb.path="$TMP/data" \
		--web.listen-address=127.0.0.1:0 --scrape.discovery-reload-interval=100ms 2>"$TMP/log"
	wait_until grep -q 'Server is ready' "$TMP/log"
	PROMETHEUS=$(sed -n 's/.*msg="Listening on" address=//p' "$TMP/log")
}

# answers QUERY JQ_FILTER: the filter is true of the query's result, which is left in $OUT.
answers() {
	fetch "http://$PROMETHEUS/api/v1/query" --data-urlencode "query=$1" | jq -c .data.result >"$OUT"
	jq -e "$2" "$OUT" >/dev/null
}

@test "each alert fires when it should, and only then" {
	promtool check rules --lint-fatal "$ROOT/packaging/prometheus/alerts.yml"
	promtool test rules "$ROOT/tests/data/serve/alerts_test.yml"
}

# bats test_tags=long
@test "a quantile over two instances finds the planted delay, and every panel has data" {
	needs_root
	private_bpffs
	local quick late shop query count=0
	start_server --comm wl-quick
	quick=$ADDRESS
	start_shop
	spawn "${EXCHANGES[@]}" ask "$SHOP_AT" 100000 "call $STOCK_AT" >/dev/null
	ERR=$TMP/err3 start_server -c "$SLICE" --keys none
	shop=$ADDRESS
	ERR=$TMP/err2 start_server --comm wl-late
	late=$ADDRESS
	spawn "$PROGRAMS/late_waker" 0 1000000 wl-quick
	spawn "$PROGRAMS/late_waker" 5000 1000000 wl-late
	spawn "$WAKELAT" govern --name db --pin-dir "$BPFFS/pins" --run-dir "$TMP/run" -p "$SPAWNED" \
		>/dev/null
	start_prometheus "$quick" "$late" "$shop"
	wait_until answers 'increase(wakelat_wait_seconds_count{comm=~"wl-.*"}[1m]) > 100' 'length == 2'

	local rates='rate(wakelat_wait_seconds_bucket{comm=~"wl-.*"}[1m])'
	answers "histogram_quantile(0.95, sum by (le) ($rates))" \
		'.[0].value[1] | tonumber | . > 0.004194304 and . <= 0.008388608'
	answers "histogram_quantile(0.5, sum by (instance, le) ($rates)) > 0.001" \
		"map(.metric.instance) == [\"$late\"]"

	while read -r query; do
		wait_until answers "$query" 'any(.[]; .value[1] != "NaN")'
		count=$((count + 1))
	done < <(jq -r '.panels[].targets[]?.expr | gsub("\\$__(rate_interval|range)"; "1m") |
		gsub("\\$(instance|workload)"; ".*")' "$ROOT/packaging/grafana/dashboard.json")
	((count == 27))

	# The rules' own tests make their series up, so check here that those are real.
	while read -r query; do
		answers "$query" 'length > 0' || fail "no series $query"
	done < <(grep -oP '(?<!:)wakelat_[a-z_]+' "$ROOT/packaging/prometheus/alerts.yml" | sort -u)
}

# alerts_are JSON: the warnings and worse that fire, as [NAME, WORKLOAD]. They are left in $OUT.
alerts_are() {
	fetch "http://$PROMETHEUS/api/v1/alerts" |
		jq -c '.data.alerts | map(select(.state == "firing" and .labels.severity != "info"))' >"$OUT"
	[[ $(jq -c 'map(.labels | [.alertname, .workload])' "$OUT") == "$1" ]]
}

# Runs the command in the alert's text, for a shorter time, and leaves its answer in $OUT.
follow_alert() {
	local command
	command=$(jq -r '.[0].annotations.description | split("`")[1]' "$OUT")
	PATH=$BUILD:$PATH sh -c "${command/-d 10/-d 0.5} --json" >"$OUT"
}

# bats test_tags=long
@test "a neighbour and then a quota each fire their own alert, for the victim, with a command that works" {
	needs_root
	needs_cpus 2
	local limited sibling file value
	stay_on_cpu_0
	if [[ -n $(cgroup_mount cpu) ]]; then
		make_cgroup cpu
		limited=$CGROUP
		make_cgroup cpu batch
		sibling=$CGROUP
	fi
	# Sibling cgroups get half of the CPU each, which is far from every threshold of the rule.
	start_service wl-shop.service "$PROGRAMS/actor" shop:sleep=1ms,work=20ms
	if [[ ${limited-} ]]; then
		echo "$SPAWNED" >"$limited/cgroup.procs"
		file=$limited/cpu.cfs_quota_us value=20000
	else
		echo +cpu >"$SLICE/cgroup.subtree_control" || skip "the cpu controller is not enabled on cgroup v2"
		file=$SLICE/wl-shop.service/cpu.max value='20000 100000'
	fi
	start_service wl-batch.service "$PROGRAMS/actor" 'batch*3:work=1s'
	[[ ! ${sibling-} ]] || echo "$SPAWNED" >"$sibling/cgroup.procs"
	start_server -c "$SLICE" --keys cgroup,cpu
	start_prometheus "$ADDRESS"

	wait_until alerts_are '[["WakelatNeighbour","wl-shop.service"]]' || fail "$(<"$OUT")"
	check '.[0][0].annotations.summary | test("^wl-shop.service on 127.0.0.1:[0-9]+ loses [0-9.]+% .* to wl-batch.service$")'
	follow_alert
	check '.[0].behind[0].workload == "wl-batch.service"'

	# The batch job goes on, on a CPU where it delays only itself.
	[[ ! ${sibling-} ]] || echo 2 >"$sibling/cpu.shares"
	xargs -n 1 chrt --idle -p 0 <"$SLICE/wl-batch.service/cgroup.threads"
	taskset -apc 0 "$(<"$SLICE/wl-batch.service/cgroup.procs")" >/dev/null
	echo "$value" >"$file"
	wait_until alerts_are '[["WakelatThrottled","wl-shop.service"]]' || fail "$(<"$OUT")"
	check '.[0][0].annotations.summary | test("^wl-shop.service on .* to a CPU quota$")'
	follow_alert
	check '.[0].verdict == "throttled"'
}

# bats test_tags=long
@test "a service that slows down, and then stops answering, fires those alerts" {
	needs_root
	start_shop
	start_server -c "$SLICE" --keys none
	start_prometheus "$ADDRESS"
	spawn "${EXCHANGES[@]}" ask "$SHOP_AT" 100000 'sleep 2' >/dev/null
	wait_until answers 'count_over_time(workload:wakelat_request:p99[1d]) > 40' 'length == 1'
	alerts_are '[]' || fail "$(<"$OUT")"
	kill "$SPAWNED"
	spawn "${EXCHANGES[@]}" ask "$SHOP_AT" 100000 "call $STOCK_AT" >/dev/null
	wait_until alerts_are '[["WakelatSlower","wl-shop.service"]]' || fail "$(<"$OUT")"
	check '.[0][0].annotations.summary | endswith("The leading part is backend")'
	follow_alert
	check '.[0].verdict == "backend"'

	kill "$SPAWNED"
	start_peer hold "$SHOP_AT" 3 hang
	wait_until alerts_are '[["WakelatUnanswered","wl-shop.service"]]' || fail "$(<"$OUT")"
	follow_alert
	check '.[0].verdict == "unanswered"'
}
