/* make_trace: writes a made-up trace with one of everything, whose figures trace.bats knows. */
#include <string.h>

#include "base/units.h"
#include "programs/common.h"
#include "trace/marks.h"
#include "trace/trace.h"
#include "types.h"

#define AT(ms) (1000 * NS_PER_S + (ms)*NS_PER_MS)

static const char names[][COMM_SIZE] = { "swapper", "hog", "a \x1b[2J\xff\"<b>\\", "ping", "pong" };
static const struct trace_task idle = { 0, 120, names[0] }, hog = { 10, -1, names[1] },
			       victim = { 21, 120, names[2] }, ping = { 30, 120, names[3] },
			       pong = { 30 + 256, 120, names[4] };

static void write_stall(struct trace *trace, FILE *out)
{
	struct wait_mark wait = { .pid = 20,
				  .tid = 21,
				  .start_ns = AT(2),
				  .end_ns = AT(202),
				  .is_listed = true,
				  .cause = "contention",
				  .cause_count = 1,
				  .causes = { { "contention", 200 * NS_PER_MS } },
				  .culprit_count = 1,
				  .culprits = {
					  { "hog", "batch\n.service", 10, 200 * NS_PER_MS } } };

	trace_name_process(trace, AT(0), 10, hog.comm, "batch\n.service");
	trace_name_process(trace, AT(0), 20, "my server", "my server");
	trace_name_thread(trace, AT(0), 20, 21, victim.comm);
	trace_switch(trace, 0, AT(0), 0, &idle);
	trace_switch(trace, 0, AT(1), 0, &victim);
	trace_switch(trace, 0, AT(1) + 1, REPORTED_SLEEPING, &hog);
	trace_waking(trace, 0, AT(2), TRACE_IN_TASK, &victim, 0);
	trace_interrupt(trace, 0,
			&(struct trace_interrupt){ AT(3), AT(4), TRACE_IN_HARDIRQ, 24, "eth\xff" });
	trace_interrupt(trace, 0,
			&(struct trace_interrupt){ AT(4), AT(6), TRACE_IN_SOFTIRQ, 3, NULL });
	trace_switch(trace, 0, AT(202), REPORTED_PREEMPTED, &victim);
	trace_switch(trace, 0, AT(203), REPORTED_SLEEPING, &hog);
	memcpy(wait.comm, victim.comm, COMM_SIZE);
	mark_wait(out, &wait, AT(0));

	trace_switches_lost(trace, 0, AT(210));
	trace_flag_loss(trace, 0);
	mark_loss(out, 0, AT(210), "switches", 7);
	trace_switch(trace, 0, AT(250), REPORTED_SLEEPING, &idle);
}

/* More than a bundle holds, between two threads that share a slot of the cache of names. */
static void write_ping_pong(struct trace *trace)
{
	trace_switch(trace, 1, AT(0), 0, &idle);
	trace_switch(trace, 1, AT(0) + 1, 0, &pong);
	for (uint64_t turn = 0; turn < 10000; turn++) {
		const struct trace_task *next = turn % 2 ? &pong : &ping;

		trace_waking(trace, 1, AT(1) + turn * 10000, TRACE_IN_TASK, next, 1);
		trace_switch(trace, 1, AT(1) + turn * 10000 + 3000, REPORTED_SLEEPING, next);
	}
}

int main(void)
{
	const struct trace_system system = { "6.1.0", "x86_64", AT(0), 1800000000 * NS_PER_S };
	struct trace *trace = trace_new(stdout, &system);

	must(trace, "trace_new");
	write_stall(trace, stdout);
	write_ping_pong(trace);
	trace_flush(trace);
	trace_free(trace);
	return fflush(stdout) != 0;
}
