#include "explain/sentences.h"

#include <inttypes.h>

#include "base/clock.h"
#include "logs_abi.h"
#include "sys/interrupts.h"
#include "base/timestamp.h"
#include "explain/culprits.h"

enum {
	CULPRITS_IN_A_SENTENCE = 3
};

const char *const activity_names[ACTIVITIES] = {
	"running", "waiting", "poll", "lock", "timer", "disk", "memory", "stopped", "other",
};

struct writer {
	FILE *out;
	const struct report *report;
	const struct summary *summary;
	const struct finding *finding;
	struct workloads *workloads;
	bool failed;
};

#define say(writer, ...) fprintf((writer)->out, __VA_ARGS__)
#define DURATION(ns) format_duration(ns).text

const char *link_state_name(const struct named_link *link)
{
	return link->activity == ACTIVITY_WAITING ? cause_names[link->cause]
						  : activity_names[link->activity];
}

uint64_t stall_realtime_ns(const struct report *report)
{
	return realtime_at(report->summary.stalls->longest.end_ns);
}

struct sources report_sources(const struct report *report)
{
	struct sources sources = report->summary.interrupters;

	sources_add_all(&sources, &report->summary.blame.sources, 1);
	return sources;
}

/* The finding's own time, without that of the threads that were blocked because of it. */
static uint64_t direct_ns(const struct writer *writer)
{
	return writer->finding->ns - writer->finding->induced_ns;
}

static void say_holder(struct writer *writer, const struct holder_key *key, uint32_t processes)
{
	const char *place = key->is_own ? NULL : holder_place(key, writer->workloads);

	say(writer, processes > 1 ? "%s (%u processes)" : "%s (%u)", key->comm,
	    processes > 1 ? processes : key->pid);
	if (place)
		say(writer, " in %s", place);
}

static void say_thread(struct writer *writer, const struct identity *who)
{
	struct holder_key key =
		holder_key_of(who, who->is_selected && !writer->report->reports->opts.keys.count);

	key.pid = who->tid;
	say_holder(writer, &key, 1);
}

/* Those with a tenth of the time or more. Returns the first. */
static struct holder_key say_culprits(struct writer *writer, const struct blame *blame)
{
	struct culprit culprits[CULPRITS_IN_A_SENTENCE] = { 0 };
	int count = culprits_of(blame, culprits, ARRAY_SIZE(culprits));
	uint64_t total_ns = blame->ns[CAUSE_CONTENTION];

	writer->failed |= count < 0;
	while (count > 1 && 10 * culprits[count - 1].ns < total_ns)
		count--;
	for (int i = 0; i < count; i++) {
		say(writer, "%s", !i ? "" : i == count - 1 ? " and " : ", ");
		say_holder(writer, &culprits[i].key, culprits[i].processes);
		if (culprits[0].ns < 0.9 * total_ns)
			say(writer, " [%.0f%%]", 100.0 * culprits[i].ns / total_ns);
	}
	return culprits[0].key;
}

static void say_remedy(struct writer *writer, const struct holder_key *first)
{
	if (policy_is_real_time(first->policy))
		say(writer,
		    " %s is real-time (%s), so weights and nice values do not hold it back: lower "
		    "its priority, or keep it off this program's CPUs.",
		    first->comm, sched_policy_name(first->policy));
	else if (first->is_own)
		say(writer, " Run fewer threads at once, or give the program more CPUs.");
	else
		say(writer, " Limit or move %s, or raise this program's CPU weight.", first->comm);
}

static void say_sources(struct writer *writer, const struct sources *sources)
{
	for (size_t i = 0; i < MAX_SOURCES && 10 * sources->items[i].ns > sources->items[0].ns; i++)
		say(writer, "%s%s", i ? ", " : "", interrupt_name(sources->items[i].source).text);
}

static void say_unknown_reason(struct writer *writer)
{
	unsigned int caveats = writer->report->reports->interval->caveats;

	if (caveats & CAVEAT_SCHED_EXT)
		say(writer, " A sched_ext scheduler is loaded, whose queues cannot be seen.");
	else if (caveats & CAVEAT_CORE_SCHEDULING)
		say(writer,
		    " Core scheduling is on, and may have kept its CPU idle for a sibling.");
}

