# govern --exec, signals, and a governor beside a systemd service or a container.
# bats file_tags=host-only,any-load,self-contained
# shellcheck disable=SC2016 # for inner shells

load helpers
load govern
load workloads

governor_of() {
	"$WAKELAT" status --pin-dir "$PINS" --json "$1" | jq .owner_pid
}

is_gone() {
	[[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"
}

leaves_nothing() {
	[[ -z $(ls -A "$WAKELAT_DIR") && $(bpftool map dump pinned "$MAP") == '[]' ]]
}

@test "with --exec the command has the pid, signals, descriptors and status that it has alone" {
	local show='grep -E "^Sig(Pnd|Blk|Ign)|^ShdPnd" /proc/self/status; ls /proc/self/fd; ulimit -n'
	local odd=(env --ignore-signal='PIPE,HUP' --block-signal='USR2,CHLD')
	"${odd[@]}" sh -c "$show" 7</dev/null >"$TMP/alone"
	"${odd[@]}" "$WAKELAT" "${GOVERN[@]}" --exec -o /dev/null -- sh -c "$show" 7</dev/null >"$OUT" 2>"$ERR"
	diff "$TMP/alone" "$OUT"
	diff <(env --default-signal grep ^Sig[PBI] /proc/self/status) \
		<(env --default-signal "$WAKELAT" "${GOVERN[@]}" --exec -o /dev/null -- grep ^Sig[PBI] /proc/self/status 2>"$ERR")
	run -0 --separate-stderr "$WAKELAT" "${GOVERN[@]}" --exec -o /dev/null -- sh -c 'exec ps -o pid= -p $$ --ppid $$'
	((${#lines[@]} == 1))

	spawn "$WAKELAT" "${GOVERN[@]}" --exec --user nobody -o /dev/null -- sh -c 'echo $$ $(id -u); exit 7' >"$OUT" 2>"$ERR"
	reap "$SPAWNED" || (($? == 7))
	[[ $(<"$OUT") == "$SPAWNED 65534" ]]
	wait_until leaves_nothing
}

@test "with --exec the command is governed, and the governor reports and ends when it does" {
	local governor
	start_tracer "${GOVERN[@]}" --exec --preload --json -i 50ms -- "$GOVERNED" pair
	wait_until reported ".followed and .clients.joined == 1 and [.dispatcher.threads[].tid] == [$TRACER]"
	governor=$(governor_of governed)
	((governor != TRACER))
	kill -KILL "$TRACER"
	wait_until is_gone "$governor"
	check 'last.groups[0].summary.waits_per_s > 0'
	leaves_nothing
}

@test "with --exec the command outlives a governor that ends or is killed, which holds none of its pipes" {
	local signal governor
	mkfifo "$TMP/pipe"
	for signal in TERM KILL; do
		spawn cat "$TMP/pipe"
		start_tracer "${GOVERN[@]}" --exec --name nap -- sh -c 'exec sleep 60 7>&-' 7>"$TMP/pipe"
		wait_until is_gone "$(tail -n 2 "$TMP/spawned" | head -n 1)"
		governor=$(governor_of nap)
		kill -$signal "$governor"
		wait_until is_gone "$governor"
		[[ $(<"/proc/$TRACER/comm") == sleep ]]
		run ! is_gone "$TRACER"
	done
}

@test "with --exec a wrong call starts nothing, and a governor that cannot start does not stop the command" {
	refused 2 'needs a command to become' "${GOVERN[@]}" --exec -p $$
	refused 2 'cannot start' "${GOVERN[@]}" --exec -- /no/such/program
	refused 2 'not on a bpffs' govern --pin-dir "$OPEN/plain" --exec -- touch "$TMP/ran"
	[[ ! -e $TMP/ran ]]
	echo '#!/no/such/interpreter' >"$TMP/script"
	chmod +x "$TMP/script"
	run -2 "$WAKELAT" "${GOVERN[@]}" --exec -- "$TMP/script"
	[[ $output == *'cannot start'*interpreter* && $output != *Verdict* ]]
	wait_until nothing_is_left 2>/dev/null

	cp "$WAKELAT" "$OPEN"
	run -7 "${AS_NOBODY[@]}" "$OPEN/wakelat" "${GOVERN[@]}" --exec -- sh -c 'exit 7'
	[[ $output == 'wakelat: '*'sh runs without a governor: '*@(root|sudo)* && ${#lines[@]} == 1 ]]
}

@test "without --exec, SIGQUIT and SIGUSR1 end the command too, and leave nothing behind" {
	local signal command
	for signal in QUIT USR1; do
		start_tracer "${GOVERN[@]}" -- sleep 60
		command=$(pgrep -P "$TRACER")
		kill -$signal "$TRACER"
		reap "$TRACER"
		is_gone "$command"
		grep -q Verdict "$OUT"
		leaves_nothing
	done
}

property_is() {
	[[ $(user_systemctl show --value --property "$2" "$1") == "$3" ]]
}

# bats test_tags=long
@test "under systemd, --exec keeps Type=notify, a reload and a slow stop, and a killed governor no less" {
	local main
	start_systemd
	# Its stop outlasts the five seconds that a command gets without --exec.
	cat >"$TMP/service" <<-'END'
		trap 'echo reloaded' HUP
		trap 'sleep 5.3; echo stopped; exit' TERM
		systemd-notify --ready
		while :; do read -rt 0.05 <> <(:); done
	END
	cat >"$TMP/units/app.service" <<-END
		[Unit]
		DefaultDependencies=no
		[Service]
		Type=notify
		KillMode=mixed
		TimeoutStartSec=$PATIENCE
		StandardOutput=append:$OUT
		ExecStart=$WAKELAT ${GOVERN[*]} --run-dir $WAKELAT_DIR --name app --preload --exec -- bash $TMP/service
		ExecReload=kill -HUP \$MAINPID
	END
	user_systemctl daemon-reload
	user_systemctl start app
	main=$(user_systemctl show --value --property MainPID app)
	[[ $(<"/proc/$main/comm") == bash ]]
	user_systemctl reload app
	wait_until grep -q reloaded "$OUT"
	published app '.expired == false'

	kill -KILL "$(governor_of app)"
	wait_until published app .expired
	property_is app ActiveState active
	property_is app MainPID "$main"
	user_systemctl stop app
	grep -q stopped "$OUT"
	property_is app Result success
}

# The shim's file and the programs, where a user without privileges can reach them.
copy_shim() {
	cp "$BUILD/libwakelat-preload.so" "$OPEN"
	SHIM=$OPEN/libwakelat-preload.so
}

@test "the template unit governs another user's service from beside it, across a restart" {
	start_systemd
	copy_shim
	sed "s|^ExecStart=[^ ]*|ExecStart=$WAKELAT|" "$BUILD/wakelat-govern@.service" >"$TMP/units/wakelat-govern@.service"
	mkdir "$TMP/units/wakelat-govern@.service.d"
	cat >"$TMP/units/wakelat-govern@.service.d/test.conf" <<-END
		[Unit]
		DefaultDependencies=no
		[Service]
		Environment="ARGS=--pin-dir $PINS --run-dir $WAKELAT_DIR --json -i 50ms -o $OUT"
	END
	user_systemctl daemon-reload
	user_systemctl start wakelat-govern@pairs
	wait_until published pairs '.expired == false'
	add_service pairs "${AS_NOBODY[@]}" env "LD_PRELOAD=$SHIM" WAKELAT_GROUP=pairs "WAKELAT_DIR=$WAKELAT_DIR" "$GOVERNED" pair
	wait_until reported '.followed and .clients.joined == 1 and .worker.thread_count == 1'
	user_systemctl restart pairs
	wait_until reported '.clients.joined == 2 and .clients.present == 1'
	user_systemctl stop wakelat-govern@pairs
	property_is wakelat-govern@pairs Result success
	property_is pairs ActiveState active
	check 'last.groups[0] | .clients.refused == 0 and .summary.waits_per_s > 0'
}

@test "a program in a runc container follows through two bind mounts and two variables" {
	copy_shim
	mkdir "$WAKELAT_DIR"
	new_id
	CONTAINER_JQ='.process.user = {uid: 65534, gid: 65534} |
		.process.env += ["LD_PRELOAD=/wakelat/libwakelat-preload.so", "WAKELAT_GROUP=app"] |
		.mounts += [{destination: "/wakelat/libwakelat-preload.so", source: "'$SHIM'", options: ["bind", "ro"]},
			{destination: "/run/wakelat", source: "'$WAKELAT_DIR'", options: ["bind", "ro"]},
			{destination: "/governed", source: "'$GOVERNED'", options: ["bind", "ro"]}]' \
		run_container app /governed pair
	start_tracer "${GOVERN[@]}" --json -i 50ms --name app -c "$TOP/app"
	wait_until reported ".followed and .clients.joined == 1 and [.dispatcher.threads[].tid] == [$CONTAINER_PID]"
	wait_until reported '.spins_won + .spins_lost > 0'
	stop_tracer
}
