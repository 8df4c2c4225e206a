#include "client/preload/shim.h"

struct shim shim_state;

struct timespec shim_time_left(const struct wait *wait, struct timespec timeout)
{
	int64_t spun_ns = (int64_t)(link_clock_ns(CLOCK_MONOTONIC) - wait->start_ns);

	timeout.tv_sec -= spun_ns / SHIM_NS_PER_S;
	timeout.tv_nsec -= spun_ns % SHIM_NS_PER_S;
	if (timeout.tv_nsec < 0) {
		timeout.tv_sec--;
		timeout.tv_nsec += SHIM_NS_PER_S;
	}
	return timeout.tv_sec < 0 ? (struct timespec){ 0 } : timeout;
}
