#!/usr/bin/env bats
# The systemd unit as it is shipped, under a systemd that has no other service.

load ../system/helpers
load ../system/serve

UNITS=/opt/units

setup() {
	[[ ${WAKELAT_VM-} ]] || skip "starts a systemd: run it with tools/test-vm"
	[[ -x /lib/systemd/systemd ]] || skip "needs systemd"
	mkdir -p $UNITS/wakelat.service.d /etc/default
	# The unit hides /home and /tmp, where the checkout may be.
	install -D "$WAKELAT" /opt/wakelat
	sed 's|@BINDIR@|/opt|' "$ROOT/packaging/systemd/wakelat.service.in" >$UNITS/wakelat.service
	printf '[Service]\nStandardError=append:%s\n' "$ERR" >$UNITS/wakelat.service.d/log.conf
	echo '[Unit]' | tee $UNITS/{sysinit,basic}.target >/dev/null
	: >"$ERR"
	spawn unshare --pid --kill-child --mount-proc env container=test SYSTEMD_UNIT_PATH=$UNITS \
		/lib/systemd/systemd --unit=basic.target --log-target=null
	SYSTEMD=$SPAWNED
	wait_until systemctl is-active --quiet basic.target
}

systemctl() {
	nsenter --target "$(pgrep --parent "$SYSTEMD")" --pid --mount systemctl "$@"
}

has() {
	[[ $(systemctl show --value --property "$1" wakelat) == "$2" ]]
}

counts_waits() {
	read_address
	scrape && grep -q '_count{.*cgroup="/system.slice/wakelat.service".*} [1-9]' "$METRICS"
}

# bats test_tags=long
@test "the service gives metrics with no privilege left, and stops cleanly" {
	echo 'ARGS="--listen 127.0.0.1:0 --keys comm,cgroup"' >/etc/default/wakelat
	systemctl start wakelat
	wait_until counts_waits || fail "$(<"$ERR")"
	[[ $(grep -cE '^(Uid:\s+65521|CapPrm:\s+0+$|Seccomp:\s+2)' "/proc/$(pgrep -x wakelat)/status") == 3 ]]
	systemctl stop wakelat
	has Result success
	[[ $(stat -c %u:%a /var/lib/wakelat) == 0:700 ]]
	"$WAKELAT" why --since 1h --json >"$OUT"
	check '.[-1].recorded_ns > 0'
}

# bats test_tags=long
@test "a wrong option fails the service once, with the cause" {
	echo 'ARGS="--keys colour"' >/etc/default/wakelat
	systemctl start wakelat
	wait_until has ActiveState failed
	has NRestarts 0
	grep -q colour "$ERR"
}