/* What a starved or stalled thread was kept from its CPU by. */
static void say_long_cause(struct writer *writer)
{
	const struct blame *blame = &writer->finding->behind;
	struct holder_key first;

	switch (blame_cause(blame)) {
	case CAUSE_CONTENTION:
		say(writer, ", behind ");
		first = say_culprits(writer, blame);
		say(writer, ".");
		say_remedy(writer, &first);
		return;
	case CAUSE_INTERRUPTS:
		say(writer, ", while interrupt handlers had its CPU: ");
		say_sources(writer, &blame->sources);
		say(writer, ".");
		return;
	case CAUSE_STEAL:
		say(writer, ", while the hypervisor had its CPU.");
		return;
	case CAUSE_IDLE:
		say(writer, ", while its CPU was slow to leave idle.");
		return;
	default:
		say(writer, ". Who had the CPU was not seen for most of that time.");
		say_unknown_reason(writer);
	}
}

static void say_starved(struct writer *writer)
{
	const struct thread_tally *starved = &writer->summary->starved;

	if (starved->threads > 1)
		say(writer, "%u threads are starved. ", starved->threads);
	say_thread(writer, &starved->most);
	say(writer, " is still waiting for a CPU after %s", DURATION(starved->most_ns));
	say_long_cause(writer);
}

static void say_stall(struct writer *writer)
{
	const struct stalls *stalls = writer->summary->stalls;

	if (stalls->incident_count > 1)
		say(writer, "It stalled %s%u times. The longest time, a",
		    stalls->incident_count == INCIDENTS_KEPT ? "at least " : "",
		    stalls->incident_count);
	else
		say(writer, "It stalled once: a");
	say(writer, " thread waited %s for a CPU, until ",
	    DURATION(stalls->longest.end_ns - stalls->longest.start_ns));
	time_of_day_print(writer->out, stall_realtime_ns(writer->report), true);
	say_long_cause(writer);
}

static void say_share(struct writer *writer)
{
	const uint64_t *ns = writer->summary->ns;

	say(writer, "%s, %.0f%% of the time that it wanted a CPU", DURATION(direct_ns(writer)),
	    MIN(100.0, 100.0 * direct_ns(writer) / (ns[ACTIVITY_RUNNING] + ns[ACTIVITY_WAITING])));
}

static void say_contention(struct writer *writer)
{
	struct holder_key first;

	say(writer, "It waited ");
	say_share(writer);
	say(writer, writer->finding->kind == FINDING_OWN_THREADS ? ", behind its own threads: "
								 : ", behind ");
	first = say_culprits(writer, &writer->finding->behind);
	say(writer, ".");
	say_remedy(writer, &first);
}

static bool has_cpu(const uint64_t cpus[AFFINITY_WORDS], unsigned int cpu)
{
	return cpu < 64 * AFFINITY_WORDS && cpus[cpu / 64] >> cpu % 64 & 1;
}

static void say_cpus(struct writer *writer, const uint64_t cpus[AFFINITY_WORDS])
{
	const char *comma = "CPU ";

	for (unsigned int cpu = 0; cpu < 64 * AFFINITY_WORDS; cpu++) {
		if (!has_cpu(cpus, cpu))
			continue;
		if (!has_cpu(cpus, cpu - 1))
			say(writer, "%s%u", comma, cpu);
		else if (!has_cpu(cpus, cpu + 1))
			say(writer, "-%u", cpu);
		comma = ",";
	}
}

static void say_pinned(struct writer *writer)
{
	say(writer, "It is pinned to ");
	say_cpus(writer, writer->summary->blame.pinning.cpus);
	say(writer, ", and queued there for %s while ", DURATION(writer->finding->ns));
	say_cpus(writer, writer->summary->blame.pinning.idle_cpus);
	say(writer, " had room. Widen its affinity or its cpuset.");
}

static void say_quota_advice(struct writer *writer)
{
	const struct quota_advice *advice = &writer->report->advice;
	double cpus = (double)advice->quota_ns / writer->summary->limit.period_ns;

	if (advice->outlook == QUOTA_SUGGESTED)
		say(writer,
		    " A quota of %s (%.2f CPUs) would have ended nearly all of the throttling.",
		    format_exact_duration(advice->quota_ns).text, cpus);
	else if (advice->outlook == QUOTA_NO_TOP)
		say(writer,
		    " The demand has no visible top: it ran at %.1f CPUs until the quota was gone, "
		    "in "
		    "%u of %u periods. Raise the quota and look again, or cut the work.",
		    cpus, advice->throttled_periods, advice->periods);
	else
		say(writer, " Too few periods were seen to suggest a quota; look for longer.");
}

