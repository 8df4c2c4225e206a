/* Shared by the programs that test waits. A lost wakeup shows as a hang, which alarm() ends. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define PATIENCE_S 30 /* unless $PATIENCE says otherwise, as for the tests' scripts */

#define EXPECT(condition)                                                                          \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);  \
			_exit(1);                                                                  \
		}                                                                                  \
	} while (0)

struct test_case {
	const char *name;
	void (*run)(void);
};

static inline void limit_lifetime(void)
{
	const char *patience = getenv("PATIENCE");

	alarm(2 * (patience ? strtoul(patience, NULL, 10) : PATIENCE_S));
}

static inline pthread_t start_thread(void *(*function)(void *), void *arg)
{
	pthread_t thread;

	EXPECT(!pthread_create(&thread, NULL, function, arg));
	return thread;
}

static inline void *join_thread(pthread_t thread)
{
	void *result;

	EXPECT(!pthread_join(thread, &result));
	return result;
}

static inline void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	EXPECT(memory != MAP_FAILED);
	return memory;
}

static inline void expect_child_succeeds(pid_t child)
{
	int status = -1;

	EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Pins the thread to the first or second of the CPUs that the process started with. */
static inline void pin_to_nth(int index)
{
	static cpu_set_t allowed;
	cpu_set_t one;

	if (!CPU_COUNT(&allowed))
		sched_getaffinity(0, sizeof(allowed), &allowed);
	index %= CPU_COUNT(&allowed);
	CPU_ZERO(&one);
	for (int cpu = 0; !CPU_COUNT(&one); cpu++)
		if (CPU_ISSET(cpu, &allowed) && !index--)
			CPU_SET(cpu, &one);
	EXPECT(!sched_setaffinity(0, sizeof(one), &one));
}

/* Now and then takes up to 8 us, so that a wake can land anywhere around the end of a spin. */
static inline void dawdle(unsigned int *seed)
{
	unsigned int roll = (unsigned int)rand_r(seed);

	for (uint64_t end_ns = roll % 2 ? monotonic_ns() + roll % 8000 : 0;
	     end_ns && monotonic_ns() < end_ns;)
		continue;
}

static inline struct timespec time_after(clockid_t clock, uint64_t ns)
{
	return timespec_from_ns(clock_ns(clock) + ns);
}

static inline bool has_come(clockid_t clock, struct timespec time)
{
	return clock_ns(clock) >= (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline bool has_governors_page(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	bool found = false;
	char line[512];

	EXPECT(maps);
	while (!found && fgets(line, sizeof(line), maps))
		found = strstr(line, "wakelat-decision");
	fclose(maps);
	return found;
}

/* A wait that times out at once. */
static inline void wait_in_vain(void)
{
	sem_t sem;

	sem_init(&sem, 0, 0);
	EXPECT(sem_timedwait(&sem, &(struct timespec){ 0 }));
}

/* The shim joins only a process that waits often. None of these waits is reported. */
static inline void await_shim(void)
{
	while (!has_governors_page()) {
		wait_in_vain();
		usleep(100);
	}
}

/* Runs the cases that the arguments name. `cases` ends with { 0 }; "await-shim" is always one. */
static inline int run_cases(const struct test_case *cases, char **names)
{
	limit_lifetime();
	EXPECT(*names);
	for (; *names; names++) {
		const struct test_case *found = cases;

		if (!strcmp(*names, "await-shim")) {
			await_shim();
			continue;
		}
		while (found->name && strcmp(found->name, *names))
			found++;
		EXPECT(found->name);
		found->run();
	}
	return 0;
}
