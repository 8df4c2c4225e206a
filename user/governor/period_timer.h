/* When a governor wakes: on absolute deadlines while its group works, and seldom while it idles. */
#pragma once

#include "sched/roles.h"

struct period_timer {
	struct roles *roles;
	int stop_fd;
	uint64_t deadline_ns;
	uint64_t busy_ns; /* when the group last had enough work to keep us awake */
	uint64_t looked_ns;
	uint64_t handoffs; /* since then */
};

/* `stop_fd` ends a sleep when it is readable. */
struct period_timer period_timer_start(struct roles *roles, int stop_fd, uint64_t now_ns);

/* Asks the scheduler to run the calling thread promptly, even among spinners. It may decline. */
void period_timer_hurry_thread(void);

void period_timer_note_work(struct period_timer *timer, uint64_t handoffs, uint64_t now_ns);

/* Sleeps for a period. With an idle group it sleeps until `latest_ns`, or until work returns. */
void period_timer_sleep(struct period_timer *timer, uint64_t period_ns, uint64_t latest_ns);
