#!/usr/bin/env bats
# vm-options: --append lockdown=integrity
# Lockdown can be tightened but never loosened, so the order of these tests matters.

load ../system/helpers

SECURITYFS=/sys/kernel/security

setup_file() {
	[[ -n ${WAKELAT_VM-} ]] || fail "this would lock down the machine: run it through tools/vm"
	mountpoint -q $SECURITYFS || mount -t securityfs none $SECURITYFS
}

@test "integrity mode allows everything" {
	"$WAKELAT" doctor --json >"$OUT"
	check '.[0] | all(.checks[]; .verdict == "ok") and all(.commands[]; .works) and
		(.checks[] | select(.name == "lockdown").text | test("integrity"))'
}

@test "in confidentiality mode doctor and the commands give one sentence, even without securityfs" {
	echo confidentiality >$SECURITYFS/lockdown
	umount $SECURITYFS
	run -1 "$WAKELAT" doctor --json
	echo "$output" >"$OUT"
	check '[.[0].commands[] | select(.works).name] - ["status"] == ["ping", "replay", "report"]'
	sentence=$(jq -r '.checks[] | select(.name == "lockdown" and .verdict == "no").text' "$OUT")
	[[ $sentence == *'lockdown=integrity' ]]
	refused 1 "$sentence" watch -d 1
	refused 1 "$sentence" callers malloc -- true
}
