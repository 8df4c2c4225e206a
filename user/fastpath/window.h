/* The linear histogram that serves as a role's window and as its baseline. */
#pragma once

#include "fastpath/period.h"

#define WINDOW_MIN_SAMPLES 5

struct window {
	uint64_t counts[WINDOW_BUCKETS];
};

void window_add(struct window *window, const uint64_t counts[WINDOW_BUCKETS]);
void window_clear(struct window *window);

/* In buckets and at least 1; or 0, meaning unknown, with fewer than WINDOW_MIN_SAMPLES. */
unsigned int window_median(const struct window *window);
