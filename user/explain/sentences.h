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
	bool has_said_effects;
};

#define say(sentence, ...) fprintf((sentence)->out, __VA_ARGS__)
#define DURATION(ns) format_duration(ns).text

/* Each finding ends with advice. What it did to requests and other threads comes just before. */
#define advise(sentence, ...) (say_effects(sentence), say(sentence, __VA_ARGS__))
void say_effects(struct sentence *sentence);

void say_party(struct sentence *sentence, const struct party *party, uint64_t id);
void say_thread(struct sentence *sentence, const struct party *thread);

/* "3 threads, such as worker (17)," or "worker (17)". Returns whether they are several. */
bool say_threads(struct sentence *sentence);

/* The finding's chain, to the end of a sentence: "db (7) had slept for 8ms of 9ms." */
void say_links(struct sentence *sentence);

/* "Requests waited up to 100ms" */
void say_waited(struct sentence *sentence);

/* "on a lock", and the like. */
void say_object(struct sentence *sentence);

/* Of a block that has not ended, if it is known. */
void say_present_holder(struct sentence *sentence);
void advise_on_holder(struct sentence *sentence);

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
void say_unanswered(struct sentence *sentence);
void say_pause(struct sentence *sentence);
void say_long_run(struct sentence *sentence);
void say_backend(struct sentence *sentence);
void say_network(struct sentence *sentence);
void say_saturated(struct sentence *sentence);
void say_work(struct sentence *sentence);
void say_internal(struct sentence *sentence);
