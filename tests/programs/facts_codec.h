/* The facts of an interval as JSON, both ways. Each id is saved with its names. */
#pragma once

#include <stdlib.h>

#include "cmd/why/answer.h"
#include "explain/blocks.h"
#include "lines/codec.h"

#define must(condition)                                                                            \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "facts: not true: %s\n", #condition);                      \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)

#define NUMBER(object, name) code_number(codec, #name, &(object)->name)

enum {
	MOST_ITEMS = 4096
};

/* Names. */

struct saved_name {
	struct name_key {
		uint64_t cgroup;
		char process[COMM_SIZE];
	} key;
	const char *path;
	struct workload workload;
};

static const struct namer *live_names;
static const char *named_cgroup; /* NULL names every thread */
static struct string_pool saved_strings;
static VECTOR(struct saved_name) saved_workloads;
static VECTOR(struct saved_label {
	enum label_kind kind;
	uint64_t id;
	const char *text;
}) saved_labels;
static const char *saved_interrupts[UINT16_MAX + 1];

static struct workload saved_workload(void *context, uint64_t cgroup, const char *process)
{
	(void)context;
	foreach (name, &saved_workloads)
		if (name->key.cgroup == cgroup && !strncmp(name->key.process, process, COMM_SIZE))
			return name->workload;
	return (struct workload){ process, "", "", "", "" };
}

static const char *saved_cgroup(void *context, uint64_t id)
{
	(void)context;
	foreach (name, &saved_workloads)
		if (name->key.cgroup == id)
			return name->path;
	return "(cgroup)";
}

static struct short_text saved_interrupt(unsigned int source)
{
	struct short_text name;

	must(source < ARRAY_SIZE(saved_interrupts) && saved_interrupts[source]);
	snprintf(name.text, sizeof(name.text), "%s", saved_interrupts[source]);
	return name;
}

static const char *saved_label(void *context, enum label_kind kind, uint64_t id)
{
	(void)context;
	foreach (label, &saved_labels)
		if (label->kind == kind && label->id == id)
			return label->text;
	return "";
}

static struct namer saved_names = { saved_workload, saved_cgroup, .interrupt = saved_interrupt,
				    .label = saved_label };

/* Keeps the name behind a number. */
static void code_label_of(struct codec *codec, const char *key, enum label_kind kind, uint64_t id)
{
	struct saved_label label = { kind, id, codec->out ? label_of(live_names, kind, id) : "" };

	code_string(codec, key, &label.text);
	must(codec->out || *saved_label(NULL, kind, id) || !*label.text ||
	     vector_push(&saved_labels, label));
}

static void code_label(struct codec *codec, const char *key, enum label_kind kind, uint32_t *id)
{
	code_number(codec, key, id);
	code_label_of(codec, "label", kind, *id);
}

static bool is_named(const struct identity *who)
{
	return !named_cgroup || who->is_selected ||
	       !strncmp(cgroup_of(live_names, who->cgroup), named_cgroup, strlen(named_cgroup)) ||
	       !strncmp(who->comm, "ksoftirqd/", strlen("ksoftirqd/"));
}

static void code_comm(struct codec *codec, const char *key, char comm[COMM_SIZE])
{
	char copy[COMM_SIZE + 1] = "";
	const char *text = memcpy(copy, comm, COMM_SIZE);

	code_string(codec, key, &text);
	memset(comm, 0, COMM_SIZE);
	memcpy(comm, text, strnlen(text, COMM_SIZE));
}

static void code_names(struct codec *codec, struct identity *who)
{
	struct saved_name name = { .path = "/", .workload.name = who->process };

	if (codec->out && who->cgroup) {
		name.path = cgroup_of(live_names, who->cgroup);
		name.workload = workload_of(live_names, who);
	}
	NUMBER(who, cgroup);
	code_comm(codec, "process", who->process);
	code_string(codec, "path", &name.path);
	code_string(codec, "workload", &name.workload.name);
	code_string(codec, "unit", &name.workload.unit);
	code_string(codec, "namespace", &name.workload.namespace);
	code_string(codec, "pod", &name.workload.pod);
	code_string(codec, "container", &name.workload.container);
	name.key.cgroup = who->cgroup;
	memcpy(name.key.process, who->process, COMM_SIZE);
	foreach (known, &saved_workloads)
		if (!memcmp(&known->key, &name.key, sizeof(name.key)))
			return;
	must(codec->out || vector_push(&saved_workloads, name));
}

