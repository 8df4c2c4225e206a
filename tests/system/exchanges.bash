# Servers and clients of tests/subjects/exchanges.py.
# shellcheck disable=SC2034 # the tests read these variables

EXCHANGES=(/usr/bin/python3 -IS "$ROOT/tests/subjects/exchanges.py")

# start_peer ARGUMENT...: its pid is in $PEER, and the first line that it prints in $PEER_AT.
start_peer() {
	local log=$TMP/peer.$RANDOM
	[[ -x /usr/bin/python3 ]] || skip "needs Python"
	spawn "${EXCHANGES[@]}" "$@" >"$log"
	PEER=$SPAWNED
	wait_until test -s "$log"
	PEER_AT=$(<"$log")
}

# start_shop: a server in the unit wl-shop.service, at $SHOP_AT; and its backend at $STOCK_AT.
start_shop() {
	start_peer serve tcp
	STOCK_AT=$PEER_AT
	make_cgroup v2
	SLICE=$CGROUP
	mkdir "$SLICE/wl-shop.service"
	on_teardown wait_until rmdir "$SLICE/wl-shop.service"
	start_peer serve tcp
	echo "$PEER" >"$SLICE/wl-shop.service/cgroup.procs"
	SHOP=$PEER SHOP_AT=$PEER_AT
}

# ask_shop COUNT LINE
ask_shop() {
	"${EXCHANGES[@]}" ask "$SHOP_AT" "$@" >"$TMP/times"
}
