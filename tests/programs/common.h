/* What the small test and benchmark programs share. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

static inline void must(bool ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static inline void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static inline uint64_t duration(const char *text)
{
	struct error err;
	uint64_t ns = 0;

	must(!parse_duration(text, NS_PER_S, &ns, &err), text);
	return ns;
}

static inline void pin_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(!sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

static inline void become_realtime(int priority)
{
	must(!sched_setscheduler(0, SCHED_FIFO,
				 &(struct sched_param){ .sched_priority = priority }),
	     "SCHED_FIFO");
}

static inline void sleep_for(uint64_t ns)
{
	struct timespec time = timespec_from_ns(ns);

	nanosleep(&time, NULL);
}

static inline void spin_for(uint64_t ns)
{
	for (uint64_t end_ns = monotonic_ns() + ns; monotonic_ns() < end_ns;)
		;
}