static void code_identity(struct codec *codec, void *value)
{
	struct identity who = *(struct identity *)value;

	if (codec->out && !is_named(&who)) {
		who.cgroup = 0;
		strcpy(who.comm, "other");
		strcpy(who.process, "other");
	}
	code_comm(codec, "comm", who.comm);
	code_names(codec, &who);
	NUMBER(&who, kernel_tid);
	NUMBER(&who, pid);
	NUMBER(&who, tid);
	NUMBER(&who, policy);
	NUMBER(&who, is_selected);
	if (!codec->out)
		*(struct identity *)value = who;
}

/* It may be all zeros, and is then left out. */
static void code_someone(struct codec *codec, const char *key, struct identity *who)
{
	if (codec->out ? *who->comm : field_member(codec->in, key).at != NULL)
		code_object(codec, key, code_identity, who);
}

/* Blame. */

static void code_whole(struct codec *codec, void *number)
{
	code_uint(codec, NULL, number);
}

static void code_wholes(struct codec *codec, const char *key, uint64_t *numbers, size_t count)
{
	code_array(codec, key,
		   (struct coded_array){ numbers, sizeof(*numbers), count, &count, code_whole,
					 false });
}

#define WHOLES(object, name) code_wholes(codec, #name, (object)->name, ARRAY_SIZE((object)->name))

static void code_holder(struct codec *codec, void *value)
{
	struct holder *holder = value;
	struct identity who = holder_identity(&holder->key);
	bool own = holder->key.is_own;

	code_identity(codec, &who);
	code_bool(codec, "own", &own);
	NUMBER(holder, ns);
	holder->key = holder_key_of(&who, own);
}

static void code_source(struct codec *codec, void *value)
{
	struct source *source = value;
	struct short_text live =
		codec->out ? live_names->interrupt(source->source) : (struct short_text){ "" };
	const char *name = live.text;

	NUMBER(source, source);
	NUMBER(source, ns);
	code_string(codec, "name", &name);
	must(source->source < ARRAY_SIZE(saved_interrupts));
	if (!codec->out)
		saved_interrupts[source->source] = name;
}

static void code_sources(struct codec *codec, const char *key, struct sources *sources)
{
	size_t count = 0;

	while (count < MAX_SOURCES && sources->items[count].ns)
		count++;
	code_array(codec, key, ARRAY_OF(sources->items, &count, code_source, true));
}

static void code_blame(struct codec *codec, void *value)
{
	static struct holder holders[MOST_ITEMS];
	struct blame *blame = value;
	size_t count = blame->holders.count;

	must(count <= MOST_ITEMS);
	for (size_t i = 0; i < count; i++)
		holders[i] = *(struct holder *)blame->holders.items[i];
	code_array(codec, "holders", ARRAY_OF(holders, &count, code_holder, true));
	for (size_t i = 0; !codec->out && i < count; i++)
		must(!blame_add_holder(blame, holders[i].key, holders[i].ns));
	WHOLES(blame, ns);
	code_sources(codec, "sources", &blame->sources);
	NUMBER(blame, pinning.ns);
	WHOLES(blame, pinning.cpus);
	WHOLES(blame, pinning.idle_cpus);
}

/* Threads. */

static void code_span(struct codec *codec, void *value)
{
	struct time_span *span = value;

	NUMBER(span, start_ns);
	NUMBER(span, end_ns);
}

static void code_stalls(struct codec *codec, void *value)
{
	struct stalls *stalls = value;
	size_t count = stalls->incident_count;

	WHOLES(stalls, counts);
	code_object(codec, "blame", code_blame, &stalls->blame);
	NUMBER(stalls, start_ns);
	code_object(codec, "longest", code_span, &stalls->longest);
	code_array(codec, "incidents", ARRAY_OF(stalls->incidents, &count, code_span, true));
	stalls->incident_count = count;
}

