#include "explain/sentences.h"

#include <inttypes.h>

#include "base/timestamp.h"
#include "explain/interval.h"

#define say(sentence, ...) fprintf((sentence)->out, __VA_ARGS__)
#define DURATION(ns) format_duration(ns).text

void say_time_of_day(FILE *out, uint64_t realtime_ns, enum time_zone zone)
{
	unsigned int ms = realtime_ns / NS_PER_MS % 86400000;

	if (zone == IN_LOCAL_TIME)
		time_of_day_print(out, realtime_ns, true);
	else
		fprintf(out, "%02u:%02u:%02u.%03u UTC", ms / 3600000, ms / 60000 % 60,
			ms / 1000 % 60, ms % 1000);
}

static void say_party(struct sentence *sentence, const struct party *party, uint64_t id)
{
	if (party->processes > 1)
		say(sentence, "%s (%" PRIu64 " processes)", party->comm, party->processes);
	else
		say(sentence, "%s (%" PRIu64 ")", party->comm, id);
	if (*party->place)
		say(sentence, " in %s", party->place);
}

static void say_thread(struct sentence *sentence, const struct party *thread)
{
	say_party(sentence, thread, thread->tid);
}

static void say_culprits(struct sentence *sentence)
{
	const struct holders *holders = &sentence->finding->holders;
	const struct party *names = holders->names;
	size_t count = holders->name_count;

	while (count > 1 && names[count - 1].ns < MINOR_SHARE * holders->ns)
		count--;
	for (size_t i = 0; i < count; i++) {
		say(sentence, "%s", !i ? "" : i == count - 1 ? " and " : ", ");
		say_party(sentence, &names[i], names[i].pid);
		if (names[0].ns < SOLE_CULPRIT_SHARE * holders->ns)
			say(sentence, " [%.0f%%]", 100.0 * names[i].ns / holders->ns);
	}
	say(sentence, ".");
}

static void say_culprits_and_remedy(struct sentence *sentence)
{
	const struct party *first = sentence->finding->holders.names;

	say_culprits(sentence);
	if (!sentence->finding->holders.name_count)
		return;
	if (policy_is_real_time(first->policy)) {
		say(sentence,
		    " %s is real-time (%s), so weights and nice values do not hold it back:",
		    first->comm, sched_policy_name(first->policy));
		say(sentence, " lower its priority, or keep it off this program's CPUs.");
	} else if (first->is_own) {
		say(sentence, " Run fewer threads at once, or give the program more CPUs.");
	} else {
		say(sentence, " Limit or move %s, or raise this program's CPU weight.",
		    first->comm);
	}
}

static void say_sources(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	for (size_t i = 0; i < MIN(finding->main_sources, finding->source_count); i++)
		say(sentence, "%s%s", i ? ", " : ": ", finding->sources[i]);
	say(sentence, ".");
}

static void say_caveat(struct sentence *sentence)
{
	if (sentence->finding->caveats & CAVEAT_SCHED_EXT)
		say(sentence, " A sched_ext scheduler is loaded, whose queues cannot be seen.");
	else if (sentence->finding->caveats & CAVEAT_CORE_SCHEDULING)
		say(sentence,
		    " Core scheduling is on, and may have kept its CPU idle for a sibling.");
}

/* What a starved or stalled thread was kept from its CPU by. */
static void say_long_cause(struct sentence *sentence)
{
	switch (sentence->finding->cause) {
	case CAUSE_CONTENTION:
		say(sentence, ", behind ");
		say_culprits_and_remedy(sentence);
		return;
	case CAUSE_INTERRUPTS:
		say(sentence, ", while interrupt handlers had its CPU");
		say_sources(sentence);
		return;
	case CAUSE_STEAL:
		say(sentence, ", while the hypervisor had its CPU.");
		return;
	case CAUSE_IDLE:
		say(sentence, ", while its CPU was slow to leave idle.");
		return;
	case CAUSE_BUDGET:
		say(sentence, ", while its real-time or deadline budget was used up.");
		return;
	default:
		say(sentence, ". Who had the CPU was not seen for most of that time.");
		say_caveat(sentence);
	}
}

void say_starved(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (finding->threads > 1)
		say(sentence, "%" PRIu64 " threads are starved. ", finding->threads);
	say_thread(sentence, &finding->thread);
	say(sentence, " is still waiting for a CPU after %s", DURATION(finding->longest_ns));
	say_long_cause(sentence);
}

