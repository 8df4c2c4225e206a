#!/usr/bin/env bats
# What quickstart asks of dnf. Stand-ins take the place of dnf, rpm and make.
# bats file_tags=host-only,any-load,self-contained
# shellcheck disable=SC2016 # for the stand-ins

load helpers

stand_in() {
	printf '#!/bin/bash\n%s\n' "$2" >"$TMP/bin/$1"
	chmod +x "$TMP/bin/$1"
}

setup() {
	needs_root
	mkdir "$TMP/bin"
	ln -s "$(type -P dirname)" "$(type -P nproc)" "$TMP/bin"
	stand_in make :
	stand_in rpm '[[ ${*: -1} == gcc ]]'
	stand_in dnf "printf '%s\n' \"\$@\" >>'$OUT'"
}

quickstart() {
	env -u SUDO_USER PATH="$TMP/bin" "$ROOT/tools/quickstart" "$@"
}

@test "with dnf it installs what is missing, by Fedora's names" {
	[[ $(quickstart run --version) == wakelat* ]]
	[[ $(grep -cxE 'libbpf-devel|elfutils-libelf-devel|binutils-devel|clang|scdoc' "$OUT") == 5 ]]
	run ! grep -E '^gcc$|-dev$' "$OUT"
}

@test "when dnf fails it names the repositories that RHEL needs" {
	stand_in dnf false
	run -1 quickstart run --version
	[[ $output == *'CRB and EPEL'* ]]
}
