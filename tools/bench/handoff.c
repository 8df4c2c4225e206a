/*
 * handoff SCENARIO WAY SECONDS [START [NEIGHBOUR_PID...]]: a request and response workload.
 * START is a time of day in ns, by which copies begin together. Prints one line: round trips a
 * second, p50 and p99 in ns, then CPU use in percent of a core (its own, its parent's, and the
 * neighbours'), then the longest that the decision took to follow a change of CPUs, in ms.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "handoff_waits.h"

#define MAX_WORKERS 4
#define MAX_SAMPLES (1 << 20)
#define SAMPLE_EVERY 61
#define WARM_UP_NS (100 * NS_PER_MS)

static const struct scenario {
	const char *name;
	int workers;
	int first_cpu; /* of the workers, who then alternate; the dispatcher has CPU 0 */
	uint64_t work_ns;
	uint64_t interval_ns;
	bool barrier;	/* the dispatcher works too, and one wake releases all */
	bool alternate; /* the worker changes CPUs each second */
} scenarios[] = {
	{ .name = "free", .workers = 1, .first_cpu = 1 },
	{ .name = "one-cpu", .workers = 1 },
	{ .name = "paced", .workers = 1, .first_cpu = 1, .interval_ns = 500 * NS_PER_US },
	{ .name = "pool", .workers = 4, .first_cpu = 1, .work_ns = 2000 },
	{ .name = "barrier", .workers = 2, .first_cpu = 1, .work_ns = 2000, .barrier = true },
	{ .name = "alternate", .workers = 1, .first_cpu = 1, .alternate = true },
};

static const struct scenario *scenario;
static enum way way;
static struct channel requests[MAX_WORKERS];
static struct channel responses;
static _Alignas(128) atomic_int unfinished;
static pthread_t workers[MAX_WORKERS];
static uint32_t samples[MAX_SAMPLES];

static void pin(pthread_t thread, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (pthread_setaffinity_np(thread, sizeof(set), &set)) {
		fputs("handoff: needs CPUs 0 and 1\n", stderr);
		exit(1);
	}
}

static void compute(void)
{
	for (uint64_t end_ns = scenario->work_ns ? monotonic_ns() + scenario->work_ns : 0;
	     end_ns && monotonic_ns() < end_ns;)
		continue;
}

static void *serve(void *channel)
{
	struct waiter waiter = { .way = way, .role = WAKELAT_WORKER };

	for (uint32_t seen = 0;; seen++) {
		channel_wait(channel, seen, &waiter);
		compute();
		if (scenario->workers == 1 || --unfinished == 0)
			channel_post(&responses, way, 1);
	}
	return NULL;
}

static void round_trip(struct waiter *waiter, uint32_t round)
{
	if (scenario->workers > 1)
		unfinished = scenario->workers;
	if (scenario->barrier) {
		channel_post(&requests[0], way, WAKELAT_ALL);
		compute();
	} else {
		for (int i = 0; i < scenario->workers; i++)
			channel_post(&requests[i], way, 1);
	}
	channel_wait(&responses, round, waiter);
}

struct alternation {
	uint64_t changed_ns;
	uint64_t slowest_ns;
	bool shared;
	bool followed;
};

static void alternate(struct alternation *state, uint64_t now_ns)
{
	bool dispatcher_spins = wakelat_spin_ns(WAKELAT_DISPATCHER);
	bool worker_spins = wakelat_spin_ns(WAKELAT_WORKER);

	if (!state->followed) {
		state->followed =
			dispatcher_spins != state->shared && worker_spins != state->shared;
		state->slowest_ns = MAX(state->slowest_ns, now_ns - state->changed_ns);
	}
	if (now_ns - state->changed_ns < NS_PER_S)
		return;
	state->shared = !state->shared;
	state->followed = false;
	state->changed_ns = now_ns;
	pin(workers[0], !state->shared);
}

struct result {
	uint64_t rounds;
	size_t samples;
	uint64_t follow_ns;
};

