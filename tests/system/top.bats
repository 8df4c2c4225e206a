#!/usr/bin/env bats
# top, in a real terminal: tmux.
# shellcheck disable=SC2016 # for inner shells
# bats file_tags=host-only

load waits
load exchanges
load workloads

SCREEN=$TMP/screen

terminal() {
	LC_ALL=C.UTF-8 tmux -u -f /dev/null -S "$TMP/tmux" "$@"
}

press() {
	terminal send-keys "$@"
}

on_screen() {
	terminal capture-pane -p >"$SCREEN" && LC_ALL=C.UTF-8 grep -qE -- "$1" "$SCREEN"
}

off_screen() {
	! on_screen "$1"
}

shows() {
	wait_until on_screen "$1" || fail "$(<"$SCREEN")"
}

# start_top ARGS...: in 80 by 24, under a shell that then saves the status and the terminal's modes.
start_top() {
	command -v tmux >/dev/null || skip "needs tmux"
	rm -f "$TMP"/{status,pid}
	terminal kill-server 2>/dev/null || on_teardown terminal kill-server
	wait_until terminal new-session -d -x 80 -y 24 -c "$TMP" env LC_ALL=C.UTF-8 "${TOP_ENV[@]}" sh -c '
		trap : INT; stty -g >before; echo the-shell; sh -c "echo \$\$ >pid; exec \"\$@\"" - "$@"
		echo $? >status; exec sleep 1000' - "$WAKELAT" top "$@" 3>&-
	shows 'WORKLOAD'
}

# start_service NAME ARGS...: a load in the cgroup NAME.service, below $CGROUP.
start_service() {
	mkdir "$CGROUP/$1.service"
	on_teardown wait_until rmdir "$CGROUP/$1.service"
	start_load_in "$CGROUP/$1.service" "${@:2}"
}

names_in_order() {
	on_screen WORKLOAD && [[ $(awk '/^.[a-z]+\.service/ { printf "%s ", substr($0, 2, 1) }' "$SCREEN") == "$1 " ]]
}

is_restored() {
	[[ $(terminal display -p '#{alternate_on} #{cursor_flag}') == '0 1' &&
		$(stty -g -F "$(terminal display -p '#{pane_tty}')") == "$(<"$TMP/before")" ]]
}

@test "top puts the victim first with its culprit, and Enter shows its findings, waits and threads" {
	needs_cpus 2
	make_cgroup v2
	start_service calm sleeper:period=100ms,cpu=0
	start_service victim sleeper:name=reader,cpu=1
	start_service hog sleeper:cpu=1,fifo=1,period=40ms,work=20ms
	start_top -c "$CGROUP"
	shows '^!victim\.service +- +- +[0-9.]+ +[0-9.]+ms contention +hog\.service +.*[▅▆▇█]'
	[[ $(sed -n 3p "$SCREEN") == '!victim'* ]]
	press Enter
	shows '1\. .*'
	grep -q 'hog' "$SCREEN"
	press End
	shows "^  reader +$(<"$CGROUP/victim.service/cgroup.procs") "
	grep -qE 'ms -> .*ms +[0-9]+ \|\*' "$SCREEN"
}

@test "top leads with a service, its leading part and its peer, and hides kernel threads until asked" {
	start_shop
	start_top
	spawn "${EXCHANGES[@]}" ask "$SHOP_AT" 10000 "call $STOCK_AT" >/dev/null
	shows '^!wl-shop\.service +[0-9.]+ +[0-9.]+ms +[0-9.]+ +[-0-9.mun]+s? backend +[^- ]'
	run ! grep -E '^.(kworker|rcu_|ksoftirqd)' "$SCREEN"
	press a s s s s
	terminal resize-window -x 80 -y 400
	shows '^.(kworker|rcu_|ksoftirqd)'
	press / w l - s h o p Enter Enter
	shows '^  slowest  backend [0-9.]+ms'
}

