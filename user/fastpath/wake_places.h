/* On which CPUs a group has lately been woken from idle. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One for each CPU. All zeros at the start. */
struct wake_place {
	uint64_t wakeups; /* at the last step */
	double per_s;
	bool is_usual;
};

/* `wakeups` only grows, and was counted for `ns` since the last step. */
void wake_place_step(struct wake_place *place, uint64_t wakeups, uint64_t ns);