void say_stall(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (finding->count > 1)
		say(sentence, "It stalled %s%" PRIu64 " times. The longest time, a",
		    finding->count == INCIDENTS_KEPT ? "at least " : "", finding->count);
	else
		say(sentence, "It stalled once: a");
	say(sentence, " thread waited %s for a CPU, until ", DURATION(finding->longest_ns));
	say_time_of_day(sentence->out, finding->realtime_ns, sentence->zone);
	say_long_cause(sentence);
}

static void say_share(struct sentence *sentence, const char *opening)
{
	const struct finding *finding = sentence->finding;

	say(sentence, "%s %s, %.0f%% of the time that it wanted a CPU", opening,
	    DURATION(finding->ns),
	    100.0 * finding->ns / MAX(MAX(finding->wanted_ns, finding->ns), 1));
}

void say_neighbours(struct sentence *sentence)
{
	say_share(sentence, "It waited");
	say(sentence, ", behind ");
	say_culprits_and_remedy(sentence);
}

void say_own_threads(struct sentence *sentence)
{
	say_share(sentence, "It waited");
	say(sentence, ", behind its own threads: ");
	say_culprits_and_remedy(sentence);
}

static void say_cpus(struct sentence *sentence, const uint64_t cpus[AFFINITY_WORDS])
{
	const char *comma = "CPU ";

	for (unsigned int cpu = 0; cpu < 64 * AFFINITY_WORDS; cpu++) {
		if (!has_cpu(cpus, cpu))
			continue;
		if (!has_cpu(cpus, cpu - 1))
			say(sentence, "%s%u", comma, cpu);
		else if (!has_cpu(cpus, cpu + 1))
			say(sentence, "-%u", cpu);
		comma = ",";
	}
}

void say_pinned(struct sentence *sentence)
{
	say(sentence, "It is pinned to ");
	say_cpus(sentence, sentence->finding->cpus);
	say(sentence, ", and queued there for %s while ", DURATION(sentence->finding->ns));
	say_cpus(sentence, sentence->finding->idle_cpus);
	say(sentence, " had room. Widen its affinity or its cpuset.");
}

static void say_quota_advice(struct sentence *sentence, const struct quota *quota)
{
	double period_ns = MAX(quota->period_ns, 1);

	if (quota->suggested_ns) {
		say(sentence, " A quota of %s (%.2f CPUs)",
		    format_exact_duration(quota->suggested_ns).text,
		    quota->suggested_ns / period_ns);
		say(sentence, " would have ended nearly all of the throttling.");
	} else if (quota->pace_ns) {
		say(sentence, " The demand has no visible top: it ran at %.1f CPUs",
		    quota->pace_ns / period_ns);
		say(sentence, " until the quota was gone, in %" PRIu64 " of %" PRIu64 " periods.",
		    quota->throttled_periods, quota->periods);
		say(sentence, " Raise the quota and look again, or cut the work.");
	} else if (quota->periods >= FEWEST_QUOTA_PERIODS) {
		say(sentence, " Too little throttling was seen to suggest a quota.");
	} else {
		say(sentence, " Too few periods were seen to suggest a quota; look for longer.");
	}
}

void say_throttled(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	const struct quota *quota = &finding->quota;

	say(sentence, "It was throttled for %s by ", DURATION(finding->ns));
	if (!quota->cgroup) {
		say(sentence, "a CPU quota; whose, was not seen.");
		return;
	}
	say(sentence, "the CPU quota of %s, which is %s in each %s.", quota->cgroup,
	    format_exact_duration(quota->quota_ns).text,
	    format_exact_duration(quota->period_ns).text);
	if (finding->holders.name_count) {
		say(sentence, " The quota was used by ");
		say_culprits(sentence);
		if (!finding->holders.names[0].is_own)
			say(sentence,
			    " So another program uses it up: limit that one, or move it out.");
	}
	say_quota_advice(sentence, quota);
}

void say_budget(struct sentence *sentence)
{
	say(sentence, "It was kept off its CPU for %s,", DURATION(sentence->finding->ns));
	say(sentence, " as its real-time or deadline budget was used up.");
	say(sentence, " A higher priority will not help: let it sleep more,");
	say(sentence, " or raise a deadline thread's runtime,");
	say(sentence, " or else kernel.sched_rt_runtime_us or its cgroup's cpu.rt_runtime_us.");
	say(sentence, " From Linux 6.12 the fair server also reserves 5%% for ordinary threads.");
}

void say_interrupts(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	say_share(sentence, "Interrupt handlers took");
	say_sources(sentence);
	if (finding->source_count && !strcmp(finding->sources[0], "NET_RX"))
		say(sentence,
		    " Steer packets to other CPUs (IRQ affinity, RPS), or move the program.");
	else
		say(sentence, " Move those interrupts or the program to other CPUs.");
}

