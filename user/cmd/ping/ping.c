#include "cmd/ping/ping.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/wakelat.h"
#include "probe/select.h"
#include "governor/cpu_mask.h"
#include "governor/local.h"

/* A sleep overshoots by about this much, so a shorter idle time is spun. */
#define SHORTEST_SLEEP_NS (60 * NS_PER_US)

const char *const ping_mode_names[] = { "park", "spin", "auto", "poll", NULL };

struct ping {
	/* What the consumer waits on has its cache line to itself. */
	_Alignas(CACHE_LINE) atomic_bool has_work;
	struct wakelat_event event;
	_Alignas(CACHE_LINE) pthread_mutex_t mutex;
	pthread_cond_t condition;
	sem_t answered;
	struct ping_opts opts;
	struct local_governor *governor;
	pthread_t consumer;
	bool has_consumer;
	atomic_bool stopping;
	pid_t consumer_tid;
	uint64_t received_ns;
	atomic_ullong spurious;
};

static bool always_parks(const struct ping *ping)
{
	return ping->opts.mode == PING_PARK || ping->opts.mode == PING_POLL;
}

static void wait_parked(struct ping *ping)
{
	pthread_mutex_lock(&ping->mutex);
	while (!ping->has_work) {
		pthread_cond_wait(&ping->condition, &ping->mutex);
		ping->spurious += !ping->has_work;
	}
	pthread_mutex_unlock(&ping->mutex);
}

static void wait_governed(struct ping *ping)
{
	for (uint32_t seen = wakelat_read(&ping->event); !ping->has_work;
	     seen = wakelat_read(&ping->event)) {
		wakelat_wait(&ping->event, seen, WAKELAT_WORKER, WAKELAT_FOREVER);
		ping->spurious += !ping->has_work;
	}
}

static void *consume(void *argument)
{
	struct ping *ping = argument;

	ping->consumer_tid = gettid();
	while (!ping->stopping) {
		sem_post(&ping->answered);
		if (always_parks(ping))
			wait_parked(ping);
		else if (ping->opts.mode == PING_AUTO)
			wait_governed(ping);
		while (!atomic_load_explicit(&ping->has_work, memory_order_acquire))
			;
		ping->received_ns = monotonic_ns();
		ping->has_work = false;
	}
	return NULL;
}

/* Returns the time just before the wake. */
static uint64_t wake(struct ping *ping)
{
	uint64_t sent_ns;

	if (!always_parks(ping)) {
		sent_ns = monotonic_ns();
		atomic_store_explicit(&ping->has_work, true, memory_order_release);
		if (ping->opts.mode == PING_AUTO)
			wakelat_wake(&ping->event, 1);
		return sent_ns;
	}
	pthread_mutex_lock(&ping->mutex);
	sent_ns = monotonic_ns();
	ping->has_work = true;
	/* Unlocked first, or the consumer would wake only to wait for the mutex. */
	pthread_mutex_unlock(&ping->mutex);
	pthread_cond_signal(&ping->condition);
	return sent_ns;
}

static void await_answer(struct ping *ping)
{
	/* A producer that is not to sleep between samples should not sleep here either. */
	if (ping->opts.idle_ns < SHORTEST_SLEEP_NS &&
	    ping->opts.producer_cpu != ping->opts.consumer_cpu)
		while (sem_trywait(&ping->answered))
			;
	else
		while (sem_wait(&ping->answered))
			;
}

static int pin_to(unsigned int cpu, struct error *err)
{
	struct cpu_mask mask = { 0 };

	cpu_mask_add(&mask, cpu);
	if (sched_setaffinity(0, sizeof(mask), mask.sets))
		return error_input(err,
				   "CPU %u is outside this process's cpuset; "
				   "choose one that 'taskset -cp $$' lists",
				   cpu);
	return 0;
}

/* The consumer inherits its CPU, and takes no signals: they would be spurious wakes. */
static int start_consumer(struct ping *ping, struct error *err)
{
	sigset_t all, former;
	int code;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &former);
	code = pthread_create(&ping->consumer, NULL, consume, ping);
	pthread_sigmask(SIG_SETMASK, &former, NULL);
	if (code)
		return error_system(err, -code, "start the consumer thread");
	ping->has_consumer = true;
	while (sem_wait(&ping->answered))
		;
	return 0;
}

int ping_new(const struct ping_opts *opts, struct ping **out, struct error *err)
{
	struct ping *ping;

	if (check_cpu_online(opts->producer_cpu, err) || check_cpu_online(opts->consumer_cpu, err))
		return -EINVAL;
	ping = aligned_alloc(CACHE_LINE, sizeof(*ping));
	if (!ping)
		return error_no_memory(err);
	*ping = (struct ping){ .opts = *opts,
			       .mutex = PTHREAD_MUTEX_INITIALIZER,
			       .condition = PTHREAD_COND_INITIALIZER };
	sem_init(&ping->answered, 0, 0);
	if ((opts->mode == PING_AUTO &&
	     local_governor_start(opts->producer_cpu == opts->consumer_cpu ? 1 : 2, &ping->governor,
				  err)) ||
	    pin_to(opts->consumer_cpu, err) || start_consumer(ping, err) ||
	    pin_to(opts->producer_cpu, err)) {
		ping_free(ping);
		return -EINVAL;
	}
	*out = ping;
	return 0;
}

void ping_free(struct ping *ping)
{
	if (!ping)
		return;
	if (ping->has_consumer) {
		ping->stopping = true;
		wake(ping);
		pthread_join(ping->consumer, NULL);
	}
	local_governor_stop(ping->governor);
	sem_destroy(&ping->answered);
	free(ping);
}

pid_t ping_consumer_tid(const struct ping *ping)
{
	return ping->consumer_tid;
}

struct ping_sample ping_once(struct ping *ping)
{
	struct timespec idle = timespec_from_ns(ping->opts.idle_ns);
	struct ping_sample sample;

	if (ping->opts.idle_ns >= SHORTEST_SLEEP_NS)
		nanosleep(&idle, NULL);
	else
		for (uint64_t end_ns = monotonic_ns() + ping->opts.idle_ns;
		     monotonic_ns() < end_ns;)
			;
	sample.sent_ns = wake(ping);
	await_answer(ping);
	sample.received_ns = ping->received_ns;
	if (ping->governor)
		wakelat_progress(1);
	return sample;
}

uint64_t ping_spurious(const struct ping *ping)
{
	return ping->spurious;
}
