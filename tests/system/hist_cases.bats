# What Linux 6.12 printed for triggers on hist_workload, against what wakelat prints.
# tests/data/hist/README.md describes the cases.
# bats file_tags=any-load

load helpers
load hist_helpers

CASES=$ROOT/tests/data/hist

setup() {
	needs_root
}

# read_case FILE: sets ARGS, MODE, VARIES and TRIGGER (the last one); the kernel's text goes to $WANT.
read_case() {
	local key value
	ARGS=() WANT=$TMP/want
	while IFS=' ' read -r key value && [[ $key != --- ]]; do
		case $key in
		mode:) MODE=$value ;;
		varies:) VARIES=$value ;;
		synthetic:) ARGS+=(-s "$value") ;;
		event:) ARGS+=("$value") ;;
		trigger:) ARGS+=("$value") TRIGGER=$value ;;
		show:) ARGS+=(--show "$value") ;;
		esac
	done <"$1"
	sed '1,/^---$/d' "$1" >"$WANT"
}

# Hides what the case says varies, but not the width of its column.
mask() {
	local script='' number='[ 0-9]{9}[0-9]+'
	[[ $VARIES != *pids* ]] || script+="s/(pid: )$number/\1PID/g; s/\[$number\]/[PID]/g;"
	[[ $VARIES != *times* ]] || script+="s/(timestamp: |lat: |max: )$number/\1TIME/g;"
	# A table keyed by a latency has other rows in each run.
	[[ $VARIES != times ]] || script+="s/^(\{ lat: ~ 2\^)[0-9][ 0-9]( \} hitcount: )$number/\1N\2N/;"
	[[ $VARIES != *addresses* ]] || script+="
		s/^ {9}[a-zA-Z_][a-zA-Z0-9_.]*\+0x[0-9a-f]+\/0x[0-9a-f]+\$/FRAME/
		s/\[ffff[0-9a-f]{12}\] [a-z_][a-z0-9_. ]{44} \}/SYMBOL }/
		s/\[ffff[0-9a-f]{12}\] [a-z_][a-z0-9_.+\/ ]{54} \}/SYMBOL+OFFSET }/
		/SYMBOL/ s/: $number/: N/g"
	if [[ $VARIES == *addresses* ]] || grep -q '^{ lat: ~' "$WANT"; then
		sed -E "$script" "$1" | sed -E 's/(Entries:) [0-9]+/\1 N/' | uniq |
			if grep -q '^{ call_site' "$WANT"; then sed -E 's/(Hits:) [0-9]+/\1 N/'; else cat; fi
	else
		sed -E "$script" "$1"
	fi
}

# run_case FILE [SED]: the output equals the kernel's, once SED has been applied to that.
run_case() {
	read_case "$1"
	[[ -z ${2-} ]] || sed -Ei "$2" "$WANT"
	workload_command "$MODE"
	"$WAKELAT" hist "${ARGS[@]}" "${COMMAND[@]}" >"$OUT" 2>"$ERR" || fail "$1: $(<"$ERR")"
	sed -i '/^==> .* <==$/d' "$OUT"
	mask "$WANT" >"$TMP/wanted"
	mask "$OUT" >"$TMP/ours"
	same_tables "$TMP/wanted" "$TMP/ours" || fail "$1 differs"
}

# run_cases FIRST LAST
run_cases() {
	local number file
	for number in $(seq -w "$1" "$2"); do
		file=$(echo "$CASES/$number"-*)
		[[ $file == *-differs.txt ]] || run_case "$file"
	done
}

@test "keys, vals, sorting and size print as the kernel's do" {
	run_cases 01 19
}

@test "filters count what the kernel's do" {
	run_cases 20 28
}

@test "modifiers, strings and common fields print as the kernel's do" {
	run_cases 29 47
}

@test "names, pause, cont, clear and removal work as in the kernel" {
	run_cases 48 52
}

@test "expressions, variables, synthetic events and actions give the kernel's tables" {
	run_cases 53 68
}

@test "unlike the kernel's, negative sums print signed" {
	run_case "$CASES"/11-* '
		s/18446744073709551550/       -66/; s/18446744073709551448/      -168/
		s/18446744073709551392/      -224/; s/18446744073709551418/      -198/'
}

@test "unlike the kernel's, ties are ordered by key" {
	read_case "$CASES"/16-*
	"$WAKELAT" hist "${ARGS[@]}" -- "$WORKLOAD" "$MODE" >"$OUT"
	diff <(grep '^{' "$WANT" | sort -k6,6n -k3,3n) <(grep '^{' "$OUT")
}

@test "unlike the kernel's, division truncates" {
	read_case "$CASES"/55-*
	"$WAKELAT" hist --json "${ARGS[@]}" -- "$WORKLOAD" "$MODE" >"$OUT"
	check '.[0] | .hits == 161 and .entries == 12 and all(.rows[].keys;
		.["count/1000"] == (.count / 1000 | floor) and .["count/7"] == (.count / 7 | floor))'
}

@test "what the kernel refuses exits 2, with the text and a caret, and runs nothing" {
	local file count=0
	for file in "$CASES"/*-error-*; do
		read_case "$file"
		run --separate-stderr "$WAKELAT" hist "${ARGS[@]}" -- touch "$TMP/ran"
		# shellcheck disable=SC2154 # `run` sets stderr_lines
		[[ $status == 2 && -z $output && ${#stderr_lines[@]} == 3 && ${stderr_lines[1]} == "  $TRIGGER" &&
			${stderr_lines[2]} =~ ^\ +\^$ && ! -e $TMP/ran ]] || fail "$file: $status: ${stderr_lines[*]}"
		count=$((count + 1))
	done
	((count == 24))
}
