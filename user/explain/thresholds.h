/*
 * Every threshold by which facts are judged. A share is a fraction of 1. What the kernel keeps as a
 * fact is cut off by LONG_WAIT_NS and LONG_BLOCK_NS, in bpf/sched/.
 */
#pragma once

#include <stdbool.h>

#include "base/units.h"

/* A whole is called after a part that is more than half of it. */
static inline bool is_most_of(uint64_t part, uint64_t whole)
{
	return 2 * part > whole;
}

/* Waits for a CPU. */

/* A wait this long shows in the tail of a service that answers in milliseconds. */
#define SLOW_WAIT_NS NS_PER_MS
/* A single wait this long is worth a report of its own. `serve --stall` changes it. */
#define DEFAULT_STALL_NS (50 * NS_PER_MS)
/* A wait that goes on for longer than a quota's usual period is not just waiting its turn. */
#define STARVED_NS (100 * NS_PER_MS)
/* Waking an idle CPU takes tens of microseconds. If the mean wait has this much, all are slow. */
#define SLOW_IDLE_EXIT_NS (200 * NS_PER_US)
/* The same for handlers, which are usually over in a few microseconds. */
#define SLOW_INTERRUPTS_NS (50 * NS_PER_US)
/* More stalls than this are reported as contention, and not one by one. */
#define FEW_STALLS 4
/* So are this many, if they fill this share of the interval. */
#define SEVERAL_STALLS 3
#define FREQUENT_STALLS_SHARE 0.5
/* But stalls that are this many times the p99 of all waits would be hidden by that. */
#define OUTLIER_FACTOR 10
/*
 * All real-time threads share one budget. A thread whose time without budget is under this share of
 * its time behind others was kept out by those, and did not use the budget up itself.
 */
#define OWN_BUDGET_SHARE 0.25
/* A program that is throttled for this many times its wait behind its own threads lacks no CPU. */
#define QUOTA_BOUND_FACTOR 4
/* The interrupt that wakes a thread is part of the wakeup, unless it lasts this long. */
#define WAKING_INTERRUPT_NS (50 * NS_PER_US)
/* An idle CPU's steal time lies before the wakeup, unless the wakeup took this long. */
#define STOLEN_WAKEUP_NS (200 * NS_PER_US)
/* A thread that gets its CPU within this share of a quota's period was waiting for that period. */
#define FRESH_PERIOD_SHARE 0.1
/* A throttle that seems to end within the first such share of a period was timed rightly. */
#define PERIOD_START_SHARE 0.05
/* A wait with less contention than this is not worth the search for an idle CPU. */
#define PINNING_LEAST_NS (100 * NS_PER_US)
/* Widening an affinity is advised if another CPU was idle for this share of the contention. */
#define PINNED_SHARE 0.5

/* Running. The shares are of a thread's life. */

/* A thread that lives for less of the interval than this is not the program's limit. */
#define NOTABLE_LIFE_SHARE 0.5
/* A thread that wants a CPU for this share never rests. */
#define RESTLESS_SHARE 0.9
/* If it also gets one for this share, its own work may be the limit. */
#define MOSTLY_RUNNING_SHARE 0.8
/* It surely is if the thread runs for RESTLESS_SHARE, and this much is left after interrupts. */
#define OWN_WORK_SHARE 0.75

/* Disk and memory. */

/* A thread that has work for this share of its life is serving, not flushing in the background. */
#define BUSY_SHARE 0.5
/* A program that spends this share of the interval on memory also reads back what it has lost. */
#define SHORT_OF_MEMORY_SHARE 0.01

/* Blocks that another thread ends. */

