/*
 * gaps NAME: spins under that name, and measures the time that interrupts take from it. At each
 * SIGUSR1 it prints that time, and all the time that it has had a CPU, in nanoseconds.
 */
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "programs/common.h"

enum {
	LONGEST_STEP_NS = 1000
};

static volatile sig_atomic_t is_asked;

static void ask(int number)
{
	(void)number;
	is_asked = true;
}

static long preemptions(void)
{
	struct rusage usage;

	must(!getrusage(RUSAGE_THREAD, &usage), "getrusage");
	return usage.ru_nivcsw;
}

int main(int argc, char **argv)
{
	uint64_t interrupted_ns = 0, held_ns = 0, last_ns = monotonic_ns();
	long known = preemptions();

	must(argc == 2 && !prctl(PR_SET_NAME, argv[1]), "usage: gaps NAME");
	signal(SIGUSR1, ask);
	say("ready");
	for (;;) {
		uint64_t now_ns = monotonic_ns(), step_ns = now_ns - last_ns;
		long count = step_ns > LONGEST_STEP_NS ? preemptions() : known;

		if (count == known) {
			held_ns += step_ns;
			interrupted_ns += step_ns > LONGEST_STEP_NS ? step_ns : 0;
		}
		known = count;
		last_ns = now_ns;
		if (is_asked) {
			is_asked = false;
			printf("%" PRIu64 " %" PRIu64 "\n", interrupted_ns, held_ns);
			fflush(stdout);
		}
	}
}
