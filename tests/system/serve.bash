# Starting and scraping `wakelat serve`, on a port of loopback that the kernel chooses.
# shellcheck disable=SC2034,SC2153 # the tests share these variables

METRICS=$TMP/metrics

# start_server ARGS...: its pid is in $TRACER, and its address in $ADDRESS.
start_server() {
	start_tracer serve --listen 127.0.0.1:0 -i 50ms --pin-dir "${BPFFS:-$TMP}/pins" "$@"
	read_address
}

read_address() {
	ADDRESS=$(sed -n 's|.*http://\(.*\)/metrics|\1|p' "$ERR")
}

fetch() {
	curl --silent --show-error --noproxy '*' --globoff --max-time 20 "$@"
}

scrape() {
	fetch --fail "http://$ADDRESS/metrics" >"$METRICS"
}

# sample SERIES: its value in the last scrape; nothing if it was not there.
sample() {
	SERIES="wakelat_$1 " awk 'index($0, ENVIRON["SERIES"]) == 1 { print $NF }' "$METRICS"
}

# metric_is SERIES VALUE, and metric_reaches SERIES COUNT: each scrapes first.
metric_is() {
	scrape && [[ $(sample "$1") == "$2" ]]
}

metric_reaches() {
	scrape && (($(sample "$1") + 0 >= $2))
}

metrics_mention() {
	scrape && grep -qF "$1" "$METRICS"
}

# start_service NAME COMMAND...: on CPU 1, in the cgroup NAME below $SLICE.
start_service() {
	if [[ ! ${SLICE-} ]]; then
		make_cgroup v2
		SLICE=$CGROUP
	fi
	mkdir "$SLICE/$1"
	on_teardown wait_until rmdir "$SLICE/$1"
	# shellcheck disable=SC2016 # for the inner shell
	spawn sh -c 'echo $$ >"$0/cgroup.procs" && exec taskset -c 1 "$@"' "$SLICE/$1" "${@:2}" >"$TMP/service"
	wait_until grep -q ready "$TMP/service"
	rm "$TMP/service"
}
