#!/usr/bin/env bats
# Every example that the manual fences as `sh` runs, in order, in one directory for each page.
# bats file_tags=host-only,any-load
# shellcheck disable=SC2016 # for inner shells

load helpers

setup() {
	needs_root
	needs_cpus 2
}

run_examples() {
	local page=$1 script=$TMP/examples.sh
	awk '/^```/ { inside = $0 == "```sh"; next } inside' "$page" >"$script"
	[[ -s $script ]] || return 0
	mkdir "$TMP/${page##*/}"
	cd "$TMP/${page##*/}" || return
	ln -s "$BUILD" "$ROOT/examples" "$ROOT/user" .
	# A mount namespace, so that the default pin and socket directories are this test's own.
	PATH=$TMP/bin:$BUILD:$PATH:/usr/sbin WAKELAT_DIR=$TMP/run unshare --mount \
		bash -ec 'mount -t bpf -o mode=0700 bpf /sys/fs/bpf; . "$0"' "$script" >"$OUT" 2>&1 </dev/null ||
		fail "$page: $(tail -n 20 "$OUT")"
	PAGES=$((PAGES + 1))
}

@test "the manual's examples run" {
	mkdir "$TMP/bin"
	printf '#!/bin/sh\nexec "$@"\n' >"$TMP/bin/sudo"
	chmod +x "$TMP/bin/sudo"
	PAGES=0
	for page in "$ROOT/README.md" "$ROOT"/docs/*.md; do
		run_examples "$page"
	done
	((PAGES >= 6))
}

@test "the manual's links lead somewhere, and the README lists every page" {
	local page link
	for page in "$ROOT"/{README,CHANGELOG}.md "$ROOT"/docs/*.md; do
		while read -r link; do
			[[ -e ${page%/*}/$link ]] || fail "$page links to $link"
		done < <(grep -oE '\]\([A-Za-z./][^):#]*[)#]' "$page" | tr -d ']()#')
		[[ $page == */README.md ]] || grep -qF "(${page#"$ROOT/"})" "$ROOT/README.md" || fail "$page is not listed"
	done
}

@test "the changelog, the manifest and the manual have the build's version" {
	local version
	version=$("$WAKELAT" --version | cut -d' ' -f2)
	[[ $(grep -m 1 '^## ' "$ROOT/CHANGELOG.md") == "## $version" ]]
	[[ $(sed -n 's/^\(appV\|v\)ersion: //p' "$ROOT/packaging/helm/wakelat/Chart.yaml" | uniq) == "$version" ]]
	[[ $(grep -rhoE 'wakelat:[0-9][0-9.]*' "$ROOT"/{docs,packaging} | sort -u) == "wakelat:$version" ]]
}

@test "each command's man page names all of its options" {
	local command option pages
	for command in $("$WAKELAT" --help | awk '/^Commands:/ { on = 1; next } on && !NF { exit } on { print $1 }'); do
		pages=("$ROOT/docs/man/wakelat-$command.1.scd" "$ROOT/docs/man/wakelat.1.scd")
		# govern's page hands the table's options on to watch's.
		[[ $command != govern ]] || pages+=("$ROOT/docs/man/wakelat-watch.1.scd")
		for option in $("$WAKELAT" "$command" --help | sed -n '/^Options:/,/^$/p' | grep -oE '^ +(-., )?--[a-z-]+' | grep -oE -- '--.*'); do
			grep -qF -- "$option" "${pages[@]}" ||
				fail "$command $option is in no man page"
		done
	done
}

@test "the tour explains a slow request, and shows a table, a histogram, decisions and the pinned map" {
	WAKELAT_DIR=$TMP/run unshare --mount sh -c 'mount -t bpf -o mode=0700 bpf /sys/fs/bpf && exec "$0"' "$ROOT/tools/tour" >"$OUT" 2>&1
	tr -s ' \n' ' ' <"$OUT" | grep -qE 'Requests waited up to [0-9.]+ms on a lock\. Its holder reindex' || fail "$(head -n 20 "$OUT")"
	[[ $(grep -c '^# event histogram' "$OUT") == 3 ]]
	grep -qE '\|\*{40}\|' "$OUT"
	sed -n '/wakelat status/,$p' "$OUT" | grep -q '^tour-'
}
