#include "lines/finding.h"

#include <errno.h>

#include "explain/interval.h"
#include "lines/codec.h"

enum {
	FIRST_VERSION_WITH_ALL_FIELDS = 2
};

/* These two leave out what is false or 0. */
static void code_if_true(struct codec *codec, const char *key, bool *value)
{
	if (*value || !codec->out)
		code_bool(codec, key, value);
}

static void code_if_any(struct codec *codec, const char *key, uint64_t *value)
{
	if (*value || !codec->out)
		code_uint(codec, key, value);
}

static void code_policy(struct codec *codec, unsigned int *policy)
{
	code_word(codec, "policy", policy, policy_names, SCHED_POLICIES);
}

static void code_holder(struct codec *codec, void *value)
{
	struct party *holder = value;

	code_string(codec, "comm", &holder->comm);
	code_uint(codec, "pid", &holder->pid);
	code_string(codec, "cgroup", &holder->cgroup);
	code_string(codec, "workload", &holder->workload);
	code_policy(codec, &holder->policy);
	code_uint(codec, "ns", &holder->ns);
	code_bool(codec, "own", &holder->is_own);
}

static void code_culprit(struct codec *codec, void *value)
{
	struct party *culprit = value;

	code_string(codec, "comm", &culprit->comm);
	code_uint(codec, "pid", &culprit->pid);
	code_uint(codec, "processes", &culprit->processes);
	code_string(codec, "place", &culprit->place);
	code_policy(codec, &culprit->policy);
	code_uint(codec, "ns", &culprit->ns);
	code_bool(codec, "own", &culprit->is_own);
}

static void code_thread(struct codec *codec, void *value)
{
	struct party *thread = value;

	code_string(codec, "comm", &thread->comm);
	code_uint(codec, "pid", &thread->pid);
	code_uint(codec, "tid", &thread->tid);
	code_string(codec, "workload", &thread->workload);
	code_string(codec, "place", &thread->place);
}

static void code_holders(struct codec *codec, const char *key, struct holders *holders)
{
	code_array(codec, key,
		   ARRAY_OF(holders->processes, &holders->process_count, code_holder, true));
	code_array(codec, "culprits",
		   ARRAY_OF(holders->names, &holders->name_count, code_culprit, true));
	code_uint(codec, "held_ns", &holders->ns);
}

/* One word for an activity, or for the cause of waiting. */
static void code_state(struct codec *codec, struct named_link *link)
{
	const char *states[LINK_STATES + CAUSES];
	unsigned int state =
		link->activity == ACTIVITY_WAITING ? LINK_STATES + link->cause : link->activity;

	memcpy(states, state_names, sizeof(state_names));
	memcpy(states + LINK_STATES, cause_names, sizeof(cause_names));
	states[ACTIVITY_WAITING] = NULL;
	code_word(codec, "state", &state, states, ARRAY_SIZE(states));
	link->activity = state < LINK_STATES ? state : ACTIVITY_WAITING;
	link->cause = state < LINK_STATES ? CAUSE_UNKNOWN : state - LINK_STATES;
}

static void code_link(struct codec *codec, void *value)
{
	struct named_link *link = value;

	code_thread(codec, &link->who);
	code_state(codec, link);
	code_uint(codec, "ns", &link->who.ns);
	if (link->cause == CAUSE_CONTENTION)
		code_object(codec, "behind", code_culprit, &link->behind);
	if (link->activity == LINK_BACKEND)
		code_string_or_null(codec, "peer", &link->peer);
	code_bool(codec, "own", &link->who.is_own);
	code_if_true(codec, "pool", &link->is_shared);
}

static void code_source(struct codec *codec, void *name)
{
	code_string(codec, NULL, name);
}

static void code_whole(struct codec *codec, void *number)
{
	code_uint(codec, NULL, number);
}

static void code_cpus(struct codec *codec, const char *key, uint64_t mask[AFFINITY_WORDS])
{
	uint64_t cpus[64 * AFFINITY_WORDS];
	size_t count = 0;

	for (unsigned int cpu = 0; cpu < ARRAY_SIZE(cpus); cpu++)
		if (has_cpu(mask, cpu))
			cpus[count++] = cpu;
	code_array(codec, key, ARRAY_OF(cpus, &count, code_whole, false));
	for (size_t i = 0; i < count; i++)
		if (cpus[i] < ARRAY_SIZE(cpus))
			mask[cpus[i] / 64] |= UINT64_C(1) << cpus[i] % 64;
}

