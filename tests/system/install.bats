#!/usr/bin/env bats
# Installing from a fresh clone, as packages, and as one static file. It tests what is committed.
# bats file_tags=host-only,any-load,self-contained

load helpers
load serve

SOURCE=$BATS_FILE_TMPDIR/source
PREFIX=$BATS_FILE_TMPDIR/prefix

# As a user would run it, whatever make started the tests.
build() {
	env -u MAKEFLAGS -u MAKELEVEL make -C "$SOURCE" -s -j"$(nproc)" "$@" >"$BATS_FILE_TMPDIR/log" 2>&1 ||
		fail "make $*: $(tail -n 30 "$BATS_FILE_TMPDIR/log")"
}

setup_file() {
	[[ -e $ROOT/.git ]] || return 0
	git clone --quiet "file://$ROOT" "$SOURCE"
	# Optimising would double the time of the build, and only lintian looks at what it does.
	export DEB_BUILD_OPTIONS=noopt
	# One build serves all tests. It is for the packages' prefix first, so install has to notice the change.
	if command -v dpkg-shlibdeps >/dev/null; then build deb; else build all B=build/hardened; fi
	export B=build/hardened
	DESTDIR=/ build install PREFIX="$PREFIX"
}

setup() {
	[[ -e $ROOT/.git ]] || skip "needs a git checkout"
	cd "$TMP" || return
}

# Prints the shim that `govern --preload` puts into a program. The arguments run wakelat.
preloaded_by() {
	private_bpffs
	"$@" govern --preload --pin-dir "$BPFFS/pins" --run-dir "$TMP/run" -o /dev/null -- \
		grep -o '/.*libwakelat-preload.so' /proc/self/maps >maps
	sort -u maps >"$OUT"
}

@test "from source: govern --preload uses the installed shim" {
	needs_root
	preloaded_by "$PREFIX/bin/wakelat"
	[[ $(<"$OUT") == "$PREFIX/lib/wakelat/libwakelat-preload.so" ]]
}

@test "from source: the example builds with pkg-config, and runs" {
	export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
	[[ "wakelat $(pkg-config --modversion wakelat)" == "$("$PREFIX/bin/wakelat" --version)" ]]
	# shellcheck disable=SC2046 # the flags are words
	cc "$PREFIX/share/doc/wakelat/examples/pool.c" $(pkg-config --cflags --libs wakelat) -pthread \
		-Wl,-rpath,"$PREFIX/lib" -o pool
	[[ $(ldd pool) == *"$PREFIX/lib/libwakelat.so.1"* ]]
	cmp "$SOURCE/CHANGELOG.md" "$PREFIX/share/doc/wakelat/CHANGELOG.md"
	[[ $(./pool 1 100) == "100 jobs, sum of squares 338350" ]]
}

