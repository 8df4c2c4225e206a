#!/usr/bin/env bats
# The alert rules and the dashboard, with a real Prometheus on loopback.
# bats file_tags=host-only

load helpers
load serve

setup() {
	command -v prometheus >/dev/null || skip "needs prometheus"
}

# Prometheus picks its own port, and names it in its log.
start_prometheus() {
	cat >"$TMP/prometheus.yml" <<-CONFIG
		global: {scrape_interval: 200ms, scrape_timeout: 200ms}
		rule_files: ["$ROOT/packaging/prometheus/alerts.yml"]
		scrape_configs: [{job_name: wakelat, static_configs: [{targets: ["$1", "$2"]}]}]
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

@test "a quantile over two instances finds the planted delay, and every panel has data" {
	needs_root
	private_bpffs
	local quick late query count=0
	start_server --comm wl-quick
	quick=$ADDRESS
	ERR=$TMP/err2 start_server --comm wl-late
	late=$ADDRESS
	spawn "$PROGRAMS/late_waker" 0 1000000 wl-quick
	spawn "$PROGRAMS/late_waker" 5000 1000000 wl-late
	spawn "$WAKELAT" govern --name db --pin-dir "$BPFFS/pins" --run-dir "$TMP/run" -p "$SPAWNED" \
		>/dev/null
	start_prometheus "$quick" "$late"
	wait_until answers 'increase(wakelat_wait_seconds_count[1m]) > 100' 'length == 2'

	local rates='rate(wakelat_wait_seconds_bucket[1m])'
	answers "histogram_quantile(0.95, sum by (le) ($rates))" \
		'.[0].value[1] | tonumber | . > 0.004194304 and . <= 0.008388608'
	answers "histogram_quantile(0.5, sum by (instance, le) ($rates)) > 0.001" \
		"map(.metric.instance) == [\"$late\"]"

	while read -r query; do
		wait_until answers "$query" 'any(.[]; .value[1] != "NaN")'
		count=$((count + 1))
	done < <(jq -r '.panels[].targets[].expr | gsub("\\$__rate_interval"; "1m") |
		gsub("\\$(instance|comm)"; ".*")' "$ROOT/packaging/grafana/dashboard.json")
	((count == 12))

	# The rules' own tests make their series up, so check here that those are real.
	while read -r query; do
		answers "$query" 'length > 0' || fail "no series $query"
	done < <(grep -oE 'wakelat_[a-z_]+' "$ROOT/packaging/prometheus/alerts.yml" | sort -u)
}
