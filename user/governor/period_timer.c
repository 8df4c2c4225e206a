#include "governor/period_timer.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

/* The timers of an idle runtime stay under this, so they do not ring the doorbell. */
#define HANDOFFS_OF_WORK 16
#define IDLE_AFTER_NS (20 * NS_PER_MS)

/* No further: at -20 even our 1% of a CPU weighs like a busy thread, and misleads the balancer. */
#define PROMPT_NICE (-5)
#define PROMPT_SLICE_NS 100000

struct period_timer period_timer_start(struct roles *roles, int stop_fd, uint64_t now_ns)
{
	return (struct period_timer){
		.roles = roles,
		.stop_fd = stop_fd,
		.deadline_ns = now_ns,
		.busy_ns = now_ns,
		.looked_ns = now_ns,
	};
}

/* From 6.12 a short slice lets a waking thread preempt; before, its weight does. */
void period_timer_hurry_thread(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = { .size = sizeof(attributes),
			 .policy = SCHED_OTHER,
			 .nice = PROMPT_NICE,
			 .runtime_ns = PROMPT_SLICE_NS };

	prctl(PR_SET_TIMERSLACK, 1);
	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void period_timer_note_work(struct period_timer *timer, uint64_t handoffs, uint64_t now_ns)
{
	timer->looked_ns = now_ns;
	timer->handoffs += handoffs;
	if (timer->handoffs < HANDOFFS_OF_WORK)
		return;
	timer->handoffs = 0;
	timer->busy_ns = now_ns;
}

static void sleep_while_idle(struct period_timer *timer, uint64_t timeout_ns)
{
	struct doorbell *doorbell = roles_doorbell(timer->roles);
	struct pollfd sources[] = { { .fd = doorbell->fd, .events = POLLIN },
				    { .fd = timer->stop_fd, .events = POLLIN } };
	struct timespec timeout = timespec_from_ns(timeout_ns);

	timer->handoffs = 0;
	roles_arm_doorbell(timer->roles, HANDOFFS_OF_WORK);
	ppoll(sources, ARRAY_SIZE(sources), &timeout, NULL);
	doorbell_disarm(doorbell);
	doorbell_consume(doorbell);
	timer->deadline_ns = monotonic_ns();
}

void period_timer_sleep(struct period_timer *timer, uint64_t period_ns, uint64_t latest_ns)
{
	uint64_t now_ns = monotonic_ns();
	struct pollfd stop = { .fd = timer->stop_fd, .events = POLLIN };
	struct timespec timeout;

	if (timer->looked_ns - timer->busy_ns >= IDLE_AFTER_NS + period_ns) {
		sleep_while_idle(timer, latest_ns > now_ns ? latest_ns - now_ns : 0);
		return;
	}
	/* After a delay, periods are not made up for: a sliver of one holds nothing to judge. */
	timer->deadline_ns += period_ns;
	if (timer->deadline_ns < now_ns + period_ns / 2)
		timer->deadline_ns = now_ns + period_ns;
	/* A stop ends the period at once, or it would reach past the end of the last report. */
	timeout = timespec_from_ns(timer->deadline_ns - now_ns);
	ppoll(&stop, 1, &timeout, NULL);
}