void say_steal(struct sentence *sentence)
{
	say_share(sentence, "The hypervisor took");
	say(sentence, " (steal time). Nothing in this machine is to blame:");
	say(sentence, " look at its host, or at its CPU credits.");
}

void say_idle_exit(struct sentence *sentence)
{
	say_share(sentence, "Waking idle CPUs took");
	say(sentence, ". Limit their sleep states, or look at the hypervisor.");
}

void say_unknown(struct sentence *sentence)
{
	say_share(sentence, "It waited");
	say(sentence, ", for a cause that was not seen.");
	say_caveat(sentence);
}

void say_disk(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	say(sentence, "It was blocked on disk I/O for %s", DURATION(finding->ns));
	if (finding->ns && finding->slow_ns >= MINOR_SHARE * finding->ns)
		say(sentence, ", %.0f%% of that in blocks of 10ms or more",
		    100.0 * finding->slow_ns / finding->ns);
	if (finding->is_short_of_memory) {
		say(sentence, ". It is short of memory too, which may be why it reads.");
		return;
	}
	say(sentence, ". Look at the device, at its cgroup's I/O limits,");
	say(sentence, " and at whether its data fits in memory.");
}

void say_memory(struct sentence *sentence)
{
	say(sentence, "It spent %s in reclaim or waiting for pages to be read back.",
	    DURATION(sentence->finding->ns));
	say(sentence, " Raise its memory limit, or free memory on the machine.");
}

/* "3 threads, such as worker (17)," or "worker (17)". Returns whether they are several. */
static bool say_threads(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (finding->threads > 1)
		say(sentence, "%" PRIu64 " threads, such as ", finding->threads);
	say_thread(sentence, &finding->thread);
	say(sentence, "%s", finding->threads > 1 ? "," : "");
	return finding->threads > 1;
}

void say_cpu_bound(struct sentence *sentence)
{
	say_threads(sentence);
	say(sentence, " ran nearly all the time, so its own work or spinning is the limit.");
	say(sentence, " Profile it, as with 'perf top -t %" PRIu64 "'.",
	    sentence->finding->thread.tid);
}

static void say_link_state(struct sentence *sentence, const struct named_link *link)
{
	static const char *const phrases[ACTIVITIES] = {
		"been running",	     "waited for a CPU", "waited on a socket or poll",
		"waited on a lock",  "slept on a timer", "waited for the disk",
		"waited for memory", "been stopped",	 "been blocked",
	};
	bool is_waiting = link->activity == ACTIVITY_WAITING;
	const char *phrase = phrases[link->activity];

	if (is_waiting && link->cause == CAUSE_THROTTLED)
		phrase = "been throttled by a CPU quota";
	else if (is_waiting && link->cause == CAUSE_BUDGET)
		phrase = "been out of real-time budget";
	say(sentence, "%s for %s", phrase, DURATION(link->who.ns));
	if (is_waiting && link->cause == CAUSE_CONTENTION) {
		say(sentence, ", behind ");
		say_party(sentence, &link->behind, link->behind.pid);
	}
}

static void say_chain(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	bool are_several = finding->threads > 1;

	say(sentence, "%" PRIu64 " %s blocked for ", finding->threads,
	    are_several ? "threads were" : "thread was");
	say(sentence, finding->count > 1 ? "up to %s at a time" : "%s",
	    DURATION(finding->longest_ns));
	if (!finding->chain_length) {
		say(sentence, ", by too many different threads to name one.");
		return;
	}
	for (size_t i = 0; i < finding->chain_length; i++) {
		say(sentence, i ? ", held up by " : " until ");
		say_thread(sentence, &finding->chain[i].who);
		if (i)
			say(sentence, ", which had ");
		else
			say(sentence, " woke %s. That thread had ", are_several ? "them" : "it");
		say_link_state(sentence, &finding->chain[i]);
	}
	say(sentence, ".");
}

static void say_stopped(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (finding->chain_length) {
		say(sentence, "It was stopped or frozen for %s, until ",
		    DURATION(finding->longest_ns));
		say_thread(sentence, &finding->chain[0].who);
		say(sentence, " let it go on.");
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
}

void say_blocked(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;

	if (finding->state == ACTIVITY_STOPPED) {
		say_stopped(sentence);
	} else if (finding->count) {
		say_chain(sentence);
	} else {
		bool are_several = say_threads(sentence);

		say(sentence, " %s still blocked on a lock after %s or more.",
		    are_several ? "are" : "is", DURATION(finding->longest_ns));
		say(sentence, " Its holder will be known only when it lets go.");
	}
}

void say_no_match(struct sentence *sentence)
{
	say(sentence, "%s", sentence->finding->reason);
}
