/* The findings that only requests show. */
#include "explain/sentences.h"

#include <inttypes.h>

#include "explain/names.h"
#include "explain/parts.h"

static const char *waiters(const struct finding *finding)
{
	return finding->is_of_streams ? "Bytes on its streams" : "Requests";
}

static const char *peer_of(const struct finding *finding)
{
	return finding->peer && strcmp(finding->peer, "other") ? finding->peer : "a peer";
}

static void say_how_often(struct sentence *sentence)
{
	if (sentence->finding->count > 1)
		say(sentence, ", %" PRIu64 " times,", sentence->finding->count);
}

void say_waited(struct sentence *sentence)
{
	say(sentence, "%s waited up to %s", waiters(sentence->finding),
	    DURATION(sentence->finding->longest_ns));
}

void say_long_run(struct sentence *sentence)
{
	say_waited(sentence);
	say_how_often(sentence);
	say(sentence, " while ");
	say_thread(sentence, &sentence->finding->thread);
	say(sentence, " ran without coming back for input.");
	advise(sentence, " Split that work, or move it to another thread.");
	say(sentence, " --stacks shows where it is.");
}

void say_pause(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	const struct named_link *root =
		finding->chain_length ? &finding->chain[finding->chain_length - 1] : NULL;

	say(sentence, "Its runtime stopped its threads for up to %s",
	    DURATION(finding->longest_ns));
	if (finding->count > 1)
		say(sentence, ", %" PRIu64 " times", finding->count);
	say(sentence, ", as for a garbage collection.");
	if (root) {
		say(sentence, " Meanwhile ");
		say_links(sentence);
	}
	if (root && root->activity == ACTIVITY_WAITING)
		advise(sentence, " Give the collector more CPU time, or let it do less at once.");
	else
		advise(sentence,
		       " Look at the runtime's log of collections, and at its heap's size.");
}

void say_saturated(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	const struct queue *queue = &finding->queue;

	say(sentence, "%s queued for up to %s", waiters(finding), DURATION(finding->longest_ns));
	if (queue->depth)
		say(sentence, ", about %" PRIu64 " at a time,", queue->depth);
	if (queue->cpus)
		say(sentence,
		    queue->cpus > 1 ? " as all %" PRIu64 " of its CPUs were"
				    : " as its %" PRIu64 " CPU was",
		    queue->cpus);
	else
		say(sentence,
		    queue->workers > 1 ? " as all %" PRIu64 " of its workers were"
				       : " as its one worker was",
		    queue->workers);
	say(sentence, " busy with other requests");
	say(sentence, finding->state == LINK_BACKEND	 ? ", waiting for their calls."
		      : finding->state == ACTIVITY_TIMER ? ", sleeping for them."
		      : finding->state == LINK_INTERNAL	 ? ", or waiting for other clients."
							 : ".");
	advise(sentence, " Add %s, or make each request cheaper.",
	       queue->cpus ? "CPUs" : "workers");
}

void say_work(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	say(sentence,
	    "Requests' own work took %s of CPU time in a typical one, and %s in the slowest.",
	    DURATION(finding->typical_ns), DURATION(finding->request_ns));
	sentence->has_said_effects = true;
	say(sentence, " Profile the handler; --stacks shows where it was.");
}

void say_backend(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	say_waited(sentence);
	say(sentence, " for calls to %s.", peer_of(finding));
	if (!finding->chain_length) {
		advise(sentence, " Look at that backend, and at the way to it.");
		return;
	}
	say(sentence, " There, ");
	say_links(sentence);
	/* A helper is gone by the time that anyone asks. */
	if (!strcmp(peer_of(finding), HELPER_PEER))
		advise(sentence, " Make that quicker, or answer without waiting for it.");
	else
		advise(sentence, " Next, run 'wakelat why -p %" PRIu64 "'.",
		       finding->chain[finding->chain_length - 1].who.pid);
}

void say_network(struct sentence *sentence)
{
	static const char *const words[HOLD_REASONS][2] = {
		[HOLD_CONGESTION] = { "by TCP's pace, or a full queue on the way out",
				      "Look at the path with 'ss -ti', and at the size of what is "
				      "sent." },
		[HOLD_RETRANSMISSION] = { "as packets had to be sent again",
					  "Look for loss on the path, or a full backlog at the "
					  "peer." },
		[HOLD_NAGLE] = { "by Nagle's rule, until the peer's delayed ACK came",
				 "Set TCP_NODELAY, or write each message in one call." },
		[HOLD_WINDOW] = { "as the peer's receive window was full",
				  "The peer reads too slowly: look there." },
	};
	const struct finding *finding = sentence->finding;

	say(sentence, "Data for %s was held up for up to %s, %s.", peer_of(finding),
	    DURATION(finding->longest_ns), words[finding->hold_reason][0]);
	advise(sentence, " %s", words[finding->hold_reason][1]);
}

void say_internal(struct sentence *sentence)
{
	say_waited(sentence);
	if (sentence->finding->state == ACTIVITY_TIMER)
		say(sentence, " while their threads slept on timers.");
	else
		say(sentence, " inside the program, while no thread did anything for them.");
	say_effects(sentence);
	say(sentence, " A long poll looks the same.");
	advise(sentence, " Look at the program's own locks, pools and sleeps.");
}

static void say_what_threads_are_in(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	static const char *const phrases[LINK_STATES] = {
		[ACTIVITY_RUNNING] = "is running",
		[ACTIVITY_WAITING] = "is waiting for a CPU",
		[ACTIVITY_POLL] = "is waiting for something other than its client, such as a lock",
		[ACTIVITY_TIMER] = "is asleep on a timer",
		[ACTIVITY_DISK] = "is waiting for the disk",
		[ACTIVITY_MEMORY] = "is waiting for memory",
		[ACTIVITY_STOPPED] = "is stopped or frozen",
		[ACTIVITY_OTHER] = "is blocked in the kernel",
	};

	say(sentence, " ");
	say_thread(sentence, &finding->thread);
	if (phrases[finding->state]) {
		say(sentence, " %s.", phrases[finding->state]);
		return;
	}
	say(sentence, " is waiting ");
	say_object(sentence);
	say(sentence, ".");
	say_present_holder(sentence);
}

void say_unanswered(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	sentence->has_said_effects = true;
	say(sentence, "%" PRIu64 " %s no answer, %sfor %s%s.", finding->count,
	    finding->count > 1 ? "requests have had" : "request has had",
	    finding->count > 1 ? "the oldest " : "", finding->is_older ? "at least " : "",
	    DURATION(finding->longest_ns));
	if (finding->threads) {
		say_what_threads_are_in(sentence);
		if (finding->chain_length)
			advise_on_holder(sentence);
		else if (finding->state == ACTIVITY_POLL || finding->state == ACTIVITY_LOCK)
			say(sentence,
			    " Ask the program who holds it: its table of locks, or a thread dump.");
		else if (finding->state == ACTIVITY_STOPPED)
			say(sentence, " Continue or thaw it.");
		else
			say(sentence,
			    " Look at where that thread is, with a thread dump or a profiler.");
	} else if (finding->state == LINK_BACKEND) {
		say(sentence, " A call to %s, made for it, has had none either. Look there.",
		    peer_of(finding));
	} else {
		say(sentence, " No thread of it was seen to work on that.");
		say(sentence, " Take a thread dump, and look for a deadlock or an empty pool.");
	}
}
