/* events CASE...: libwakelat's wait and wake. It is also built with ThreadSanitizer. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <wakelat.h>

#include "client/link.h"
#include "waits.h"

#define HANDOFFS 10000
#define CONSUMERS 4

struct pair {
	struct wakelat_event events[2];
	long payload; /* ordered by the events alone, so a race detector checks their ordering */
};

static void await(struct wakelat_event *event, uint32_t seen, enum wakelat_role role)
{
	while (wakelat_read(event) == seen) {
		errno = EDOM;
		EXPECT(!wakelat_wait(event, seen, role, WAKELAT_FOREVER) && errno == EDOM);
	}
}

static void *echo(void *arg)
{
	struct pair *pair = arg;
	unsigned int seed = 1;

	pin_to_nth(1);
	for (uint32_t i = 0; i < HANDOFFS; i++) {
		await(&pair->events[0], i, WAKELAT_WORKER);
		pair->payload++;
		dawdle(&seed);
		wakelat_wake(&pair->events[1], 1);
	}
	return NULL;
}

static void drive(struct pair *pair)
{
	for (uint32_t i = 0; i < HANDOFFS; i++) {
		wakelat_wake(&pair->events[0], 1);
		await(&pair->events[1], i, WAKELAT_DISPATCHER);
		EXPECT(pair->payload == i + 1);
	}
}

static void handoffs(void)
{
	struct pair pair = { 0 };
	pthread_t thread;

	pin_to_nth(0);
	thread = start_thread(echo, &pair);
	drive(&pair);
	join_thread(thread);
}

static void forked(void)
{
	struct pair *pair = shared_memory(sizeof(*pair));
	pid_t child;

	*pair = (struct pair){ .events = { WAKELAT_EVENT_SHARED_INIT, WAKELAT_EVENT_SHARED_INIT } };
	pin_to_nth(0);
	child = fork();
	if (!child)
		_exit(echo(pair) != NULL);
	drive(pair);
	expect_child_succeeds(child);
}

static void outlive_parent(void)
{
	limit_lifetime();
	while (wakelat_link.inherited) {
		wakelat_progress(0);
		usleep(100);
	}
	wakelat_progress(1000000);
}

/* As a daemon does: a client forks, and exits. */
static void orphan(void)
{
	int ended[2];
	char byte;

	EXPECT(!pipe(ended));
	if (!fork()) {
		while (wakelat_join(NULL))
			usleep(100);
		if (!fork())
			outlive_parent();
		_exit(0);
	}
	close(ended[1]);
	EXPECT(!read(ended[0], &byte, 1));
}

static void *make_progress(void *unused)
{
	for (int i = 0; i < 10000; i++)
		wakelat_progress(2);
	return unused;
}

/* The only case that does not begin with wakelat_join(). */
static void progress(void)
{
	pthread_t thread;
	pid_t child;

	while (!has_governors_page())
		wakelat_progress(0);
	child = fork();
	if (!child)
		_exit(make_progress(NULL) != NULL);
	thread = start_thread(make_progress, NULL);
	make_progress(NULL);
	join_thread(thread);
	expect_child_succeeds(child);
	EXPECT(wakelat_join("other") == -ENOENT && wakelat_join(NULL) == -EISCONN);
}

static pid_t start_waiter(struct wakelat_event *event)
{
	pid_t child = fork();

	if (!child) {
		limit_lifetime();
		EXPECT(!wakelat_join(NULL));
		await(event, 0, WAKELAT_WORKER);
		_exit(0);
	}
	return child;
}

/* The bits above the count of wakes and the flag for sharing. */
static uint64_t waiter_bits(const struct wakelat_event *event)
{
	static const struct wakelat_event fresh = WAKELAT_EVENT_SHARED_INIT;

	return __atomic_load_n(&event->state, __ATOMIC_SEQ_CST) ^ fresh.state;
}

/* Needs a long budget. A process that spins beside a parked one may be killed at any moment. */
static void killed_spinner(void)
{
	struct wakelat_event *event = shared_memory(sizeof(*event));

	for (int round = 0; round < 20; round++) {
		pid_t parked, spinner;
		uint64_t before;

		*event = (struct wakelat_event)WAKELAT_EVENT_SHARED_INIT;
		parked = start_waiter(event);
		while (!(before = waiter_bits(event)))
			sched_yield();
		spinner = start_waiter(event);
		while (waiter_bits(event) == before)
			continue;
		kill(spinner, SIGKILL);
		waitpid(spinner, NULL, 0);
		wakelat_wake(event, 1);
		expect_child_succeeds(parked);
	}
}