@test "each command has a man page, and the unit is valid" {
	local commands
	mapfile -t commands < <("$PREFIX/bin/wakelat" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')
	((${#commands[@]} >= 12))
	for command in "${commands[@]}"; do
		[[ -s $PREFIX/share/man/man1/wakelat-$command.1 ]] || fail "no page for $command"
	done
	command -v systemd-analyze >/dev/null || skip "needs systemd-analyze"
	run -0 systemd-analyze verify --man=no "$PREFIX/lib/systemd/system/wakelat.service"
	[[ $output != *wakelat* ]]
}

@test "bash completes commands, options, values and files" {
	# shellcheck source=../../packaging/bash/wakelat
	source "$PREFIX/share/bash-completion/completions/wakelat"
	offered() {
		COMP_WORDS=("$PREFIX/bin/wakelat" "$@") COMP_CWORD=$#
		_wakelat "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
		echo "${COMPREPLY[*]}"
	}
	touch run.jsonl
	[[ $(offered rep) == 'replay report' ]]
	[[ $(offered --heat) == --heatmap ]]
	[[ $(offered serve --max) == --max-series ]]
	[[ $(offered watch --keys comm,c) == 'comm,comm comm,cpu comm,cgroup comm,container' ]]
	[[ $(offered watch --json --kind p) == preempted ]]
	[[ " $(offered watch -p "$$") " == *" $$ "* ]]
	[[ -z $(offered watch -d '') ]]
	[[ $(offered report r) == run.jsonl ]]
	[[ $(offered watch -o r) == run.jsonl ]]
	[[ $(offered watch -- mkfif) == mkfifo* ]]
}

@test "DESTDIR stages without leaving a trace of itself, and uninstall removes just our files" {
	local stage="$TMP/a stage"
	mkdir -p "$stage$PREFIX/bin"
	touch "$stage$PREFIX/bin/theirs"
	build install PREFIX="$PREFIX" DESTDIR="$stage"
	diff -r --exclude=theirs "$stage$PREFIX" "$PREFIX"
	build uninstall PREFIX="$PREFIX" DESTDIR="$stage"
	[[ $(cd "$stage$PREFIX" && find . ! -type d -o -name '*wakelat*') == ./bin/theirs ]]
	run -2 make -C "$SOURCE" install PREFIX=relative
	[[ $output == *'must be absolute'* ]]
}

# bats test_tags=long
@test "the static file traces in a root that has no libraries" {
	needs_root
	build static
	mkdir -p root/{proc,sys,dev}
	cp "$SOURCE/$B/static/wakelat" root
	# shellcheck disable=SC2016 # the inner shell expands these
	alone() {
		unshare --mount sh -ec 'for dir in proc sys dev; do mount --rbind /$dir root/$dir; done
			mount -t bpf bpf root/sys/fs/bpf; exec chroot root /wakelat "$@"' - "$@"
	}
	alone watch --json -d 200ms >"$OUT"
	check '.[0].hits > 0'
	alone why --json -d 50ms >"$OUT"
	alone slow --json -d 200ms 1ns >"$OUT"
	check 'any(.[]; .type == "wait")'
	[[ $(alone hist -d 200ms sched/sched_switch hist:keys=next_pid) == *'hitcount:'* ]]
	alone govern --json --run-dir /meet -o /run.jsonl -- /wakelat --version
	check '.[0].groups | length == 1' root/run.jsonl
	WAKELAT=$SOURCE/$B/static/wakelat start_server
	wait_until metrics_mention wakelat_wait_seconds_count
	stop_tracer
}

# in_copy COMMAND...: runs it where changes to /usr, /etc and /var/lib go to this test's
# directory, and stay there for the next call. An empty /run keeps the real systemd out of it.
in_copy() {
	# shellcheck disable=SC2016 # the inner shell expands these
	unshare --mount sh -ec 'for dir in /usr /etc /var/lib /var/cache /var/log; do
			mkdir -p "$0/upper$dir" "$0/work$dir"
			mount -t overlay -o "lowerdir=$dir,upperdir=$0/upper$dir,workdir=$0/work$dir" copy $dir
		done
		mount -t tmpfs empty /run
		exec "$@"' "$TMP/layers" "$@"
}

# bats test_tags=long
@test "lintian finds nothing in the packages" {
	command -v lintian >/dev/null || skip "needs lintian"
	DEB_BUILD_OPTIONS='' build deb B=build/optimised
	# Its spelling check also reads machine code, where any three letters can turn up.
	run -0 --separate-stderr lintian --suppress-tags spelling-error-in-binary --display-info --pedantic --fail-on error,warning,info,pedantic "$SOURCE"/build/optimised/deb/*.deb
	[[ -z $output ]]
}

@test "the packages install with dpkg, work, and leave nothing when purged" {
	needs_root
	command -v dpkg-shlibdeps >/dev/null || skip "needs dpkg-dev"
	grep -qw overlay /proc/filesystems || modprobe overlay || skip "needs overlayfs"
	mkdir layers
	mount -t tmpfs layers layers
	on_teardown umount "$TMP/layers"
	[[ $(dpkg-deb --field "$SOURCE"/build/deb/wakelat_*.deb Depends) == *libbpf1* ]]
	[[ $(dpkg-deb --field "$SOURCE"/build/deb/libwakelat1_*.deb Depends) =~ ^libc6[^,]*$ ]]

	in_copy dpkg --install --no-triggers --path-include='*' "$SOURCE"/build/deb/*.deb
	[[ -z $(in_copy dpkg --verify wakelat libwakelat1 libwakelat-dev) ]]
	preloaded_by in_copy /usr/bin/wakelat
	[[ $(<"$OUT") == /usr/lib/*/wakelat/libwakelat-preload.so ]]
	# shellcheck disable=SC2016 # the inner shell expands it
	in_copy sh -ec 'cc /usr/share/doc/wakelat/examples/pool.c $(pkg-config --cflags --libs wakelat) \
		-pthread -o pool; ./pool 1 100'
	in_copy grep -qx 'ExecStart=/usr/bin/wakelat serve --history /var/lib/wakelat .ARGS' /lib/systemd/system/wakelat.service
	in_copy test -s /usr/share/man/man1/wakelat.1.gz

	in_copy mkdir -p /var/lib/wakelat
	in_copy dpkg --purge --no-triggers wakelat libwakelat1 libwakelat-dev
	in_copy test ! -e /var/lib/wakelat
	[[ -z $(find layers/upper/usr -name '*wakelat*' ! -type c) ]]
}