static struct result run_for(uint64_t length_ns)
{
	static struct waiter waiter = { .role = WAKELAT_DISPATCHER };
	static uint32_t round;
	uint64_t start_ns = monotonic_ns();
	struct alternation alternation = { .changed_ns = start_ns, .followed = true };
	struct result result = { 0 };

	waiter.way = way;
	for (uint64_t now_ns = start_ns; now_ns - start_ns < length_ns; result.rounds++) {
		uint64_t before_ns;

		if (scenario->alternate && !(result.rounds % SAMPLE_EVERY))
			alternate(&alternation, now_ns);
		if (scenario->interval_ns) {
			struct timespec next =
				timespec_from_ns(start_ns + result.rounds * scenario->interval_ns);

			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
		} else if (result.rounds % SAMPLE_EVERY) {
			round_trip(&waiter, round++);
			continue;
		}
		before_ns = monotonic_ns();
		round_trip(&waiter, round++);
		now_ns = monotonic_ns();
		if (result.samples < MAX_SAMPLES)
			samples[result.samples++] = (uint32_t)(now_ns - before_ns);
	}
	result.follow_ns = alternation.slowest_ns;
	return result;
}

static uint64_t cpu_ns_of(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : clock_ns(clock);
}

static void read_cpu_ns(uint64_t used_ns[3], char **neighbours)
{
	used_ns[0] = cpu_ns_of(0);
	used_ns[1] = cpu_ns_of(getppid());
	for (used_ns[2] = 0; *neighbours; neighbours++)
		used_ns[2] += cpu_ns_of((pid_t)strtol(*neighbours, NULL, 10));
}

static int by_size(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void measure(uint64_t length_ns, char **neighbours)
{
	uint64_t before_ns[3];
	uint64_t after_ns[3];
	struct result result;
	double elapsed_ns;
	uint64_t start_ns;

	run_for(WARM_UP_NS);
	read_cpu_ns(before_ns, neighbours);
	start_ns = monotonic_ns();
	result = run_for(length_ns);
	elapsed_ns = (double)(monotonic_ns() - start_ns);
	read_cpu_ns(after_ns, neighbours);

	qsort(samples, result.samples, sizeof(*samples), by_size);
	printf("%.0f %u %u", (double)result.rounds * 1e9 / elapsed_ns, samples[result.samples / 2],
	       samples[result.samples * 99 / 100]);
	for (int i = 0; i < 3; i++)
		printf(" %.2f", (double)(after_ns[i] - before_ns[i]) * 100 / elapsed_ns);
	printf(" %.1f\n", (double)result.follow_ns / 1e6);
}

static bool choose(const char *scenario_name, const char *way_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++)
		if (!strcmp(scenario_name, scenarios[i].name))
			scenario = &scenarios[i];
	while (way_names[way] && strcmp(way_name, way_names[way]))
		way++;
	return scenario && way_names[way] && (way < SEM || !scenario->barrier);
}

int main(int argc, char **argv)
{
	struct timespec start = timespec_from_ns(argc > 4 ? strtoull(argv[4], NULL, 10) : 0);

	if (argc < 4 || !choose(argv[1], argv[2])) {
		fputs("usage: handoff SCENARIO WAY SECONDS [START [NEIGHBOUR_PID...]]\n", stderr);
		return 2;
	}
	if (way == FOLLOW)
		wakelat_join(NULL);
	sem_init(&responses.semaphore, 0, 0);
	for (int i = 0; i < scenario->workers; i++) {
		sem_init(&requests[i].semaphore, 0, 0);
		if (pthread_create(&workers[i], NULL, serve, &requests[scenario->barrier ? 0 : i]))
			return 1;
		pin(workers[i], (scenario->first_cpu + i) % 2);
	}
	pin(pthread_self(), 0);
	clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &start, NULL);
	measure((uint64_t)(strtod(argv[3], NULL) * 1e9), argv + MIN(argc, 5));
	return 0;
}