static void say_throttled(struct writer *writer)
{
	const struct cpu_limit *limit = &writer->summary->limit;
	const struct demand *demand = writer->report->demand;

	say(writer, "It was throttled for %s by ", DURATION(direct_ns(writer)));
	if (!limit->cgroup) {
		say(writer, "a CPU quota; whose, was not seen.");
		return;
	}
	say(writer, "the CPU quota of %s, which is %s",
	    cgroup_name(workloads_cgroups(writer->workloads), limit->cgroup),
	    format_exact_duration(limit->quota_ns).text);
	say(writer, " in each %s.", format_exact_duration(limit->period_ns).text);
	if (demand && demand->users.holders.count) {
		say(writer, " The quota was used by ");
		say(writer,
		    say_culprits(writer, &demand->users).is_own
			    ? "."
			    : ". So another program uses it up: limit that one, or move it out.");
	}
	say_quota_advice(writer);
}

static void say_budget(struct writer *writer)
{
	say(writer,
	    "It was kept off its CPU for %s, as its real-time or deadline budget was used up. A "
	    "higher priority will not help: let it sleep more, or raise a deadline thread's "
	    "runtime, "
	    "or else kernel.sched_rt_runtime_us or its cgroup's cpu.rt_runtime_us. From Linux 6.12 "
	    "the fair server also reserves 5%% for ordinary threads.",
	    DURATION(direct_ns(writer)));
}

static void say_interrupts(struct writer *writer)
{
	struct sources sources = report_sources(writer->report);

	say(writer, "Interrupt handlers took ");
	say_share(writer);
	say(writer, ": ");
	say_sources(writer, &sources);
	say(writer,
	    sources.items[0].source == IRQ_NET_RX
		    ? ". Steer packets to other CPUs (IRQ affinity, RPS), or move the program."
		    : ". Move those interrupts or the program to other CPUs.");
}

static void say_steal(struct writer *writer)
{
	say(writer, "The hypervisor took ");
	say_share(writer);
	say(writer,
	    " (steal time). Nothing in this machine is to blame: look at its host, or at its "
	    "CPU credits.");
}

static void say_idle_exit(struct writer *writer)
{
	say(writer, "Waking idle CPUs took ");
	say_share(writer);
	say(writer, ". Limit their sleep states, or look at the hypervisor.");
}

static void say_unknown(struct writer *writer)
{
	say(writer, "It waited ");
	say_share(writer);
	say(writer, ", for a cause that was not seen.");
	say_unknown_reason(writer);
}

static void say_disk(struct writer *writer)
{
	uint64_t slow_ns = MIN(writer->summary->ns[PART_SLOW_DISK], direct_ns(writer));

	say(writer, "It was blocked on disk I/O for %s", DURATION(direct_ns(writer)));
	if (10 * slow_ns >= direct_ns(writer))
		say(writer, ", %.0f%% of that in blocks of 10ms or more",
		    100.0 * slow_ns / direct_ns(writer));
	say(writer,
	    findings_find(&writer->report->findings, FINDING_MEMORY)
		    ? ". It is short of memory too, which may be why it reads."
		    : ". Look at the device, at its cgroup's I/O limits, and at whether its "
		      "data fits in memory.");
}

static void say_memory(struct writer *writer)
{
	say(writer,
	    "It spent %s in reclaim or waiting for pages to be read back. Raise its memory limit, "
	    "or "
	    "free memory on the machine.",
	    DURATION(direct_ns(writer)));
}

static void say_cpu_bound(struct writer *writer)
{
	const struct thread_tally *busy = &writer->summary->cpu_bound;

	if (busy->threads > 1)
		say(writer, "%u threads, such as ", busy->threads);
	say_thread(writer, &busy->most);
	say(writer,
	    "%s ran nearly all the time, so its own work or spinning is the limit. Profile it, as "
	    "with 'perf top -t %u'.",
	    busy->threads > 1 ? "," : "", busy->most.tid);
}

