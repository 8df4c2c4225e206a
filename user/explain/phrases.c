/* The pieces that many sentences share. */
#include "explain/sentences.h"

#include <inttypes.h>

#include "base/timestamp.h"

void say_time_of_day(FILE *out, uint64_t realtime_ns, enum time_zone zone)
{
	unsigned int ms = realtime_ns / NS_PER_MS % 86400000;

	if (zone == IN_LOCAL_TIME)
		time_of_day_print(out, realtime_ns, true);
	else
		fprintf(out, "%02u:%02u:%02u.%03u UTC", ms / 3600000, ms / 60000 % 60,
			ms / 1000 % 60, ms % 1000);
}

void say_party(struct sentence *sentence, const struct party *party, uint64_t id)
{
	if (party->processes > 1)
		say(sentence, "%s (%" PRIu64 " processes)", party->comm, party->processes);
	else
		say(sentence, "%s (%" PRIu64 ")", party->comm, id);
	if (*party->place)
		say(sentence, " in %s", party->place);
}

void say_thread(struct sentence *sentence, const struct party *thread)
{
	say_party(sentence, thread, thread->tid);
}

bool say_threads(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (finding->threads > 1)
		say(sentence, "%" PRIu64 " threads, such as ", finding->threads);
	say_thread(sentence, &finding->thread);
	say(sentence, "%s", finding->threads > 1 ? "," : "");
	return finding->threads > 1;
}

void say_effects(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (sentence->has_said_effects)
		return;
	sentence->has_said_effects = true;
	if (finding->induced_ns)
		say(sentence, " Its other threads were blocked for %s because of it.",
		    DURATION(finding->induced_ns));
	if (MAX(finding->request_ns, finding->typical_ns) < SLOW_WAIT_NS)
		return;
	say(sentence, " That was %s of each of the slowest %s", DURATION(finding->request_ns),
	    finding->is_of_streams ? "waits to be read" : "requests");
	if (finding->typical_ns >= SLOW_WAIT_NS)
		say(sentence, ", and %s of a typical one", DURATION(finding->typical_ns));
	say(sentence, ".");
}

static void say_link_state(struct sentence *sentence, const struct named_link *link)
{
	static const char *const phrases[LINK_STATES] = {
		[ACTIVITY_RUNNING] = "been running",
		[ACTIVITY_WAITING] = "waited for a CPU",
		[ACTIVITY_POLL] = "waited on a socket or poll",
		[ACTIVITY_LOCK] = "waited on a lock",
		[ACTIVITY_TIMER] = "slept on a timer",
		[ACTIVITY_DISK] = "waited for the disk",
		[ACTIVITY_MEMORY] = "waited for memory",
		[ACTIVITY_STOPPED] = "been stopped",
		[ACTIVITY_OTHER] = "been blocked",
		[LINK_BACKEND] = "waited for a call",
		[LINK_PIPE] = "waited on a full pipe",
		[LINK_KERNEL_LOCK] = "waited on a kernel lock",
		[LINK_PAUSE] = "been paused by its runtime",
		[LINK_QUEUE] = "been busy with other requests",
		[LINK_NETWORK] = "waited for the network",
		[LINK_INTERNAL] = "kept the request waiting inside its program",
	};
	bool is_waiting = link->activity == ACTIVITY_WAITING;
	const char *phrase = phrases[link->activity];

	if (is_waiting && link->cause == CAUSE_THROTTLED)
		phrase = "been throttled by a CPU quota";
	else if (is_waiting && link->cause == CAUSE_BUDGET)
		phrase = "been out of real-time budget";
	say(sentence, "%s", phrase);
	if (link->peer)
		say(sentence, " to %s", link->peer);
	if (is_waiting && link->cause == CAUSE_CONTENTION) {
		say(sentence, " behind ");
		say_party(sentence, &link->behind, link->behind.pid);
	}
}

void say_links(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	for (size_t i = 0; i < finding->chain_length; i++) {
		const struct named_link *link = &finding->chain[i];

		say(sentence, "%s", i ? ", held up by " : "");
		say_thread(sentence, &link->who);
		say(sentence, "%s%s had ", link->is_shared ? " and others of its pool" : "",
		    i ? ", which" : "");
		say_link_state(sentence, link);
		say(sentence, " for %s", DURATION(link->who.ns));
		if (i)
			say(sentence, " of that");
		else if (finding->chain_ns)
			say(sentence, " out of %s", DURATION(finding->chain_ns));
	}
	say(sentence, ".");
}

void say_object(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (finding->state == LINK_PIPE)
		say(sentence, "on a full pipe or Unix socket");
	else if (finding->state != LINK_KERNEL_LOCK)
		say(sentence, "on a lock");
	else if (!finding->lock || !*finding->lock)
		say(sentence, "on a lock in the kernel");
	else if (strcmp(finding->lock, "mmap_lock"))
		say(sentence, "on a lock in the kernel, in %s()", finding->lock);
	else
		say(sentence, "on mmap_lock, the kernel's lock on its address space");
}

void say_present_holder(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	const struct named_link *holder = finding->chain;

	if (!finding->chain_length)
		return;
	say(sentence, " Its %s is ", finding->state == LINK_PIPE ? "reader" : "holder");
	say_thread(sentence, &holder->who);
	say(sentence, ", which is %s.",
	    holder->activity <= ACTIVITY_WAITING   ? "running"
	    : holder->activity == ACTIVITY_STOPPED ? "stopped or frozen"
	    : holder->activity == ACTIVITY_DISK	   ? "waiting for the disk"
						   : "asleep");
}

void advise_on_holder(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	const struct named_link *root = finding->chain + MAX(finding->chain_length, 1) - 1;

	if (!finding->chain_length)
		advise(sentence, " Take a thread dump, or run again with --stacks.");
	else if (finding->state == LINK_PIPE)
		advise(sentence, " Get %s reading again, or write without blocking.",
		       finding->chain[0].who.comm);
	else if (!root->who.is_own)
		advise(sentence, " Next, run 'wakelat why -p %" PRIu64 "'.", root->who.pid);
	else if (activity_is_imposed(root->activity))
		advise(sentence, " End what holds %s up, or hold no lock across that.",
		       root->who.comm);
	else
		advise(sentence, " Have %s let go sooner; --stacks shows where it does.",
		       root->who.comm);
}
