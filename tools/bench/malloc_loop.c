/*
 * For each line on standard input, prints the least time of a malloc() and free() in ns: first
 * called by the program, then by a library.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"

#define BATCHES 500
#define CALLS 200

static void from_program(void)
{
	void *volatile block = malloc(64);

	free(block);
}

static void from_library(void)
{
	const char *volatile text = "text";
	char *volatile copy = strdup(text);

	free(copy);
}

static double least_call_ns(void (*allocate)(void))
{
	uint64_t least_ns = UINT64_MAX;

	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t start_ns = monotonic_ns();

		for (int i = 0; i < CALLS; i++)
			allocate();

		uint64_t took_ns = monotonic_ns() - start_ns;

		least_ns = MIN(least_ns, took_ns);
	}
	return (double)least_ns / CALLS;
}

int main(void)
{
	while (getchar() == '\n') {
		printf("%.1f ", least_call_ns(from_program));
		printf("%.1f\n", least_call_ns(from_library));
		fflush(stdout);
	}
	return 0;
}