static void code_limit(struct codec *codec, struct cpu_limit *limit)
{
	struct identity where = { .cgroup = limit->cgroup };

	code_names(codec, &where);
	limit->cgroup = where.cgroup;
	NUMBER(limit, quota_ns);
	NUMBER(limit, period_ns);
	NUMBER(limit, burst_ns);
	NUMBER(limit, other_cgroup);
	NUMBER(limit, other_quota_ns);
	NUMBER(limit, boundary_ns);
}

static void code_throttle(struct codec *codec, void *value)
{
	struct throttle *throttle = value;

	code_limit(codec, &throttle->limit);
	NUMBER(throttle, ns);
	NUMBER(throttle, stalls);
}

#define VECTOR_OF(vector, code)                                                                    \
	((struct coded_array){ (vector)->items, sizeof(*(vector)->items), (vector)->capacity,      \
			       &(vector)->count, code, true })

static void code_open_block(struct codec *codec, void *value)
{
	struct open_block *block = value;

	NUMBER(block, ns);
	NUMBER(block, activity);
	NUMBER(block, object);
	code_label(codec, "lock_name", LABEL_LOCK, &block->lock_name);
	NUMBER(block, argument);
	code_someone(codec, "holder", &block->holder);
	NUMBER(block, holder_activity);
}

/* Without its chains, which are judged from the blocks. */
static void code_thread(struct codec *codec, void *value)
{
	struct thread_times *times = value;

	if (!codec->out && field_member(codec->in, "stalls").at) {
		must((times->stalls = calloc(1, sizeof(*times->stalls))));
		times->stalls->blame = blame_empty();
	}
	must(codec->out || vector_reserve(&times->throttles, 16));
	code_object(codec, "who", code_identity, &times->who);
	NUMBER(times, folded);
	WHOLES(times, ns);
	code_object(codec, "blame", code_blame, &times->blame);
	WHOLES(times, slow_ns);
	NUMBER(times, slow_own_ns);
	code_array(codec, "throttles", VECTOR_OF(&times->throttles, code_throttle));
	if (times->stalls)
		code_object(codec, "stalls", code_stalls, times->stalls);
	NUMBER(times, open_ns);
	if (times->open_ns)
		code_object(codec, "open_blame", code_blame, &times->open_blame);
	NUMBER(times, interrupted_ns);
	NUMBER(times, stolen_ns);
	NUMBER(times, reclaim_ns);
	code_sources(codec, "interrupters", &times->interrupters);
	code_object(codec, "open_block", code_open_block, &times->open_block);
	NUMBER(times, cpus);
	NUMBER(times, is_in_idle_group);
	NUMBER(times, disk_call);
	if (times->disk_call)
		code_label_of(codec, "call", LABEL_SYSCALL, times->disk_call - 1);
}

static void code_long_block(struct codec *codec, void *value)
{
	struct long_block *block = value;

	NUMBER(block, start_ns);
	NUMBER(block, end_ns);
	NUMBER(block, lock_word);
	NUMBER(block, waker_tid);
	NUMBER(block, activity);
	NUMBER(block, object);
	NUMBER(block, reason);
	NUMBER(block, was_mid_request);
	NUMBER(block, timed_out);
	NUMBER(block, is_news);
	code_label(codec, "lock_name", LABEL_LOCK, &block->lock_name);
}

static void code_block(struct codec *codec, void *value)
{
	struct block_fact *fact = value;
	struct block_record *record = &fact->record;
	uint64_t spent[ARRAY_SIZE(record->wakers_time)];
	struct holder behind = { fact->wait_behind, 0 };

	code_object(codec, "who", code_identity, &record->who);
	code_object(codec, "block", code_long_block, &record->block);
	code_object(codec, "waker", code_identity, &record->waker);
	code_object(codec, "wakers_block", code_long_block, &record->wakers_block);
	for (size_t i = 0; i < ARRAY_SIZE(spent); i++)
		spent[i] = record->wakers_time[i];
	code_wholes(codec, "wakers_time", spent, ARRAY_SIZE(spent));
	for (size_t i = 0; i < ARRAY_SIZE(spent); i++)
		record->wakers_time[i] = spent[i];
	code_word(codec, "wait_cause", (unsigned int *)&fact->wait_cause, cause_names, CAUSES);
	if (fact->wait_cause == CAUSE_CONTENTION)
		code_object(codec, "wait_behind", code_holder, &behind);
	fact->wait_behind = behind.key;
}