static void say_link_state(struct writer *writer, const struct named_link *link, bool goes_on)
{
	static const char *const phrases[ACTIVITIES] = {
		"been running",	     "waited for a CPU", "waited on a socket or poll",
		"waited on a lock",  "slept on a timer", "waited for the disk",
		"waited for memory", "been stopped",	 "been blocked",
	};
	bool is_waiting = link->activity == ACTIVITY_WAITING;

	say(writer, "%s for %s",
	    is_waiting && link->cause == CAUSE_THROTTLED ? "been throttled by a CPU quota"
	    : is_waiting && link->cause == CAUSE_BUDGET	 ? "been out of real-time budget"
							 : phrases[link->activity],
	    DURATION(link->ns));
	if (is_waiting && link->cause == CAUSE_CONTENTION) {
		say(writer, ", behind ");
		say_holder(writer, &link->behind, 1);
	}
	say(writer, goes_on ? ", held up by " : ".");
}

static void say_chain(struct writer *writer, const struct blockage *blockage)
{
	say(writer, blockage->threads > 1 ? "%u threads were" : "%u thread was", blockage->threads);
	say(writer,
	    blockage->count > 1 ? " blocked for up to %s at a time until "
				: " blocked for %s until ",
	    DURATION(blockage->longest_ns));
	say_thread(writer, &blockage->links[0].who);
	say(writer,
	    blockage->threads > 1 ? " woke them. That thread had " : " woke it. That thread had ");
	for (uint32_t i = 0; i < blockage->length; i++) {
		if (i) {
			say_thread(writer, &blockage->links[i].who);
			say(writer, ", which had ");
		}
		say_link_state(writer, &blockage->links[i], i + 1 < blockage->length);
	}
}

static void say_unended(struct writer *writer, const struct thread_tally *unended)
{
	if (unended->threads > 1)
		say(writer, "%u threads, such as ", unended->threads);
	say_thread(writer, &unended->most);
	say(writer, unended->threads > 1 ? ", are" : " is");
	say(writer,
	    unended == &writer->summary->stopped ? " still stopped after %s or more, by a signal, "
						   "a debugger or a cgroup's freezer."
						 : " still blocked on a lock after %s or more. Its "
						   "holder will be known only when it "
						   "lets go.",
	    DURATION(unended->most_ns));
}

static void say_blocked(struct writer *writer)
{
	const struct blockage *blockage = writer->finding->blockage;

	if (!blockage) {
		say_unended(writer, writer->finding->unended);
	} else if (blockage->activity == ACTIVITY_STOPPED) {
		say(writer, "It was stopped or frozen for %s, until ",
		    DURATION(blockage->longest_ns));
		say_thread(writer, &blockage->links[0].who);
		say(writer, " let it go on.");
	} else {
		say_chain(writer, blockage);
	}
}

static void say_no_match(struct writer *writer)
{
	const struct reports_opts *opts = &writer->report->reports->opts;

	if (writer->summary->threads)
		say(writer, "What matched hardly ran, and %s.", opts->omissions);
	else if (opts->no_match)
		say(writer, "N%s%s", opts->no_match + 1,
		    opts->no_match[strlen(opts->no_match) - 1] == '?' ? "" : ".");
	else
		say(writer, "No thread matched in this time.");
}

static void (*const sayers[FINDING_KINDS])(struct writer *) = {
	[FINDING_NO_MATCH] = say_no_match,
	[FINDING_STARVED] = say_starved,
	[FINDING_STALL] = say_stall,
	[FINDING_THROTTLED] = say_throttled,
	[FINDING_BUDGET] = say_budget,
	[FINDING_NEIGHBOURS] = say_contention,
	[FINDING_OWN_THREADS] = say_contention,
	[FINDING_PINNED] = say_pinned,
	[FINDING_INTERRUPTS] = say_interrupts,
	[FINDING_STEAL] = say_steal,
	[FINDING_IDLE_EXIT] = say_idle_exit,
	[FINDING_UNKNOWN] = say_unknown,
	[FINDING_DISK] = say_disk,
	[FINDING_MEMORY] = say_memory,
	[FINDING_BLOCKED] = say_blocked,
	[FINDING_CPU_BOUND] = say_cpu_bound,
};

char *finding_text(const struct report *report, const struct finding *finding)
{
	char *text = NULL;
	size_t size;
	struct writer writer = {
		open_memstream(&text, &size),	 report, &report->summary, finding,
		report->reports->opts.workloads, false,
	};

	if (!writer.out)
		return NULL;
	sayers[finding->kind](&writer);
	if (finding->induced_ns)
		say(&writer, " Its other threads were blocked for %s more because of it.",
		    DURATION(finding->induced_ns));
	if (!fclose(writer.out) && !writer.failed)
		return text;
	free(text);
	return NULL;
}
