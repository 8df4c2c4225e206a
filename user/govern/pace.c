#include "govern/pace.h"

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

struct pace pace_start(struct roles *roles, int stop_fd, uint64_t now_ns)
{
	return (struct pace){
		.roles = roles,
		.stop_fd = stop_fd,
		.deadline_ns = now_ns,
		.busy_ns = now_ns,
		.looked_ns = now_ns,
	};
}

/* From 6.12 a short slice lets a waking thread preempt; before, its weight does. */
void pace_hurry_thread(void)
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

void pace_note_work(struct pace *pace, uint64_t handoffs, uint64_t now_ns)
{
	pace->looked_ns = now_ns;
	pace->handoffs += handoffs;
	if (pace->handoffs < HANDOFFS_OF_WORK)
		return;
	pace->handoffs = 0;
	pace->busy_ns = now_ns;
}

static void sleep_while_idle(struct pace *pace, uint64_t timeout_ns)
{
	struct doorbell *doorbell = roles_doorbell(pace->roles);
	struct pollfd sources[] = { { .fd = doorbell->fd, .events = POLLIN },
				    { .fd = pace->stop_fd, .events = POLLIN } };
	struct timespec timeout = timespec_from_ns(timeout_ns);

	pace->handoffs = 0;
	roles_arm_doorbell(pace->roles, HANDOFFS_OF_WORK);
	ppoll(sources, ARRAY_SIZE(sources), &timeout, NULL);
	doorbell_disarm(doorbell);
	doorbell_consume(doorbell);
	pace->deadline_ns = monotonic_ns();
}

void pace_sleep(struct pace *pace, uint64_t period_ns, uint64_t latest_ns)
{
	uint64_t now_ns = monotonic_ns();
	struct timespec deadline;

	if (pace->looked_ns - pace->busy_ns >= IDLE_AFTER_NS + period_ns) {
		sleep_while_idle(pace, latest_ns > now_ns ? latest_ns - now_ns : 0);
		return;
	}
	/* After a delay, periods are not made up for: a sliver of one holds nothing to judge. */
	pace->deadline_ns += period_ns;
	if (pace->deadline_ns < now_ns + period_ns / 2)
		pace->deadline_ns = now_ns + period_ns;
	deadline = timespec_from_ns(pace->deadline_ns);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
}