/* The rest of an interval. */

static void code_bucket(struct codec *codec, void *value)
{
	struct bucket *bucket = value;

	NUMBER(bucket, index);
	NUMBER(bucket, count);
}

static void code_row(struct codec *codec, void *value)
{
	static struct bucket buckets[MOST_ITEMS];
	struct row *row = value;
	size_t count = row->fine.used;

	NUMBER(row, key.tid);
	NUMBER(row, count);
	NUMBER(row, sum_ns);
	NUMBER(row, min_ns);
	NUMBER(row, max_ns);
	for (size_t i = 0; i < count; i++)
		buckets[i] = row->fine.buckets[i];
	code_array(codec, "fine", ARRAY_OF(buckets, &count, code_bucket, true));
	for (size_t i = 0; !codec->out && i < count; i++)
		must(!histogram_add(&row->fine, buckets[i].index, buckets[i].count));
}

static void code_period(struct codec *codec, void *value)
{
	struct period_use *use = value;
	uint64_t ns[PERIOD_BINS];

	if (!codec->out)
		*use = (struct period_use){ 0 };
	for (size_t i = 0; i < PERIOD_BINS; i++)
		ns[i] = codec->out ? (uint64_t)use->ns[i] : 0;
	code_wholes(codec, "ns", ns, PERIOD_BINS);
	for (size_t i = 0; i < PERIOD_BINS; i++)
		use->ns[i] = (float)ns[i];
	for (size_t i = 0; i < PERIOD_BINS; i++)
		ns[i] = use->arrivals[i];
	code_wholes(codec, "arrivals", ns, PERIOD_BINS);
	for (size_t i = 0; i < PERIOD_BINS; i++)
		use->arrivals[i] = ns[i];
	code_bool(codec, "was_throttled", &use->was_throttled);
}

static void code_demand(struct codec *codec, void *value)
{
	struct demand *demand = value;

	must(codec->out || vector_reserve(&demand->periods, MAX_PERIODS));
	code_limit(codec, &demand->limit);
	NUMBER(demand, from_ns);
	NUMBER(demand, to_ns);
	NUMBER(demand, first_period);
	NUMBER(demand, arrivals_from_ns);
	NUMBER(demand, work_ns);
	NUMBER(demand, worked);
	code_array(codec, "periods", VECTOR_OF(&demand->periods, code_period));
	code_object(codec, "users", code_blame, &demand->users);
}

struct asked {
	struct interval *interval;
	struct question question;
};

static void code_key(struct codec *codec, void *key)
{
	code_word(codec, NULL, key, key_names, KEY_FIELDS);
}

static void code_asked(struct codec *codec, void *value)
{
	struct asked *asked = value;
	struct reports_opts *about = &asked->question.about;
	struct table_totals *totals = table_totals(asked->interval->table);
	size_t key_count = about->keys.count;

	saved_names.is_narrow = codec->out && live_names->is_narrow;
	code_bool(codec, "is_narrow", &saved_names.is_narrow);
	code_bool(codec, "is_whole_machine", &asked->question.is_whole_machine);
	about->names = &saved_names;
	about->notes = codec->out ? about->notes : (struct selection_notes){ 0 };
	code_array(codec, "keys", ARRAY_OF(about->keys.fields, &key_count, code_key, false));
	about->keys.count = key_count;
	code_string(codec, "subject", &about->subject);
	code_string_or_null(codec, "no_match", &about->notes.no_match);
	code_string_or_null(codec, "omissions", &about->notes.omissions);
	NUMBER(totals, start_ns);
	NUMBER(totals, end_ns);
	NUMBER(totals, dropped);
	NUMBER(totals, discarded);
	NUMBER(asked->interval, realtime_ns);
	NUMBER(asked->interval, lost_waits);
	NUMBER(asked->interval, lost_records);
	NUMBER(asked->interval, caveats);
	NUMBER(asked->interval, blind_spots);
	NUMBER(asked->interval, unseen_ns);
	NUMBER(asked->interval, made_up_ns);
}
