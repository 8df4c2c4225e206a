# The preload shim, under a governor whose decisions are fixed.

load helpers
load fixed_governor

@test "the C library itself passes the shim's tests, and so does the shim with no governor" {
	local preload
	for preload in '' "$SHIM"; do
		WAKELAT_DIR=$TMP LD_PRELOAD=$preload "$PROGRAMS/posix_sem" timeouts interrupted cancelled
		WAKELAT_DIR=$TMP LD_PRELOAD=$preload "$PROGRAMS/posix_cond" timeouts cancelled owner-dies crowds
		WAKELAT_DIR=$TMP LD_PRELOAD=$preload "$PROGRAMS/posix_poll" timeouts interrupted masks ignored jumps cancelled errors
		WAKELAT_DIR=$TMP LD_PRELOAD=$preload "$PROGRAMS/futex_calls" timeouts errors woken others
	done
}

# bats test_tags=host-only
@test "shim: semaphores keep errno, timeouts, signals and cancellation" {
	needs_cpus 2
	shimmed 200000 posix_sem timeouts interrupted cancelled
	((LOST > 0))
	shimmed flip posix_sem handoffs
	((WON > 0 && LOST > 0))
}

@test "shim: condition variables keep timeouts, cancellation and mutex errors" {
	local budget
	for budget in 200000 flip; do
		shimmed $budget posix_cond timeouts cancelled owner-dies crowds
		((LOST > 0))
	done
}

# bats test_tags=host-only
@test "shim: a signal after the unlock is not lost, in either symbol version" {
	needs_cpus 2
	local version
	for version in handoffs old-version; do
		shimmed flip posix_cond $version
		((WON > 0 && LOST > 0))
	done
}

@test "shim: process-shared objects pass straight through" {
	local program
	for program in posix_sem posix_cond; do
		shimmed 40000 $program shared
		((WON == 0 && LOST == 0 && PARKED == 0 && JOINED == 1))
	done
}

@test "shim: polls keep timeouts, errors, signal masks and cancellation" {
	local case
	for case in timeouts interrupted masks ignored jumps cancelled; do
		shimmed 1000000 posix_poll $case
		((WON + LOST > 0)) || fail "$case did not spin"
	done
	shimmed 0 posix_poll timeouts interrupted masks ignored jumps cancelled errors
	((WON + LOST == 0 && PARKED > 0))
}

@test "shim: a call that fails or is ready at once is not reported as a wait" {
	local budget
	for budget in 0 40000; do
		shimmed $budget posix_poll ready
		((WON + LOST + PARKED == 0))
		shimmed $budget futex_calls errors others
		((WON + LOST + PARKED == 0))
	done
	shimmed 40000 posix_poll errors
	((WON + LOST + PARKED == 0))
}

@test "shim: futex waits keep timeouts, wakes and signals" {
	shimmed 200000 futex_calls timeouts woken
	((LOST > 0))
}

# bats test_tags=host-only
@test "shim: polls and futex waits lose no wakeup while the budget keeps changing" {
	needs_cpus 2
	local program
	for program in posix_poll futex_calls; do
		shimmed flip $program handoffs
		((WON > 0 && LOST > 0 && PARKED > 0))
	done
}
