/* A finding in words: what happened, who did it, and what to change. */
#pragma once

#include <stdio.h>

#include "explain/finding.h"

void say_time_of_day(FILE *out, uint64_t realtime_ns, enum time_zone zone);

/* The rest is for the table of kinds. */
struct sentence {
	FILE *out;
	const struct finding *finding;
	enum time_zone zone;
};

void say_no_match(struct sentence *sentence);
void say_starved(struct sentence *sentence);
void say_stall(struct sentence *sentence);
void say_throttled(struct sentence *sentence);
void say_budget(struct sentence *sentence);
void say_neighbours(struct sentence *sentence);
void say_own_threads(struct sentence *sentence);
void say_pinned(struct sentence *sentence);
void say_interrupts(struct sentence *sentence);
void say_steal(struct sentence *sentence);
void say_idle_exit(struct sentence *sentence);
void say_unknown(struct sentence *sentence);
void say_disk(struct sentence *sentence);
void say_memory(struct sentence *sentence);
void say_blocked(struct sentence *sentence);
void say_cpu_bound(struct sentence *sentence);
