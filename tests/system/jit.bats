#!/usr/bin/env bats
# Frames of JIT code get their names from perf-PID.map.
# bats file_tags=host-only,any-load,self-contained
# shellcheck disable=SC2016 # backquotes and dollars are meant literally

load helpers
load callers

setup() {
	needs_root
}

# Calls getppid() by way of a function that is compiled only after `ready`, and then exits.
SCRIPT='function askForParent() { return process.ppid }
	console.log("ready")
	require("fs").readFileSync(process.env.GATE)
	;%PrepareFunctionForOptimization(askForParent); askForParent()
	;%OptimizeFunctionOnNextCall(askForParent)
	for (let i = 0; i < 50; i++) askForParent()
	setTimeout(() => {}, 300)'

# start_node [WRAPPER...]
start_node() {
	command -v node >/dev/null || skip "needs node"
	cd "$TMP" || return # for V8's log
	start_subject "$@" node --perf-basic-prof --allow-natives-syntax -e "$SCRIPT"
}

named_calls() {
	jq -s '[.[].rows[] | select(any(.stack[]; test("^\\[jit\\]`\\w+:\\*askForParent .*\\+0x"))).count] | add // 0' "$OUT"
}

@test "Node's functions, compiled while we trace, in a container with its own /tmp and pids" {
	start_node unshare --mount --pid --fork --kill-child sh -c 'exec 8<>"$GATE"; mount -t tmpfs none /tmp
		GATE=/tmp/gate; mkfifo $GATE; (read -r _ <&8; echo >$GATE) & exec "$@"' -
	start_tracer callers --json --stacks libc:getppid -p "$(pgrep -P "$SUBJECT")"
	open_gate
	reap "$TRACER"
	(($(named_calls) == 50)) || fail "$(cat "$OUT" "$ERR")"
}

@test "a map that belongs to another user is not believed, and a note says so" {
	start_node
	on_teardown rm -f "/tmp/perf-$SUBJECT.map"
	chown nobody "/tmp/perf-$SUBJECT.map"
	trace_subject --stacks libc:getppid
	check '.[0].calls == 51'
	(($(named_calls) == 0))
	grep -q "perf-$SUBJECT.map belongs to another user" "$ERR"
}

# bats test_tags=long
@test "a JVM's methods as call sites and in folded stacks; hostile names stay text" {
	command -v jcmd >/dev/null || skip "needs a JDK"
	start_subject java -XX:+PreserveFramePointer -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:CompileCommand=dontinline,Clock::tick \
		-XX:CompileCommand=BackgroundCompilation,Clock::tick,false "$SUBJECTS/Clock.java"
	on_teardown rm -f "/tmp/perf-$SUBJECT.map" "/tmp/.java_pid$SUBJECT" "/tmp/hsperfdata_root/$SUBJECT"
	jcmd "$SUBJECT" Compiler.perfmap >/dev/null
	"$WAKELAT" callers --folded 'os::javaTimeMillis' -p "$SUBJECT" -d 0.2 >"$OUT"
	grep -qE ';void Clock\.tick\(\)_\[j\];(.*;)?os::javaTimeMillis\(\) [0-9]+$' "$OUT" || fail "$(<"$OUT")"
	sed -i $'s/ [^ ]* [^ ]*\\(currentTimeMillis\\|tick\\)()$/ \e[2J;/' "/tmp/perf-$SUBJECT.map"
	"$WAKELAT" callers 'os::javaTimeMillis' -p "$SUBJECT" -d 0.2 >"$OUT"
	grep -qF '[jit]`\x1b[2J;+0x' "$OUT" || fail "$(<"$OUT")"
}
