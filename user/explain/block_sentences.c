/* The findings on threads that were blocked. */
#include "explain/sentences.h"

#include <inttypes.h>

static void say_disk_users(struct sentence *sentence)
{
	const struct disk_detail *disk = &sentence->finding->disk;

	say(sentence, " Others used %s too: ", disk->device);
	for (size_t i = 0; i < disk->user_count; i++) {
		const struct party *user = &disk->users[i];

		say(sentence, "%s", i ? ", " : "");
		if (user->pid)
			say_party(sentence, user, user->pid);
		else
			say(sentence, "%s%s%s", user->comm, *user->place ? " of " : "",
			    user->place);
		say(sentence, " [%.0f%% of its bytes]", 100.0 * user->ns / MAX(disk->bytes, 1));
	}
	say(sentence, ".");
	advise(sentence, " Limit their I/O, or move them to another disk.");
}

void say_disk(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	say(sentence, "It was blocked on disk I/O for %s%s", DURATION(finding->ns),
	    finding->is_summed ? ", summed over its threads" : "");
	if (*finding->disk.syscall)
		say(sentence, ", mostly in %s()", finding->disk.syscall);
	if (finding->ns && finding->slow_ns >= MINOR_SHARE * finding->ns)
		say(sentence, ", %.0f%% of that in blocks of 10ms or more",
		    100.0 * finding->slow_ns / finding->ns);
	say(sentence, ".");
	if (finding->is_short_of_memory) {
		say(sentence, " It is short of memory too, which may be why it reads.");
		advise(sentence, " Give it more memory first.");
	} else if (finding->disk.user_count) {
		say_disk_users(sentence);
	} else {
		advise(sentence, " Look at %s, at its cgroup's I/O limits,",
		       *finding->disk.device ? finding->disk.device : "the device");
		say(sentence, " and at whether its data fits in memory.");
	}
}

void say_memory(struct sentence *sentence)
{
	say(sentence, "It spent %s%s in reclaim or waiting for pages to be read back.",
	    DURATION(sentence->finding->ns),
	    sentence->finding->is_summed ? ", summed over its threads," : "");
	advise(sentence, " Raise its memory limit, or free memory on the machine.");
}

static void say_chain(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	bool are_several = finding->threads > 1;

	say(sentence, "%" PRIu64 " %s blocked ", finding->threads,
	    are_several ? "threads were" : "thread was");
	if (finding->state >= ACTIVITIES) {
		say_object(sentence);
		say(sentence, finding->state == LINK_PIPE ? " " : ", ");
	}
	say(sentence, finding->count > 1 ? "for up to %s at a time" : "for %s",
	    DURATION(finding->longest_ns));
	if (finding->chain_length) {
		say(sentence, " until %s woke %s. ", finding->chain[0].who.comm,
		    are_several ? "them" : "it");
		say_links(sentence);
	} else {
		say(sentence, ", by too many different threads to name one.");
	}
	advise_on_holder(sentence);
}

static void say_requests_blocked(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	say_waited(sentence);
	say(sentence, " ");
	say_object(sentence);
	say(sentence, ".");
	if (finding->chain_length) {
		say(sentence, " Its %s ", finding->state == LINK_PIPE ? "reader" : "holder");
		say_links(sentence);
	}
	advise_on_holder(sentence);
}

static void say_open_block(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	bool are_several = say_threads(sentence);

	say(sentence, " %s still blocked ", are_several ? "are" : "is");
	say_object(sentence);
	say(sentence, "%s after %s or more.", finding->state == LINK_KERNEL_LOCK ? "," : "",
	    DURATION(finding->longest_ns));
	if (!finding->chain_length && finding->state != LINK_PIPE)
		say(sentence, " Its holder will be known only when it lets go.");
	say_present_holder(sentence);
	if (finding->chain_length)
		advise_on_holder(sentence);
	else
		advise(sentence, finding->state == LINK_PIPE
					 ? " Look for its reader, as with lsof."
					 : " Take a thread dump, and look for a deadlock.");
}

static void say_stopped(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (finding->chain_length) {
		say(sentence, "It was stopped or frozen for %s, until ",
		    DURATION(finding->longest_ns));
		say_thread(sentence, &finding->chain[0].who);
		say(sentence, " let it go on.");
		advise(sentence, " Find out why that program stops it.");
		return;
	}
	if (finding->threads && !finding->count) {
		bool are_several = say_threads(sentence);

		say(sentence, " %s still stopped after %s or more,", are_several ? "are" : "is",
		    DURATION(finding->longest_ns));
	} else {
		say(sentence, "It was stopped for %s in all,", DURATION(finding->ns));
	}
	say(sentence, " by a signal, a debugger or a cgroup's freezer.");
	advise(sentence, " Find out who does that, and continue or thaw it.");
}

void say_blocked(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (finding->state == ACTIVITY_STOPPED)
		say_stopped(sentence);
	else if (finding->is_from_requests)
		say_requests_blocked(sentence);
	else if (finding->count)
		say_chain(sentence);
	else
		say_open_block(sentence);
}
