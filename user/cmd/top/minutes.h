/* Each workload's waiting in each second of the last minute, and its plot. Pure. */
#pragma once

#include <stdint.h>

#include "stats/key.h"

enum {
	MINUTE_SECONDS = 60,
	PLOT_SIZE = 3 * MINUTE_SECONDS + 1,
};

struct minute {
	uint32_t wait_us[MINUTE_SECONDS]; /* oldest first */
};

struct minutes {
	struct hash_map workloads;
	uint64_t second; /* the present one, on any clock */
};

struct minutes minutes_empty(void);
void minutes_release(struct minutes *minutes);

/* Moves on to `second`, and forgets the workloads that have not waited for a minute. */
void minutes_advance(struct minutes *minutes, uint64_t second);

/* To the present second. Returns 0 or -ENOMEM. */
int minutes_add(struct minutes *minutes, const char *workload, uint64_t wait_ns);

struct minute minutes_of(const struct minutes *minutes, const char *workload);

/* A character for each of `cells`, which divides the minute. Each shows its worst second. */
void minute_plot(const struct minute *minute, int cells, bool has_glyphs, char text[PLOT_SIZE]);

/* The characters with the least waiting that each stands for. */
const char *plot_legend(bool has_glyphs);
