#!/usr/bin/env bats
# The linters of the Python that tests and benchmarks use. Debian 12 has no ruff.
# bats file_tags=host-only,any-load,self-contained

load helpers

@test "ruff passes all Python" {
	needs_conda_package ruff 0.6.9
	cd "$ROOT"
	"$CONDA_PACKAGE/bin/ruff" check --no-cache --line-length 120 --select E,F,W,B tests tools
}

@test "mypy passes the Python outside the tests" {
	command -v mypy >/dev/null || skip "mypy is not installed"
	mypy --strict --cache-dir "$TMP/cache" "$ROOT"/tools/bench/services/*.py
}
