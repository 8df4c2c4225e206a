#!/usr/bin/env bats
# The tests' own helpers, where a fault would hide the failures of other tests.
# bats file_tags=host-only,any-load

load helpers

# tries_of BODY: runs a test with that body, in which $try counts from 1. The tries are in $TRIES.
tries_of() {
	: >"$TMP/tries"
	printf '%s\n' "load '$ROOT/tests/system/helpers'" '@test scene {' \
		"echo >>'$TMP/tries'; try=\$(wc -l <'$TMP/tries')" "$1" '}' >"$TMP/scene.bats"
	run bats --tap "$TMP/scene.bats"
	TRIES=$(wc -l <"$TMP/tries")
}

# shellcheck disable=SC2016 # for the inner test
@test "a scene is planted again only if it asked, failed, and had waits that were not seen" {
	local unseen='echo "{\"discarded\":2}" >"$OUT"'
	tries_of "replant_if_unseen; $unseen; ((try == 2))"
	[[ $status == 0 && $TRIES == 2 && $output == *'# planted again, as 2 waits were not seen'* ]]
	tries_of "replant_if_unseen; $unseen; false"
	((status == 1 && TRIES == 4))
	tries_of "replant_if_unseen; ${unseen/2/0}; false"
	((status == 1 && TRIES == 1))
	tries_of "$unseen; false"
	((status == 1 && TRIES == 1))
}
