#include "cmd/doctor/scene.h"

#include <stdio.h>
#include <unistd.h>

#include "cmd/doctor/actors.h"
#include "sched/checks.h"
#include "sched/collector.h"

/* Others may get the CPU too, and a switch may not reach the probes, so one right round will do. */
struct score {
	struct truth truth;
	int waits;
	int on_its_cpu;
	int by_its_waker;
	int behind_its_waker;
	int requests;
	int requests_in_bounds;
};

static int take_wait(const struct long_wait *wait, void *context)
{
	const struct wait_event *event = wait->event;
	struct score *score = context;
	bool is_behind = false;

	if (strcmp(event->who.comm, SLEEPER_NAME) || event->kind != WAIT_WOKEN ||
	    event->migration_count)
		return 0;
	for (size_t i = 0; i < wait->blame->holders.count; i++)
		is_behind |= !strcmp(((struct holder *)wait->blame->holders.items[i])->key.comm,
				     WAKER_NAME);
	score->waits++;
	score->on_its_cpu += (int)event->cpu == score->truth.cpu;
	score->by_its_waker += !strcmp(event->waker.comm, WAKER_NAME);
	score->behind_its_waker += is_behind;
	return 0;
}

static int take_request(const struct ended_request *request, void *context)
{
	uint64_t ns = span_length(exchange_span(request->exchange));
	struct score *score = context;

	score->requests++;
	score->requests_in_bounds += ns >= HOLD_NS && ns <= score->truth.longest_ns;
	return 0;
}

static int watch_scene(struct score *score, unsigned int *dead_fields, struct error *err)
{
	const struct causes_opts causes = { .min_ns = HOLD_NS / 20,
					    .for_findings = true,
					    .with_requests = true,
					    .min_request_ns = HOLD_NS / 2,
					    .with_wakers = true,
					    .on_long_wait = take_wait,
					    .on_request = take_request,
					    .context = score };
	const struct collector_opts opts = { .kinds = ALL_KINDS,
					     .row_count = DEFAULT_ROW_COUNT,
					     .causes = &causes };
	const struct selection ourselves = { .pids = { { getpid() }, 1 } };
	struct collector *collector = NULL;
	struct selector *selector = NULL;
	struct interval *interval = NULL;
	int result = selector_new(&ourselves, &selector, err);

	if (!result)
		result = collector_new(&opts, selector, &collector, err);
	if (!result && (result = actors_play(&score->truth)))
		error_system(err, result, "start the threads of the scene");
	if (!result)
		result = collector_take_interval(collector, true, &interval, err);
	if (!result)
		*dead_fields = collector_dead_fields(collector);
	interval_free(interval);
	collector_free(collector);
	selector_free(selector);
	return result;
}

static const char *what_is_wrong(const struct score *score)
{
	if (!score->waits)
		return "a planted wait was not seen";
	if (!score->on_its_cpu)
		return "a planted wait was put on the wrong CPU";
	if (!score->by_its_waker)
		return "the waker of a planted wait was not named";
	if (!score->behind_its_waker)
		return "the culprit of a planted wait was not named";
	if (score->truth.has_requests && !score->requests_in_bounds)
		return score->requests ? "a planted request was timed wrongly"
				       : "a planted request was not seen";
	return NULL;
}

int scene_check(struct error *err)
{
	struct score score = { 0 };
	unsigned int dead_fields = 0;
	int result = watch_scene(&score, &dead_fields, err);

	if (result)
		return result;
	if (what_is_wrong(&score))
		return error_fail(err, -EOPNOTSUPP,
				  "%s, so do not trust causes on this kernel; boot another",
				  what_is_wrong(&score));
	snprintf(err->text, sizeof(err->text),
		 "a planted wait's CPU, waker and culprit%s are right%s",
		 score.truth.has_requests ? ", and a request," : "",
		 dead_fields & FIELD_CPU ? "; a thread's CPU is taken from its run queue" : "");
	return 0;
}
