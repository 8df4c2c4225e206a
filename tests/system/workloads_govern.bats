#!/usr/bin/env bats
# A governed group that is a cgroup or a unit.
# bats file_tags=any-load

load helpers
load govern

# join_from CGROUP_DIRECTORY: what a client there is told.
join_from() (
	echo $BASHPID >"$1/cgroup.procs" && "${AS_NOBODY[@]}" "$GOVERNED" join 2>&1
)

@test "govern admits a cgroup's clients however it was named, also once it has been made anew" {
	local whom
	make_cgroup v2 db.service
	ln -s "$CGROUP" "$TMP/link"
	cd "$CGROUP/.."
	for whom in "-c$CGROUP/" "-c./${CGROUP##*/}" "-c$TMP/link" "--unit=${CGROUP##*/}"; do
		start_tracer "${GOVERN[@]}" --name governed "$whom"
		[[ $(join_from "$CGROUP") == 'join: ok' ]] || fail "$whom"
		[[ $(join_from .) == 'join: EACCES' ]]
		wait_until rmdir "$CGROUP"
		mkdir "$CGROUP"
		[[ $(join_from "$CGROUP") == 'join: ok' ]] || fail "$whom, made anew"
		stop_tracer
	done
}
