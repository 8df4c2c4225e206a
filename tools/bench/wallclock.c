/* The cost of a reading of each clock: the least of many interleaved rounds. */
#include <stdio.h>

#include "base/array.h"
#include "base/clock.h"
#include "wakelat.h"

#define ROUNDS 25
#define CALLS 1000000

/* A macro, so that each loop makes the direct call that a program would. */
#define DEFINE_LOOP(name, call)                                                                    \
	static void name(void)                                                                     \
	{                                                                                          \
		for (int i = 0; i < CALLS; i++)                                                    \
			(call);                                                                    \
	}

static struct timespec now;

DEFINE_LOOP(loop_precise, clock_gettime(CLOCK_REALTIME, &now))
DEFINE_LOOP(loop_time, time(NULL))
DEFINE_LOOP(loop_seconds, wakelat_time())
DEFINE_LOOP(loop_nanoseconds, wakelat_time_ns())

static void print_lag(void)
{
	uint64_t end_ns = monotonic_ns() + NS_PER_S;
	int64_t worst_ns = 0;

	while (monotonic_ns() < end_ns) {
		int64_t exact_ns = (int64_t)clock_ns(CLOCK_REALTIME);
		int64_t lag_ns = exact_ns - wakelat_time_ns();

		worst_ns = MAX(worst_ns, lag_ns);
	}
	printf("  greatest lag in one second %s, stated bound %s\n", format_duration(worst_ns).text,
	       format_duration(wakelat_time_staleness_ns()).text);
}

int main(void)
{
	struct {
		const char *name;
		void (*loop)(void);
		uint64_t least_ns;
	} clocks[] = {
		{ "clock_gettime(CLOCK_REALTIME)", loop_precise, UINT64_MAX },
		{ "time()", loop_time, UINT64_MAX },
		{ "wakelat_time()", loop_seconds, UINT64_MAX },
		{ "wakelat_time_ns()", loop_nanoseconds, UINT64_MAX },
	};

	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
			uint64_t start_ns = monotonic_ns();

			clocks[i].loop();

			uint64_t took_ns = monotonic_ns() - start_ns;

			clocks[i].least_ns = MIN(clocks[i].least_ns, took_ns);
		}
	}
	puts("wall clock: cost of a reading (target: at most 0.40 of clock_gettime)");
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
		printf("  %-30s %5.1f ns  %.2f\n", clocks[i].name,
		       (double)clocks[i].least_ns / CALLS,
		       (double)clocks[i].least_ns / (double)clocks[0].least_ns);
	print_lag();
	return 0;
}
