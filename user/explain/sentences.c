/* The findings on waits for a CPU. */
#include "explain/sentences.h"

#include <inttypes.h>

#include "explain/interval.h"

static void say_culprits(struct sentence *sentence)
{
	const struct holders *holders = &sentence->finding->holders;
	const struct party *names = holders->names;
	size_t count = holders->name_count;

	say(sentence, "%s", count ? "" : "other threads");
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
	if (!sentence->finding->holders.name_count) {
		advise(sentence, " Look for longer, to see behind whom.");
	} else if (policy_is_real_time(first->policy)) {
		advise(sentence,
		       " %s is real-time (%s), so weights and nice values do not hold it back:",
		       first->comm, sched_policy_name(first->policy));
		say(sentence, " lower its priority, or keep it off this program's CPUs.");
	} else if (first->is_own) {
		advise(sentence, " Run fewer threads at once, or give the program more CPUs.");
	} else if (sentence->finding->holds_up_culprit) {
		advise(sentence, " It holds %s up in turn: give this program CPUs of its own.",
		       first->comm);
	} else if (sentence->finding->is_idle_class) {
		advise(sentence, " It has asked to come last, by cpu.idle or SCHED_IDLE, so no "
				 "weight helps:");
		say(sentence, " turn that off, or move %s.", first->comm);
	} else {
		advise(sentence, " Limit or move %s, or raise this program's CPU weight.",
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
	advise(sentence, " 'wakelat record' shows what its CPUs did.");
}

static void advise_on_cause(struct sentence *sentence, enum cause cause)
{
	const struct finding *finding = sentence->finding;

	if (cause == CAUSE_STEAL) {
		advise(sentence, " Nothing in this machine is to blame: look at its host, or at "
				 "its CPU credits.");
	} else if (cause == CAUSE_IDLE) {
		advise(sentence, " Limit the CPUs' sleep states, or look at the hypervisor.");
	} else if (cause == CAUSE_BUDGET) {
		advise(sentence, " A higher priority will not help: let it sleep more,");
		say(sentence, " or raise a deadline thread's runtime,");
		say(sentence,
		    " or else kernel.sched_rt_runtime_us or its cgroup's cpu.rt_runtime_us.");
	} else if (finding->source_count && !strcmp(finding->sources[0], "NET_RX")) {
		advise(sentence,
		       " Steer packets to other CPUs (IRQ affinity, RPS), or move the program.");
	} else {
		advise(sentence, " Move those interrupts or the program to other CPUs.");
	}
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
		break;
	case CAUSE_STEAL:
		say(sentence, ", while the hypervisor had its CPU.");
		break;
	case CAUSE_IDLE:
		say(sentence, ", while its CPU was slow to leave idle.");
		break;
	case CAUSE_BUDGET:
		say(sentence, ", while its real-time or deadline budget was used up.");
		break;
	default:
		say(sentence, ". Who had the CPU was not seen for most of that time.");
		say_caveat(sentence);
		return;
	}
	advise_on_cause(sentence, sentence->finding->cause);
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

	say(sentence, "%s %s%s, %.0f%% of the time that it wanted a CPU", opening,
	    DURATION(finding->ns), finding->is_summed ? ", summed over its threads" : "",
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

	say_effects(sentence);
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
		say(sentence,
		    " Too little throttling was seen to suggest a quota; raise it a little.");
	} else {
		say(sentence, " Too few periods were seen to suggest a quota; look for longer.");
	}
}

void say_throttled(struct sentence *sentence)
{
	const struct finding *finding = sentence->finding;
	const struct quota *quota = &finding->quota;

	say(sentence, "It was throttled for %s%s by ", DURATION(finding->ns),
	    finding->is_summed ? ", summed over its threads," : "");
	if (!quota->cgroup) {
		say(sentence, "a CPU quota; whose, was not seen.");
		advise(sentence, " Look at cpu.stat of its cgroups.");
		return;
	}
	say(sentence, "the CPU quota of %s, which is %s in each %s", quota->cgroup,
	    format_exact_duration(quota->quota_ns).text,
	    format_exact_duration(quota->period_ns).text);
	if (quota->burst_ns)
		say(sentence, ", with a burst of %s", format_exact_duration(quota->burst_ns).text);
	say(sentence, ".");
	if (finding->holders.name_count) {
		say(sentence, " The quota was used by ");
		say_culprits(sentence);
		if (!finding->holders.names[0].is_own)
			say(sentence,
			    " So another program uses it up: limit that one, or move it out.");
	}
	say_quota_advice(sentence, quota);
	if (quota->other_cgroup)
		say(sentence, " The quota of %s must rise with it.", quota->other_cgroup);
}

void say_budget(struct sentence *sentence)
{
	say(sentence, "It was kept off its CPU for %s,", DURATION(sentence->finding->ns));
	say(sentence, " as its real-time or deadline budget was used up.");
	say(sentence, " From Linux 6.12 the fair server also reserves 5%% for ordinary threads.");
	advise_on_cause(sentence, CAUSE_BUDGET);
}

void say_interrupts(struct sentence *sentence)
{
	say_share(sentence, "Interrupt handlers took");
	say_sources(sentence);
	advise_on_cause(sentence, CAUSE_INTERRUPTS);
}

void say_steal(struct sentence *sentence)
{
	say_share(sentence, "The hypervisor took");
	say(sentence, " (steal time).");
	advise_on_cause(sentence, CAUSE_STEAL);
}

void say_idle_exit(struct sentence *sentence)
{
	say_share(sentence, "Waking idle CPUs took");
	say(sentence, ".");
	advise_on_cause(sentence, CAUSE_IDLE);
}

void say_unknown(struct sentence *sentence)
{
	if (sentence->finding->request_ns > sentence->finding->ns) {
		say(sentence, "Requests were held up by something that was not seen.");
	} else {
		say_share(sentence, "It waited");
		say(sentence, ", for a cause that was not seen.");
	}
	say_caveat(sentence);
}

void say_cpu_bound(struct sentence *sentence)
{
	say_threads(sentence);
	say(sentence, " ran nearly all the time, so its own work or spinning is the limit.");
	advise(sentence, " Profile it, as with 'perf top -t %" PRIu64 "'.",
	       sentence->finding->thread.tid);
}

void say_no_match(struct sentence *sentence)
{
	say(sentence, "%s", sentence->finding->reason);
}
