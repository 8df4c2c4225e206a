#!/usr/bin/env bats
# vm-options: --append lockdown=integrity
# Lockdown can be tightened but never loosened, so the order of these tests matters.

load ../system/helpers

SECURITYFS=/sys/kernel/security

setup_file() {
	[[ -n ${WAKELAT_VM-} ]] || fail "this would lock down the machine: run it through tools/vm"
	mountpoint -q $SECURITYFS || mount -t securityfs none $SECURITYFS
}

# bats test_tags=long
@test "integrity mode allows everything" {
	"$WAKELAT" doctor --json >"$OUT"
	# The guest has no cpuidle driver, locked down or not.
	check '.[0] | [.checks[] | select(.verdict != "ok").name] == ["idle polling"] and
		[.commands[] | select(.works | not).name] == ["govern --idle-poll"] and
		(.checks[] | select(.name == "lockdown").text | test("integrity"))'
}

@test "in confidentiality mode doctor and the commands give one sentence, even without securityfs" {
	echo confidentiality >$SECURITYFS/lockdown
	umount $SECURITYFS
	run -0 "$WAKELAT" doctor --json
	echo "$output" >"$OUT"
	check '[.[0].commands[] | select(.works).name] == ["watch", "why", "top", "serve", "status", "ping", "replay", "report"]'
	sentence=$(jq -r '.checks[] | select(.name == "lockdown" and .verdict == "no").text' "$OUT")
	[[ $sentence == *'lockdown=integrity' ]]
	refused 1 "$sentence" callers malloc -- true
	echo "$sentence" >"$BATS_FILE_TMPDIR/sentence"
}

# bats test_tags=long
@test "there, each command does as doctor said" {
	sentence=$(<"$BATS_FILE_TMPDIR/sentence")
	"$WAKELAT" watch -d 10ms
	"$WAKELAT" why -- true
	"$WAKELAT" watch --keys cgroup -d 10ms
	"$WAKELAT" serve --listen 127.0.0.1:0 -d 10ms
	refused 1 "$sentence" watch --keys waker -d 1
	refused 1 "$sentence" slow -d 1
	refused 1 "$sentence" govern -- true
	refused 1 "$sentence" hist sched/sched_switch hist:keys=cpu -d 1
}