/* One block this long is felt, however rare. */
#define LONG_HOLDUP_NS (100 * NS_PER_MS)
/* A backend that is not held up, and answers within this time, is doing its usual work. */
#define USUAL_CALL_NS (50 * NS_PER_MS)
/* Two events of two threads this near to each other are taken as cause and effect. */
#define NEAR_NS NS_PER_MS
/* A sleep that began this little before a call may still have been for that call. */
#define SLEEP_SLACK_NS (100 * NS_PER_US)
/* What is imposed on a waker counts this many times: without it, the rest is done sooner too. */
#define IMPOSED_WEIGHT 2
/* A thread may await a handoff for want of work. It costs at most this times the waker's time. */
#define HANDOFF_FACTOR 4
/*
 * A lock that is let go now and then shows in chains, which say more. So a block that has not ended
 * counts after OPEN_LOCK_NS, or after this share of a short interval if that is LEAST_OPEN_LOCK_NS.
 */
#define OPEN_LOCK_NS NS_PER_S
#define OPEN_LOCK_SHARE 0.8
#define LEAST_OPEN_LOCK_NS (300 * NS_PER_MS)

/* Requests and calls. */

/* A thread does nothing of note between two events that are this near. */
#define SAME_MOMENT_NS (200 * NS_PER_US)
/* A call is taken to be for a request if no more than this lies between the two on one thread. */
#define CALL_SLACK_NS (2 * NS_PER_MS)
/* So many calls of a request, each made as the last was answered, are a series. */
#define SERIES_OF_CALLS 3
/* After this long without a write, a reply is complete. */
#define SILENCE_NS NS_PER_S
/* A request this slow is always split, and `slow --requests` prints it by default. */
#define SLOW_REQUEST_NS (10 * NS_PER_MS)
/* A thread that runs this long without coming back for input keeps others waiting noticeably. */
#define LONG_RUN_NS (10 * NS_PER_MS)
/* What others took is unusual, and no ordinary queueing, at this many times the request's own. */
#define UNUSUAL_FACTOR 4
/* Bytes that come to a sleeping reader wake it within this time, unless it wants none. */
#define LONGEST_WAKEUP_NS (5 * NS_PER_MS)
/* What a thread did this long before a request came is no part of the turn that served it. */
#define LONGEST_TURN_NS NS_PER_S
/* TCP's stamps are in ticks, so the time between two is good to this many. */
#define STAMP_TICKS 2
/* A peer that sends nothing back for this many round trips has not merely been slow to hear. */
#define ANSWER_ROUND_TRIPS 2
/* glibc's condition variables take turns between two futexes, which lie nearer than this. */
#define SAME_FUTEX_BYTES 16
/* A request that was only guessed waits this long for a scan or another request to bear it out. */
#define DEFERRED_NS (2 * NS_PER_S)
/* A request that was seen whole bears out guesses of its length for this long. */
#define VOUCHED_NS (10 * NS_PER_S)
/* For longer than this, a scan would have seen that a call awaits its answer. */
#define UNSCANNED_NS (1500 * NS_PER_MS)
/* The typical requests are this share around the median. The slowest are at least this many. */
#define TYPICAL_SHARE 0.2
#define FEWEST_SLOWEST 10

/* A connection is a stream after this many turns that no request takes, if they are this share. */
#define STREAM_DOUBTS 2
#define STREAM_SHARE 0.25
/* With more odd turns than this share, a late write may be a push, and no reply. */
#define DOUBTFUL_SHARE 0.125
/* Handshakes and logins take turns on any connection. More exchanges than this show requests. */
#define PROVING_EXCHANGES 3
/* Two ends that send at their own pace may take turns by chance, but not this often. */
#define TRUSTED_EXCHANGES 12
/* A reply may come in this many parts with other work between them. More are pushes. */
#define FEW_TURNS 3
/* A resolver gives up on one question within this time. */
#define LONGEST_RETRY_NS (15 * NS_PER_S)
/* An acknowledgement follows what it acknowledges within this time, from anywhere on earth. */
#define LONGEST_ROUND_TRIP_NS (300 * NS_PER_MS)
/* Servers ask whether a client is alive once a second at most, and timers come a little early. */
#define LEAST_HEARTBEAT_NS (900 * NS_PER_MS)
/* A request is unanswered after this long, and after this many times the slowest that ended. */
#define UNANSWERED_NS NS_PER_S
#define UNANSWERED_FACTOR 2
/* A thread that has been in one state for this share of their wait is what holds them up. */
#define STUCK_SHARE 0.5
/* One silent connection may be idle. This many, of a service that answers nobody, are waiting. */
#define SEVERAL_WAITING 3

