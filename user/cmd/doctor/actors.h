/* The threads of doctor's scene. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

#define WAKER_NAME "wakelat-waker"
#define SLEEPER_NAME "wakelat-sleeper"
#define HOLD_NS (2 * NS_PER_MS)

enum {
	ROUNDS = 8
};

/* What the threads know of themselves. */
struct truth {
	int cpu;
	bool has_requests;   /* not if loopback is down */
	uint64_t longest_ns; /* of the requests, by their client's clock */
};

/*
 * On one CPU, the waker wakes the sleeper through a pipe and keeps the CPU for HOLD_NS. Then it
 * sends requests that the sleeper answers after HOLD_NS. Each happens ROUNDS times. Returns 0 or
 * -errno.
 */
int actors_play(struct truth *truth);
