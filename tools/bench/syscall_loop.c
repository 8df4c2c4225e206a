/* For each line read, prints the nanoseconds of a cheap system call: the best of 20 runs. */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

enum {
	RUNS = 20,
	CALLS = 10000,
};

int main(void)
{
	while (getchar() == '\n') {
		uint64_t best = UINT64_MAX;

		for (int run = 0; run < RUNS; run++) {
			uint64_t start = monotonic_ns(), took;

			for (int i = 0; i < CALLS; i++)
				syscall(SYS_getppid);
			took = monotonic_ns() - start;
			best = MIN(best, took);
		}
		printf("%.1f\n", (double)best / CALLS);
		fflush(stdout);
	}
	return 0;
}