static void code_caveat(struct codec *codec, void *caveat)
{
	static const char *const names[] = { "none", [CAVEAT_SCHED_EXT] = "sched_ext",
					     [CAVEAT_CORE_SCHEDULING] = "core-scheduling" };

	code_word(codec, NULL, caveat, names, ARRAY_SIZE(names));
}

static void code_caveats(struct codec *codec, unsigned int *mask)
{
	unsigned int caveats[2];
	size_t count = 0;

	for (unsigned int bit = 0; bit < ARRAY_SIZE(caveats); bit++)
		if (*mask >> bit & 1)
			caveats[count++] = 1U << bit;
	code_array(codec, "caveats", ARRAY_OF(caveats, &count, code_caveat, false));
	for (size_t i = 0; i < count; i++)
		*mask |= caveats[i];
}

void caveats_json(struct json *json, unsigned int caveats)
{
	code_caveats(&(struct codec){ .out = json }, &caveats);
}

static void code_quota(struct codec *codec, struct finding *finding)
{
	struct quota *quota = &finding->quota;

	code_string_or_null(codec, "cgroup", &quota->cgroup);
	code_uint_or_null(codec, "quota_ns", &quota->quota_ns);
	code_uint_or_null(codec, "period_ns", &quota->period_ns);
	code_if_any(codec, "burst_ns", &quota->burst_ns);
	code_holders(codec, "used_by", &finding->holders);
	code_uint_or_null(codec, "suggested_quota_ns", &quota->suggested_ns);
	code_string_or_null(codec, "other_cgroup", &quota->other_cgroup);
	code_uint_or_null(codec, "pace_ns", &quota->pace_ns);
	code_uint(codec, "periods", &quota->periods);
	code_uint(codec, "throttled_periods", &quota->throttled_periods);
}

static void code_disk_user(struct codec *codec, void *value)
{
	struct party *user = value;

	code_thread(codec, user);
	code_uint(codec, "bytes", &user->ns);
}

static void code_disk(struct codec *codec, struct finding *finding)
{
	struct disk_detail *disk = &finding->disk;

	code_uint(codec, "slow_ns", &finding->slow_ns);
	code_bool(codec, "short_of_memory", &finding->is_short_of_memory);
	code_string(codec, "syscall", &disk->syscall);
	code_string(codec, "device", &disk->device);
	code_uint(codec, "device_bytes", &disk->bytes);
	code_array(codec, "other_users",
		   ARRAY_OF(disk->users, &disk->user_count, code_disk_user, true));
}

static void code_queue(struct codec *codec, struct queue *queue)
{
	if (codec->out)
		json_string(codec->out, "busy", queue->cpus ? "cpus" : "workers");
	code_uint(codec, "workers", &queue->workers);
	code_if_any(codec, "cpu_count", &queue->cpus);
	code_uint(codec, "depth", &queue->depth);
}

static void code_holdup(struct codec *codec, struct finding *finding, unsigned int fields)
{
	if (fields & HAS_STATE)
		code_word(codec, "state", &finding->state, state_names, LINK_STATES);
	if (fields & HAS_CHAIN) {
		code_array(codec, "chain",
			   ARRAY_OF(finding->chain, &finding->chain_length, code_link, true));
		code_if_any(codec, "chain_ns", &finding->chain_ns);
	}
	if (fields & HAS_PEER)
		code_string_or_null(codec, "peer", &finding->peer);
	if (fields & HAS_LOCK)
		code_string_or_null(codec, "lock", &finding->lock);
	if (fields & HAS_HOLD)
		code_word(codec, "reason", &finding->hold_reason, hold_reason_names, HOLD_REASONS);
	if (fields & HAS_QUEUE)
		code_queue(codec, &finding->queue);
	if (fields & HAS_AGE)
		code_bool(codec, "older", &finding->is_older);
}

static void code_effects(struct codec *codec, struct finding *finding)
{
	code_if_any(codec, "request_ns", &finding->request_ns);
	code_if_any(codec, "typical_ns", &finding->typical_ns);
	code_if_true(codec, "usual", &finding->is_usual);
	code_if_true(codec, "of_streams", &finding->is_of_streams);
	code_if_true(codec, "of_requests", &finding->is_from_requests);
	code_if_any(codec, "induced_ns", &finding->induced_ns);
	code_if_true(codec, "summed", &finding->is_summed);
}