/* From this rate on, a block that mattered would have met a request. */
#define BUSY_REQUESTS_PER_S 10
/* A part with this share of the requests' time is felt, however short they are. */
#define FELT_SHARE 0.25
/* Idle polling is worth a test if waking CPUs has this share, at a rate that a governor acts on. */
#define POLLED_SHARE 0.2
#define POLLED_REQUESTS_PER_S 200
/* Its CPUs are the limit, and not its workers, if it runs on them for this share of the time. */
#define BUSY_CPUS_SHARE 0.8
/* Others are named as users of a disk if they moved this share of its bytes. */
#define DISK_USER_SHARE 0.1

/* What is usual. */

/* A healthy service's median and p99 differ by up to these factors from one minute to the next. */
#define USUAL_MEDIAN_FACTOR 1.5
#define USUAL_TAIL_FACTOR 2
/* With less history than this, an incident that has just begun could pass for usual. */
#define LEAST_USUAL_NS (300 * NS_PER_S)
/* A history keeps a trace around a request this slow. */
#define TRACED_REQUEST_NS (250 * NS_PER_MS)

/* Gates. */

/* What a bar is applied to. */
enum cost_measure {
	MEASURE_ALL,	/* thread time */
	MEASURE_SLOW,	/* the part in waits or blocks that a client feels one by one */
	MEASURE_BUSY,	/* the part in threads that have work for BUSY_SHARE */
	MEASURE_REREAD, /* all of it, if the program is short of memory */
	MEASURE_WORST,	/* the slow part of the thread that has most */
	MEASURE_EVENTS, /* a count of waits or blocks of which one is enough */
	MEASURES
};

/*
 * A cost clears a bar if it is both a share of the interval and a share of the time in which the
 * program wanted a CPU. The first keeps a nearly idle program's microseconds out, and the second a
 * large program's ordinary friction.
 */
struct bar {
	enum cost_measure measure;
	double of_interval;
	double of_wanted;
	uint64_t least_ns;
};

/* Less than this is noise, unless the interval is so short that it is this share of it. */
#define LEAST_COST_NS (20 * NS_PER_MS)
#define LEAST_COST_SHARE 0.25

/* clang-format off */
/* A light service's p99 suffers long before its throughput does. */
#define BAR_TAIL		{ MEASURE_SLOW, 0.03, 0.20, 0 }
/* A busy one's suffers from a smaller share. */
#define BAR_BUSY_TAIL		{ MEASURE_SLOW, 0.07, 0.07, 0 }
/* A great many short waits cost throughput. */
#define BAR_THROUGHPUT		{ MEASURE_ALL, 0.20, 0.20, 0 }
/* Threads of one program always meet now and then. These two mean that it lacks CPUs. */
#define BAR_CROWDED_TAIL	{ MEASURE_SLOW, 0.20, 0.20, 0 }
#define BAR_CROWDED		{ MEASURE_ALL, 0.50, 0.30, 0 }
/* An event loop can be held up while the many workers beside it hide that in the sum. */
#define BAR_ONE_THREAD		{ MEASURE_WORST, 0.25, 0, 0 }
/* A network server's own traffic brings interrupts of up to about this share. */
#define BAR_INTERRUPTS		{ MEASURE_ALL, 0.15, 0.25, 0 }
/* Shared hosts take a few percent from every guest. */
#define BAR_STEAL		{ MEASURE_ALL, 0.10, 0.15, 0 }
/* Each wait for a quota or a budget is long, so a little of it is felt. */
#define BAR_LIMIT		{ MEASURE_SLOW, 0.01, 0, 0 }
/* Long blocks, and time for which it was stopped. */
#define BAR_LONG_BLOCKS		{ MEASURE_SLOW, 0.10, 0, 0 }
/* Rare long waits for a disk, which a long interval would dilute. */
#define BAR_SLOW_DISK		{ MEASURE_SLOW, 0.01, 0, 250 * NS_PER_MS }
/* A database that commits waits for its disk a little all the time, and is well. */
#define BAR_BUSY_DISK		{ MEASURE_BUSY, 0.25, 0.15, 0 }
#define BAR_ALL_DISK		{ MEASURE_ALL, 1.00, 0.50, 0 }
/* Reads that more memory would have saved. */
#define BAR_REREAD		{ MEASURE_REREAD, 0.09, 0.09, 0 }
/* A program that has enough memory spends no time on it. */
#define BAR_MEMORY		{ MEASURE_ALL, 0.05, 0.05, 0 }
/* Usual calls count when one is always under way. */
#define BAR_ALWAYS_BLOCKED	{ MEASURE_ALL, 1.00, 0, 0 }
#define BAR_ONE_EVENT		{ MEASURE_EVENTS, 0, 0, 0 }
/* clang-format on */

