# The governor: its reports, roles, recordings, pinned map and bad input.

load helpers
load govern

@test "a governed command spins, and the report says how that went" {
	"$WAKELAT" "${GOVERN[@]}" --json -o "$OUT" -- "$BUILD/examples/pool" 1 50000 >"$TMP/result" 2>"$ERR"
	[[ $(<"$TMP/result") == '50000 jobs, sum of squares 41667916675000' ]]
	grep -q '^Tracing .*group pool, policy adaptive, period 400us' "$ERR"
	check 'length == 1 and (.[0] | .hits == ([.rows[].count] | add) and (.groups[0] |
		.name == "pool" and .periods > 0 and .transitions > 0 and .clients.joined == 1 and
		.spins_won + .spins_lost > 0 and (.state_ns | add) > 0 and .summary.waits_per_s > 0))'
	[[ -z $(ls -A "$WAKELAT_DIR") && $(bpftool map dump pinned "$MAP") == '[]' ]]
}

@test "the text report has the table, the state, the roles and a verdict" {
	start_subject follow
	start_tracer "${GOVERN[@]}" -p "$SUBJECT" --dispatcher comm:asker
	says spins
	wait_until published governed '.period > 30'
	stop_tracer
	grep -q '^{ comm: asker ' "$OUT"
	grep -qE '^    State: [a-z-]+ \(the (dispatcher|worker).*\)$' "$OUT"
	grep -qE '^    Dispatcher: spin: .* median: .* baseline: .* asker \([0-9]+\)$' "$OUT"
	grep -qE "^    Workers: .* governed \\($SUBJECT\\)\$" "$OUT"
	grep -q '^Should governed spin?' "$OUT"
	grep -q '^    Verdict: ' "$OUT"
}

@test "replay gives the decisions of the live run, for each policy, plain and compressed" {
	local policy file
	start_subject follow
	for policy in adaptive:run.gz systrap:run.periods; do
		file=$TMP/${policy#*:}
		start_tracer "${GOVERN[@]}" --policy "${policy%:*}" --record "$file" --json -p "$SUBJECT"
		wait_until published governed '.period > 40 and .state != "off"'
		stop_tracer
		[[ $file != *.gz ]] || gzip -t "$file"
		"$WAKELAT" replay --json "$file" >"$TMP/replayed"
		# The live governor notes each change in a comment, which replay does not read.
		diff <(zcat -f "$file" | awk -F' # ' 'NF == 2 { print NR - 1, $2 }') \
			<(jq -r '"\(.period) \(.state) \(.dispatcher_spin_ns) \(.worker_spin_ns)"' "$TMP/replayed" |
				awk -v last='off 0 0' '$2 " " $3 " " $4 != last { print; last = $2 " " $3 " " $4 }')
		[[ $(tail -n 1 "$TMP/replayed" | jq -c '[.period, .state, .transitions, .gain]') == \
			"$(jq -c '.groups[0] | [.periods, .state, .transitions, .summary.gain]' "$OUT")" ]]
	done
}

# Guests run this too: their kernels count sends in different places.
# bats test_tags=long
@test "a comparison counts sends and writes apart, and none that stay inside the group" {
	local output
	for output in udp:sends file:writes inside:counted; do
		start_tracer "${GOVERN[@]}" --max-spin 1ms --record "$TMP/run" -- "$PROGRAMS/planted_gain" "${output%:*}" 1
		wait_until awk "/ ${output#*:}=/ { n++ } END { exit n < 5 }" "$TMP/run"
		stop_tracer
		# A channel is known to be inside from its first read on.
		awk -v wanted="${output#*:}" '{
			for (i = 6; i <= NF; i++) if (split($i, field, "=") == 2 && field[1] ~ /^(sends|writes)$/ && field[1] != wanted) others += field[2]
		} END { exit others > 2 }' "$TMP/run"
		rm "$TMP/run"
	done
}

@test "each handoff enters the windows once: as a wakeup, or as a won spin" {
	"$WAKELAT" "${GOVERN[@]}" --record "$TMP/run" --exact --kind woken --json -o "$OUT" \
		-- "$BUILD/examples/pool" 1 30000 >/dev/null 2>"$ERR"
	local samples
	samples=$(tail -n +2 "$TMP/run" | cut -d' ' -f1,2 | tr ' ,' '\n' | awk -F: '{ n += $2 } END { print n }')
	check ".[0] | .hits + .groups[0].spins_won == $samples"
}