# bats test_tags=any-load
@test "top sorts, filters, pauses, explains itself and saves a trace" {
	make_cgroup v2
	start_service alpha sleeper:period=200ms
	start_service beta sleeper:name=second
	start_service gamma sleeper
	start_top -c "$CGROUP"
	press s s s s
	shows 'sort: name'
	wait_until names_in_order 'a b g'
	press Down Enter
	shows '^beta\.service'
	press Escape
	shows WORKLOAD
	press / G a x BSpace Enter
	wait_until names_in_order g
	press p
	shows PAUSED
	start_service gadget sleeper
	cp "$SCREEN" "$TMP/paused"
	"$WAKELAT" -p "$LOADER" -d 1100ms >/dev/null 2>&1 # as long as top takes to draw again
	on_screen PAUSED
	cmp "$SCREEN" "$TMP/paused"
	press p
	wait_until names_in_order 'g g'
	press '?'
	shows 'save a trace'
	press x t
	shows 'Saved wakelat-.*\.pftrace'
	grep -q second "$TMP"/wakelat-*.pftrace
	press q
	wait_until test -s "$TMP/status"
	[[ $(<"$TMP/status") == 0 ]]
	is_restored
}

# bats test_tags=any-load
@test "hostile and wide names keep to their columns, also after a resize" {
	local name
	make_cgroup v2
	for name in plain 日本語のとても長いサービスの名前 $'e\xcc\x81\e]2;owned\a\e[2J\xff'; do
		start_service "$name" sleeper
	done
	# The figures of each line end in one column.
	are_aligned() {
		on_screen '3 workloads' &&
			[[ $(sed -nE '3,5s/^(.* [0-9]+\.[0-9]) .*/\1/p' "$SCREEN" | while IFS= read -r name; do
				LC_ALL=C.UTF-8 wc -L <<<"$name"
			done | xargs) == "$1 $1 $1" ]]
	}
	start_top -c "$CGROUP"
	wait_until are_aligned 40 || fail "$(<"$SCREEN")"
	grep -qF '\x1b]2;owned' "$SCREEN"
	[[ $(terminal display -p '#{pane_title}') != owned ]]
	terminal resize-window -x 140 -y 30
	shows '日本語のとても長いサービスの名前\.service'
	wait_until are_aligned 61 || fail "$(<"$SCREEN")"
	[[ $(sed -n 30p "$SCREEN") == *'q quit' ]]
	terminal resize-window -x 40 -y 10
	shows 'too small'
}

# bats test_tags=any-load
@test "top restores the terminal however it ends, and honours NO_COLOR" {
	local signal colour=$'\e\\[([0-9]+;)*3[0-7]m'
	for signal in INT TERM KILL; do
		start_top -p $$
		terminal capture-pane -pe >"$SCREEN"
		if [[ $signal == INT ]]; then
			grep -qE "$colour" "$SCREEN"
			run ! is_restored
			press C-c
		else
			run ! grep -qE "$colour" "$SCREEN"
			kill "-$signal" "$(<"$TMP/pid")"
		fi
		wait_until is_restored
		shows the-shell
		TOP_ENV=(NO_COLOR=1)
	done
}

# bats test_tags=any-load
@test "top ends with its terminal, and says when nothing matches" {
	start_load "sleeper:name=t$$-nginx"
	start_top --comm "t$$-ngnix"
	shows 'nothing matched: no thread is named'
	terminal kill-server
	wait_until test ! -e "/proc/$(<"$TMP/pid")/fd/0"
	terminal new-session -d 3>&-
}

# bats test_tags=any-load
@test "without a terminal, top points to why" {
	refused 2 "needs a terminal; 'wakelat why -i" top
	refused 2 'takes one name' top a b
	run -2 env TERM=dumb script -qec "$WAKELAT top" /dev/null
	[[ $output == *"cannot draw on the terminal 'dumb'"* ]]
}

# bats test_tags=any-load,long
@test "top ends at SIGTERM although Ctrl-S has stopped its terminal" {
	start_top
	press C-s '?'
	# It is blocked in a write to the terminal.
	wait_until grep -q wait_woken "/proc/$(<"$TMP/pid")/wchan"
	kill -TERM "$(<"$TMP/pid")"
	wait_until test -s "$TMP/status"
}