static struct wakelat_event posted;
static atomic_int tickets;
static pthread_barrier_t round_over;

/* Takes one ticket a round, so a wake that goes astray leaves a thread asleep for good. */
static void *consume(void *arg)
{
	unsigned int seed = (unsigned int)gettid();

	for (int round = 0; round < HANDOFFS / 10; round++) {
		for (;;) {
			uint32_t seen = wakelat_read(&posted);
			int left = tickets;

			if (left && atomic_compare_exchange_strong(&tickets, &left, left - 1))
				break;
			if (!left)
				wakelat_wait(&posted, seen, WAKELAT_WORKER,
					     arg ? rand_r(&seed) % 20000 : WAKELAT_FOREVER);
		}
		pthread_barrier_wait(&round_over);
	}
	return NULL;
}

static void pool(void)
{
	pthread_t threads[CONSUMERS];
	unsigned int seed = 1;

	pthread_barrier_init(&round_over, NULL, CONSUMERS + 1);
	for (int i = 0; i < CONSUMERS; i++)
		threads[i] = start_thread(consume, i ? NULL : "with timeouts");
	for (int round = 0; round < HANDOFFS / 10; round++) {
		for (int i = 0; i < CONSUMERS; i++) {
			dawdle(&seed);
			tickets++;
			wakelat_wake(&posted, 1);
		}
		pthread_barrier_wait(&round_over);
	}
	for (int i = 0; i < CONSUMERS; i++)
		join_thread(threads[i]);
	EXPECT(!tickets);
}

static void timeouts(void)
{
	struct wakelat_event event = WAKELAT_EVENT_INIT;

	EXPECT(wakelat_wait(&event, 0, WAKELAT_AUTO, 0) == -ETIMEDOUT);
	for (int64_t ns = 1; ns < 10000000; ns *= 8) {
		struct timespec end = time_after(CLOCK_MONOTONIC, (uint64_t)ns);

		EXPECT(wakelat_wait(&event, 0, WAKELAT_AUTO, ns) == -ETIMEDOUT);
		EXPECT(has_come(CLOCK_MONOTONIC, end));
	}
	wakelat_wake(&event, 1);
	EXPECT(!wakelat_wait(&event, 0, WAKELAT_AUTO, INT64_MAX));
}

/* 30 won, 20 lost and 25 parked, for the governor to count. */
static void own_queue(void)
{
	for (int i = 0; i < 30; i++)
		wakelat_report_won(WAKELAT_DISPATCHER, 3000, 100);
	for (int i = 0; i < 25; i++)
		wakelat_report_parked(WAKELAT_WORKER, 90000, i < 20 ? 40000 : 0);
}

/* As a thread would that found no lease, and lost its CPU while another thread joined. */
static void late_step(void)
{
	uint32_t generation;

	while (wakelat_join(NULL) == -ETIMEDOUT)
		;
	generation = wakelat_link.generation;
	wakelat_link.next_try_ns = 0;
	wakelat_link_poll();
	EXPECT(generation && wakelat_link.generation == generation && !wakelat_link.pending);
}

/* Takes its name, and calls itself the dispatcher once a file of that name exists. */
static void *claim_on_cue(void *name)
{
	struct wakelat_event event = WAKELAT_EVENT_INIT;

	pthread_setname_np(pthread_self(), name);
	while (access("end", F_OK))
		wakelat_wait(&event, 0, access(name, F_OK) ? WAKELAT_WORKER : WAKELAT_DISPATCHER,
			     200000);
	return NULL;
}

static void claims(void)
{
	start_thread(claim_on_cue, "first");
	join_thread(start_thread(claim_on_cue, "second"));
}

static void names(void)
{
	EXPECT(wakelat_join("../other") == -EINVAL && wakelat_join("") == -EINVAL);
	EXPECT(wakelat_join("a-name-that-is-just-one-too-long") == -EINVAL);
	EXPECT(wakelat_join("other") == -EISCONN);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "handoffs", handoffs },
		{ "forked", forked },
		{ "killed-spinner", killed_spinner },
		{ "orphan", orphan },
		{ "progress", progress },
		{ "late-step", late_step },
		{ "pool", pool },
		{ "timeouts", timeouts },
		{ "own-queue", own_queue },
		{ "claims", claims },
		{ "names", names },
		{ 0 },
	};

	if (argc > 1 && strcmp(argv[1], "progress"))
		wakelat_join(NULL);
	return run_cases(cases, argv + 1);
}
