/* Two pinned threads, one of which wakes the other and is timed doing so. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum ping_mode {
	PING_PARK,
	PING_SPIN,
	PING_AUTO,
	PING_POLL, /* it parks, and the caller makes its CPU poll */
};

/* Their names; the list ends with NULL. */
extern const char *const ping_mode_names[];

struct ping_opts {
	unsigned int producer_cpu;
	unsigned int consumer_cpu;
	enum ping_mode mode;
	uint64_t idle_ns;
};

/* On the monotonic clock. */
struct ping_sample {
	uint64_t sent_ns;
	uint64_t received_ns;
};

struct ping;

/* Starts the consumer, and pins the calling thread, which is the producer. */
int ping_new(const struct ping_opts *opts, struct ping **out, struct error *err);
void ping_free(struct ping *ping); /* accepts NULL */

pid_t ping_consumer_tid(const struct ping *ping);

/* Lets the consumer go idle, then wakes it. */
struct ping_sample ping_once(struct ping *ping);

/* How often the consumer woke with nothing to do. */
uint64_t ping_spurious(const struct ping *ping);