@test "the dispatcher is the thread that wakes the others most, whatever its name or age" {
	start_subject hub
	start_tracer "${GOVERN[@]}" --json -i 50ms -p "$SUBJECT"
	wait_until reported "[.dispatcher.threads[].tid] == [$(cut -d' ' -f2 "$SAID")] and .worker.thread_count >= 2"
}

@test "the last thread to call itself the dispatcher is it, also in a pid namespace of its own" {
	local isolation name
	cd "$TMP"
	on_teardown touch "$TMP/end"
	for isolation in --fork '--fork --pid'; do
		rm -f first second end
		# shellcheck disable=SC2086 # one flag or two
		start_tracer "${GOVERN[@]}" --json -i 50ms -- unshare --kill-child $isolation "$PROGRAMS/events" claims
		for name in first second; do
			touch $name
			wait_until reported "[.dispatcher.threads[].comm] == [\"$name\"]"
		done
		touch end
		reap "$TRACER"
	done
}

@test "in a tie the main thread dispatches, and rules overrule that" {
	start_subject pair
	start_tracer "${GOVERN[@]}" --json -i 50ms -p "$SUBJECT"
	wait_until reported '.periods > 30 and .worker.baseline_ns > 0 and .dispatcher.baseline_ns > 0'
	stop_tracer
	check "last.groups[0] | [.dispatcher.threads[].tid] == [$SUBJECT] and .worker.thread_count == 1"

	start_tracer "${GOVERN[@]}" --json -i 50ms -p "$SUBJECT" --worker "tid:$SUBJECT" --dispatcher 'comm:none*'
	wait_until reported '.worker.baseline_ns > 0 and .worker.thread_count > 0'
	stop_tracer
	check "last.groups[0] | [.worker.threads[].tid] == [$SUBJECT] and .dispatcher.baseline_ns == null"
}

@test "the group's CPUs follow its affinity and its quota" {
	start_subject pair
	start_tracer "${GOVERN[@]}" --json -i 50ms -p "$SUBJECT"
	wait_until reported '.cpus == 2'
	taskset -ap "$(taskset -p "$SUBJECT" | awk '{ print $NF }')" "$SUBJECT" >/dev/null
	: >"$OUT"
	wait_until grep -aq '"cpus":1' "$OUT"
	stop_tracer

	make_cpu_cgroup
	set_quota 150000000
	start_subject pair
	echo "$SUBJECT" >"$CGROUP/cgroup.procs"
	start_tracer "${GOVERN[@]}" --json -i 50ms -p "$SUBJECT"
	wait_until reported '.worker.thread_count == 1 and .periods > 20'
	stop_tracer
	check 'last.groups[0] | .cpus == 1 and .quota_cpus == 1.5'
}

