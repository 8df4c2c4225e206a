/*
 * shim_handoffs SECONDS: run under the shim, with a budget that never changes. Two threads play
 * semaphore ping-pong, in short blocks that alternate between sem_wait() and a spin compiled in.
 * A virtual machine's CPUs move nearer and farther apart, so only neighbouring blocks compare.
 * Prints the median round trip of each, and the quartiles of the shim's share of the other's rate.
 */
#include "handoff_waits.h"
#include "programs/waits.h"

#define BLOCK_TRIPS 1000
#define MAX_PAIRS 100000

static struct channel requests;
static struct channel responses;

static enum way way_of(unsigned long trip)
{
	return trip / BLOCK_TRIPS % 2 ? SEM : SEM_SPIN;
}

static void *serve(void *unused)
{
	pin_to_nth(1);
	for (unsigned long trip = 0;; trip++) {
		channel_wait(&requests, 0, &(struct waiter){ .way = way_of(trip) });
		channel_post(&responses, SEM, 1);
	}
	return unused;
}

static double time_block(void)
{
	static unsigned long trip;
	uint64_t start_ns = monotonic_ns();

	do {
		channel_post(&requests, SEM, 1);
		channel_wait(&responses, 0, &(struct waiter){ .way = way_of(trip) });
	} while (++trip % BLOCK_TRIPS);
	return (double)(monotonic_ns() - start_ns) / BLOCK_TRIPS;
}

static int by_size(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double quartile(double *values, size_t count, size_t which)
{
	qsort(values, count, sizeof(*values), by_size);
	return values[count * which / 4];
}

int main(int argc, char **argv)
{
	static double compiled_ns[MAX_PAIRS];
	static double shim_ns[MAX_PAIRS];
	static double ratios[MAX_PAIRS];
	size_t count = 0;
	uint64_t end_ns;

	limit_lifetime();
	EXPECT(argc == 2);
	await_shim();
	sem_init(&requests.semaphore, 0, 0);
	sem_init(&responses.semaphore, 0, 0);
	pin_to_nth(0);
	start_thread(serve, NULL);
	end_ns = monotonic_ns() + (uint64_t)(strtod(argv[1], NULL) * 1e9);
	do {
		compiled_ns[count] = time_block();
		shim_ns[count] = time_block();
		ratios[count] = compiled_ns[count] / shim_ns[count];
	} while (++count < MAX_PAIRS && monotonic_ns() < end_ns);
	printf("%11.0f %8.0f %8.2f %5.2f to %.2f\n", quartile(compiled_ns, count, 2),
	       quartile(shim_ns, count, 2), quartile(ratios, count, 2), quartile(ratios, count, 1),
	       quartile(ratios, count, 3));
	return 0;
}