static void code_fields(struct codec *codec, struct finding *finding)
{
	unsigned int fields = kinds[finding->kind].fields;

	code_effects(codec, finding);
	if (fields & HAS_SHARE)
		code_uint(codec, "wanted_ns", &finding->wanted_ns);
	if (fields & HAS_THREADS) {
		code_uint(codec, "threads", &finding->threads);
		if (finding->threads || !codec->out)
			code_object(codec, "thread", code_thread, &finding->thread);
	}
	if (fields & HAS_LONGEST)
		code_uint(codec, "longest_ns", &finding->longest_ns);
	if (fields & HAS_COUNT)
		code_uint(codec, "count", &finding->count);
	if (fields & HAS_TIME)
		code_time(codec, "time", &finding->realtime_ns);
	if (fields & HAS_CAUSE)
		code_word(codec, "cause", &finding->cause, cause_names, CAUSES);
	if (fields & HAS_HOLDERS) {
		code_holders(codec, "behind", &finding->holders);
		code_if_true(codec, "idle_class", &finding->is_idle_class);
		code_if_true(codec, "holds_up_culprit", &finding->holds_up_culprit);
	}
	if (fields & HAS_SOURCES) {
		code_array(codec, "sources",
			   ARRAY_OF(finding->sources, &finding->source_count, code_source, false));
		code_number(codec, "main_sources", &finding->main_sources);
	}
	if (fields & HAS_CAVEATS)
		code_caveats(codec, &finding->caveats);
	if (fields & HAS_CPUS) {
		code_cpus(codec, "cpus", finding->cpus);
		code_cpus(codec, "idle_cpus", finding->idle_cpus);
	}
	if (fields & HAS_QUOTA)
		code_quota(codec, finding);
	if (fields & HAS_DISK)
		code_disk(codec, finding);
	code_holdup(codec, finding, fields);
	if (fields & HAS_REASON)
		code_string(codec, "text", &finding->reason);
}

int finding_json(struct json *json, const struct finding *finding)
{
	char *text = finding_text(finding, IN_UTC);
	struct finding copy = *finding;

	if (!text)
		return -ENOMEM;
	json_string(json, "kind", kinds[finding->kind].name);
	json_uint(json, "ns", finding->ns);
	if (!(kinds[finding->kind].fields & HAS_REASON))
		json_string(json, "text", text);
	free(text);
	code_fields(&(struct codec){ .out = json }, &copy);
	return 0;
}

/* A line of version 1 has a stall's time of day in the zone in which it was written. */
static char *stored_text(struct codec *codec, enum time_zone zone)
{
	static const char before_time[] = " for a CPU, until ";
	const char *text, *time;
	uint64_t realtime_ns;
	char *made = NULL;
	size_t size;
	FILE *out;

	codec->has_unknown_word = false;
	code_string(codec, "text", &text);
	code_time(codec, "time", &realtime_ns);
	time = strstr(text, before_time);
	if (!time || codec->has_unknown_word)
		return strdup(text);
	time += strlen(before_time);
	out = open_memstream(&made, &size);
	if (!out)
		return NULL;
	fwrite(text, 1, time - text, out);
	say_time_of_day(out, realtime_ns, zone);
	fputs(time + strnlen(time, strlen("HH:MM:SS.mmm")), out);
	if (!fclose(out))
		return made;
	free(made);
	return NULL;
}

/* False if the line lacks fields, or has words that only a later wakelat knows. */
static bool read_finding(struct codec *codec, unsigned int version, struct finding *finding)
{
	struct field kind = field_member(codec->in, "kind");

	while (finding->kind < FINDING_KINDS && !field_is(kind, kinds[finding->kind].name))
		finding->kind++;
	if (version < FIRST_VERSION_WITH_ALL_FIELDS || finding->kind == FINDING_KINDS)
		return false;
	code_uint(codec, "ns", &finding->ns);
	code_fields(codec, finding);
	return !codec->has_unknown_word;
}

char *finding_line_text(struct field stored, unsigned int version, enum time_zone zone)
{
	struct finding finding = { 0 };
	struct codec codec = { .in = stored, .strings = &finding.strings };
	char *text = read_finding(&codec, version, &finding) ? finding_text(&finding, zone)
							     : stored_text(&codec, zone);

	if (finding.strings.has_failed) {
		free(text);
		text = NULL;
	}
	string_pool_release(&finding.strings);
	return text;
}