wakeups_of() {
	awk '/^voluntary/ { n += $2 } END { print n }' /proc/"$1"/task/*/status
}

@test "an idle group wakes the governor under ten times a second, and work wakes it at once" {
	local before start idle_lines
	start_subject await-signal pair
	start_tracer "${GOVERN[@]}" --policy systrap --record "$TMP/run" -p "$SUBJECT"
	wait_until published governed '.period > 0'
	wait_until grep -q ' ns=[0-9]\{9\}' "$TMP/run"
	before=$(wakeups_of "$TRACER") start=$(date +%s%N)
	sleep 1 # the span that is measured
	((($(wakeups_of "$TRACER") - before) * 1000000000 / ($(date +%s%N) - start) < 10))
	published governed '.expired == false'

	idle_lines=$(wc -l <"$TMP/run")
	kill -USR1 "$SUBJECT"
	wait_until published governed '.state != "off"'
	stop_tracer
	# Without the doorbell, the period in which work returned would last until the lease's renewal.
	awk -v idle="$idle_lines" 'NR > idle {
		wakeups = 0
		for (i = split($2, parts, /[:,]/); i > 1; i -= 2) wakeups += parts[i]
		if (wakeups < 4) next
		sub(/.* ns=/, "")
		prompt = $1 + 0 < 399000000 || wakeups < 100
		exit
	}
	END { exit !prompt }' "$TMP/run"
}

@test "two governors share the map, which bpftool and another BPF program can read" {
	local first
	start_subject pair
	start_tracer "${GOVERN[@]}" --name seen --policy systrap --never -p "$SUBJECT"
	first=$TRACER
	start_tracer "${GOVERN[@]}" -p "$SUBJECT"
	published seen ".owner_pid == $first and .state == \"off\" and .expired == false"
	published governed ".owner_pid == $TRACER"
	[[ $("$WAKELAT" status --pin-dir "$PINS" | awk '{ print $1 }' | xargs) == 'GROUP governed seen' ]]
	bpftool map dump pinned "$MAP" >"$OUT"
	check '.[0] | map(.key.name) | sort == ["governed", "seen"]'
	check '.[0][0].value | .version == 1 and .idle_poll == 0 and .reserved == [0, 0, 0, 0, 0, 0] and has("worker_spin_ns")'
	bpftool -j map show pinned "$MAP" >"$OUT"
	check '.[0] | .type == "hash" and .max_entries == 1024 and .flags == 128'

	bpftool prog load "$PROGRAMS/decision_reader.bpf.o" "$BPFFS/reader" map name decisions pinned "$MAP"
	head -c 64 /dev/zero >"$TMP/packet"
	[[ $(bpftool prog run pinned "$BPFFS/reader" data_in "$TMP/packet") == 'Return value: 1,'* ]]
	TRACER=$first stop_tracer
	[[ $(bpftool prog run pinned "$BPFFS/reader" data_in "$TMP/packet") == 'Return value: 0,'* ]]
	published governed '.expired == false'
	refused 1 "no group .* 'seen'" status --pin-dir "$PINS" seen
}

@test "a name in use is refused, or gets the pid if it was only the default" {
	start_subject follow
	start_tracer "${GOVERN[@]}" --name governed -- sleep 60
	on_teardown kill "$(pgrep -P "$TRACER")"
	refused 1 "already has a governor \\(pid $TRACER\\)" "${GOVERN[@]}" --name governed -p "$SUBJECT"
	refused 1 'already has a governor' "${GOVERN[@]}" --name governed --run-dir "$OPEN/other" -p "$SUBJECT"
	published governed ".owner_pid == $TRACER"
	start_tracer "${GOVERN[@]}" -p "$SUBJECT"
	published "governed-$SUBJECT" ".owner_pid == $TRACER"
	says spins
}

@test "a client is root and names the group, or is of the group by descent, pid or cgroup; never by name" {
	"$WAKELAT" "${GOVERN[@]}" --user nobody -- sh -c "$GOVERNED join; true" >"$OUT" 2>"$ERR"
	grep -q '^join: ok' "$ERR"

	make_cgroup v2
	spawn "${AS_NOBODY[@]}" "$GOVERNED" await-signal join 2>"$TMP/member"
	local member=$SPAWNED
	wait_until test -s "$TMP/member"
	start_tracer "${GOVERN[@]}" --json -p "$member"
	[[ $("${AS_NOBODY[@]}" "$GOVERNED" join 2>&1) == 'join: EACCES' ]]
	[[ $("$GOVERNED" join 2>&1) == 'join: EACCES' ]]
	[[ $(WAKELAT_GROUP=governed "$GOVERNED" join 2>&1) == 'join: ok' ]]
	kill -USR1 "$member"
	reap "$member"
	grep -q '^join: ok' "$TMP/member"
	reap "$TRACER"
	check 'last.groups[0].clients | .joined == 2 and .refused == 2'

	mkdir "$CGROUP/inner"
	on_teardown wait_until rmdir "$CGROUP/inner"
	start_tracer "${GOVERN[@]}" --name governed -c "$CGROUP"
	[[ $("${AS_NOBODY[@]}" "$GOVERNED" join 2>&1) == 'join: EACCES' ]]
	[[ $(echo $BASHPID >"$CGROUP/inner/cgroup.procs" && "${AS_NOBODY[@]}" "$GOVERNED" join 2>&1) == 'join: ok' ]]
}

@test "a wrong call is refused, and leaves nothing behind" {
	refused 2 'needs a group' "${GOVERN[@]}"
	refused 2 'needs a group' "${GOVERN[@]}" --comm governed
	refused 2 "'-a' is not known" "${GOVERN[@]}" -a -- true
	refused 2 'one or the other$' "${GOVERN[@]}" -p $$ -- true
	refused 2 'give it as -- CMD' "${GOVERN[@]}" --preload -p $$
	refused 2 4194305 "${GOVERN[@]}" -p 4194305
	refused 2 'cgroup' "${GOVERN[@]}" -c /no/such/cgroup
	refused 2 "--name: '../x' is not" "${GOVERN[@]}" --name ../x -- true
	refused 2 '--period: .*unit' "${GOVERN[@]}" --period 400 -- true
	refused 2 '--period: ' "${GOVERN[@]}" --period 1,5s -- true
	refused 2 'from 50us to 250ms' "${GOVERN[@]}" --period 2s -- true
	refused 2 'from 1us to 1ms' "${GOVERN[@]}" --max-spin 2ms -- true
	refused 2 'write tid:N, pid:N or comm:GLOB' "${GOVERN[@]}" --worker main -- true
	refused 2 'there is no thread 4194305' "${GOVERN[@]}" --dispatcher tid:4194305 -- true
	refused 2 'adaptive or systrap' "${GOVERN[@]}" --policy best -- true
	refused 2 'cannot start' "${GOVERN[@]}" -- /no/such/program
	refused 2 'not on a bpffs' govern --pin-dir "$OPEN/plain" -- true
	refused 2 'shorter --run-dir' "${GOVERN[@]}" --run-dir "$OPEN/$(printf 'x%.0s' {1..100})" -- true
	refused 1 'cannot write the recording .*check the path' "${GOVERN[@]}" --record "$TMP/no/such" -- true
	[[ $(ls "$OPEN") == governed ]]
	nothing_is_left

	echo '#!/no/such/interpreter' >"$TMP/script"
	chmod +x "$TMP/script"
	run -2 "$WAKELAT" "${GOVERN[@]}" --record "$TMP/run" -- "$TMP/script"
	[[ ! -e $TMP/run ]]
	nothing_is_left

	cp "$WAKELAT" "$OPEN"
	run -1 "${AS_NOBODY[@]}" "$OPEN/wakelat" "${GOVERN[@]}" -- true
	[[ $output == 'wakelat: '*@(root|sudo)* && ${#lines[@]} == 1 ]]
}

@test "a directory that is a symlink, or not root's, is refused" {
	mkdir "$OPEN/real" "$OPEN/theirs" "$BPFFS/real" "$BPFFS/theirs"
	mkdir -m 777 "$OPEN/anybodys"
	ln -s real "$OPEN/link"
	ln -s "$BPFFS/real" "$OPEN/pin-link"
	chown 65534 "$OPEN/theirs" "$BPFFS/theirs"
	refused 2 'is a symlink; give --run-dir' "${GOVERN[@]}" --run-dir "$OPEN/link/" -- true
	refused 2 "is not root's" "${GOVERN[@]}" --run-dir "$OPEN/theirs" -- true
	refused 2 'can be written by others' "${GOVERN[@]}" --run-dir "$OPEN/anybodys" -- true
	refused 2 'is a symlink; give --pin-dir' govern --pin-dir "$OPEN/pin-link" -- true
	refused 2 "is not root's" govern --pin-dir "$BPFFS/theirs" -- true
	[[ -z $(find "$OPEN"/{real,theirs,anybodys} "$BPFFS"/{real,theirs} -mindepth 1) ]]
	nothing_is_left
}

@test "a map of another layout is refused, and left as it is" {
	local before
	pin_other_layout "$PINS"
	before=$(bpftool map show pinned "$MAP")
	refused 1 'layout' "${GOVERN[@]}" -- true
	refused 1 'layout' status --pin-dir "$PINS"
	[[ $(bpftool map show pinned "$MAP") == "$before" && $(bpftool map dump pinned "$MAP") == '[]' ]]
}

@test "status with no map says so, and succeeds" {
	run -0 --separate-stderr "$WAKELAT" status --pin-dir "$PINS"
	# shellcheck disable=SC2154 # `run` sets it
	[[ -z $output && $stderr == *'no decisions'* ]]
}
