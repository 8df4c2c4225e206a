/*
 * late_waker DELAY_US COUNT NAME...: for each name in turn, a new process of that name is woken
 * COUNT times, and each time kept from the CPU for DELAY_US. Real-time priorities on one CPU keep
 * other programs out of the figures.
 */
#include <err.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

static void set_priority(pid_t pid, int priority)
{
	if (sched_setscheduler(pid, SCHED_FIFO, &(struct sched_param){ priority }))
		err(1, "sched_setscheduler");
}

static bool is_asleep(pid_t pid)
{
	char path[32], stat[128] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "r");
	if (!file || !fread(stat, 1, sizeof(stat) - 1, file) || fclose(file))
		err(1, "%s", path);
	return strstr(stat, ") S ");
}

static void wake_late(const char *name, uint64_t delay_ns, long count)
{
	int ends[2];
	pid_t child;
	char byte;

	if (pipe(ends) || (child = fork()) < 0)
		err(1, "fork");
	if (!child) {
		close(ends[1]);
		prctl(PR_SET_NAME, name);
		while (read(ends[0], &byte, 1) == 1)
			;
		_exit(0);
	}
	close(ends[0]);
	set_priority(child, 1);
	for (long i = 0; i <= count; i++) {
		uint64_t end_ns;

		/* Now the child runs, until it blocks again. */
		do
			usleep(2000 + delay_ns / NS_PER_US);
		while (!is_asleep(child));
		if (i == count || write(ends[1], "", 1) != 1)
			break;
		for (end_ns = monotonic_ns() + delay_ns; monotonic_ns() < end_ns;)
			;
	}
	close(ends[1]);
	waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
	cpu_set_t here;

	if (argc < 4)
		errx(2, "usage: late_waker DELAY_US COUNT NAME...");
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here))
		err(1, "sched_setaffinity");
	set_priority(0, 2);
	for (int i = 3; i < argc; i++)
		wake_late(argv[i], strtoull(argv[1], NULL, 10) * NS_PER_US,
			  strtol(argv[2], NULL, 10));
	return 0;
}
