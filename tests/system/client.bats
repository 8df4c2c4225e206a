# libwakelat, under a governor whose decisions are fixed.

load helpers
load fixed_governor

@test "with no governor, events park and lose no wakeup" {
	WAKELAT_DIR=$TMP "$PROGRAMS/events" timeouts names pool
	[[ $(WAKELAT_DIR=$TMP "$BUILD/examples/pool" 3 1000) == '3000 jobs, sum of squares 9004500500' ]]
}

# bats test_tags=host-only
@test "events lose no wakeup while the budget keeps changing" {
	needs_cpus 2
	governed flip "$PROGRAMS/events" timeouts pool handoffs
	((WON > 0 && LOST > 0 && PARKED > 0 && JOINED == 1))
}

# bats test_tags=any-load
@test "a forked child reports through its parent's page, and gets its own when the parent ends" {
	governed flip "$PROGRAMS/events" forked
	((JOINED == 1))
	governed 40000 "$PROGRAMS/events" orphan
	((JOINED == 3 && PROGRESS == 1000000))
}

# bats test_tags=any-load
@test "progress is counted exactly, over threads and a forked child, and needs no join" {
	governed 0 "$PROGRAMS/events" progress
	((JOINED == 1 && PROGRESS == 60000))
}

@test "a thread that is late to look for the governor does not join it a second time" {
	governed 40000 "$PROGRAMS/events" late-step
	((JOINED == 1))
}

@test "a process that is killed while it spins takes no wakeup with it" {
	governed 1000000 "$PROGRAMS/events" killed-spinner
}

@test "a program's own reports arrive exactly" {
	governed 40000 "$PROGRAMS/events" own-queue
	((WON == 30 && LOST == 20 && PARKED == 25))
}

# bats test_tags=host-only
@test "only a wait that parks costs system calls" {
	needs_cpus 2
	command -v strace >/dev/null || skip "needs strace"
	governed 1000000 strace -f --seccomp-bpf -e trace=futex -o "$TMP/calls" "$PROGRAMS/events" handoffs
	# One wait for each park, and a wake or two: the sleeper counts until it runs again.
	((WON > 1000 && $(grep -c 'futex(' "$TMP/calls") <= 3 * PARKED + 10))
}

# bats test_tags=host-only
@test "ThreadSanitizer finds no race in the wait and wake" {
	cc -std=c11 -D_GNU_SOURCE -O1 -g -fsanitize=thread -I"$ROOT/bpf"{,/sched} -I"$ROOT/user" -I"$ROOT/user/client" \
		"$ROOT/tests/programs/events.c" "$ROOT"/user/client/{event,spin,link,handshake}.c \
		-o "$TMP/events"
	# Its runtime cannot place its shadow memory under the widest address randomisation.
	governed flip setarch -R "$TMP/events" timeouts pool handoffs
	((PARKED > 0 && JOINED == 1))
}

# bats test_tags=host-only
@test "the library needs libc alone, exports versioned symbols, and works from C++" {
	[[ $(objdump -p "$BUILD/libwakelat.so.1" "$SHIM" | awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }' | sort -u) == libc.so.6 ]]
	nm -D --defined-only "$BUILD/libwakelat.so.1" | awk '$2 == "T" { print $3 }' | sort >"$OUT"
	grep -oE '^[a-z].* wakelat_[a-z_]+\(' "$ROOT/user/client/wakelat.h" |
		sed -E 's/.* (.*)\(/\1@@WAKELAT_1.0/; /progress/s/1.0/1.1/' | sort | diff - "$OUT"
	[[ -z $(nm -D --defined-only "$SHIM" | awk '$2 == "T" && $3 !~ /^(sem_|pthread_cond_|(__|e)?p?poll|(syscall|prctl|dlm?open|__asan_default_options)$|dlsym@)/') ]]

	cat >"$TMP/user.cc" <<-'END'
		#include <wakelat.h>
		int main() {
			wakelat_event event = WAKELAT_EVENT_INIT;
			wakelat_wake(&event, WAKELAT_ALL);
			return wakelat_wait(&event, 0, WAKELAT_AUTO, WAKELAT_FOREVER) || wakelat_spin_ns(WAKELAT_WORKER);
		}
	END
	clang -x c++ -Wall -Wextra -pedantic -Werror -I"$ROOT/user/client" "$TMP/user.cc" -L"$BUILD" -lwakelat -o "$TMP/user"
	LD_LIBRARY_PATH=$BUILD "$TMP/user"
}