/* A part passes if it is that long in the typical request, or in a single one. */
struct request_bars {
	uint64_t typical_ns;
	uint64_t single_ns;
	uint64_t fewest; /* requests that met it */
	bool is_steady;	 /* it is how a service is built, so small ones do not add up */
};

/* Any part passes if the slowest requests have this much more of it than typical ones. */
#define TAIL_NS (25 * NS_PER_MS)

/* clang-format off */
/* What is done to a service. One request that loses 75 ms to it is an incident. */
#define BARS_IMPOSED		{ 10 * NS_PER_MS, .single_ns = 75 * NS_PER_MS }
/* Healthy runtimes collect, and healthy databases sync, for that long now and then. */
#define BARS_OCCASIONAL		{ 10 * NS_PER_MS, .single_ns = 250 * NS_PER_MS }
/* Work and calls are what a service is for. */
#define BARS_STEADY		{ 50 * NS_PER_MS, 250 * NS_PER_MS, .is_steady = true }
/* One long poll looks like a wait, so it takes several. */
#define BARS_UNEXPLAINED	{ 50 * NS_PER_MS, 250 * NS_PER_MS, 3, .is_steady = true }
/* clang-format on */

/* Findings are added until they explain more than this share of the loss. */
#define EXPLAINED_SHARE 0.5
/* Unless that needs them, a kind has at most this many, and none this far below its first. */
#define MOST_OF_A_KIND 3
#define MINOR_SHARE 0.1
/* A part of a program that wanted a CPU for less than this share says nothing about the whole. */
#define HARDLY_RAN_SHARE 0.01
/* A thread that was busy for less than this share is idle, beside others that were not. */
#define IDLE_THREAD_SHARE 0.001

/* Sentences name the culprits that have MINOR_SHARE. They omit the shares if the first has this. */
#define SOLE_CULPRIT_SHARE 0.9

/* Advice on a quota. */

/* The advice would have left this share of the throttled time. */
#define THROTTLING_LEFT_SHARE 0.02
/* Each CPU strands a part of the quota, and no two bursts are alike. */
#define QUOTA_MARGIN 1.1
/* Fewer whole periods than this show no pattern. */
#define FEWEST_QUOTA_PERIODS 4
/* Throttled threads still run for moments, so a throttle begins at this share of the use. */
#define USED_UP_SHARE 0.98
/* A gap shorter than this share of a period may be a wait for a CPU, and is no pause. */
#define PAUSE_SHARE 0.1
/* Within a pause, a program still runs for this share of a bin of the period. */
#define PAUSED_BIN_SHARE 0.5
/* Requests set the pace if their work is this share of the use, and they come at this share of
 * their mean rate while it is throttled. Clients that wait for their answers do not. */
#define REQUESTS_WORK_SHARE 0.6
#define STEADY_ARRIVALS_SHARE 0.7
/* Demand has no visible top if this share of the periods was throttled, and it hardly paused. */
#define NO_TOP_THROTTLED_SHARE 0.9
#define NO_TOP_PAUSED_SHARE 0.05
