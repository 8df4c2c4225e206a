#include "serve/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "fastpath/machine.h"

#define OTHER "other"

struct labels {
	char *text;
	size_t used; /* past the size if the text did not fit */
};

static void append(struct labels *labels, const char *text)
{
	size_t length = strlen(text);

	if (labels->used + length < SERIES_LABELS_SIZE)
		memcpy(labels->text + labels->used, text, length + 1);
	labels->used += length;
}

static void append_name(struct labels *labels, const char *name, size_t max)
{
	size_t end = strnlen(name, max);
	char piece[TEXT_PIECE_SIZE];

	for (size_t at = 0; at < end;) {
		at += text_next_piece(piece, name + at, end - at);
		if (piece[0] == '"' || piece[0] == '\\')
			append(labels, "\\");
		append(labels, piece);
	}
}

static void append_value(struct labels *labels, enum key_field field, const struct key *key)
{
	char room[KEY_TEXT_SIZE];
	const char *text = key_text(key, field, room);

	/* Without the pid, which would make a series for each process. */
	if (field == KEY_WAKER && key->waker.type == WAKER_TASK)
		*strrchr(room, '[') = '\0';
	/* Whoever takes the name of the rest must not give two series the same labels. */
	if (!strcmp(text, OTHER))
		append(labels, "\\\\x6fther");
	else
		append_name(labels, text, WHOLE_STRING);
}

bool metrics_labels(char text[SERIES_LABELS_SIZE], const struct key_list *keys,
		    const struct row *row)
{
	struct labels labels = { memset(text, 0, SERIES_LABELS_SIZE), 0 };

	for (unsigned int i = 0; i < keys->count; i++) {
		append(&labels, i ? "," : "");
		append(&labels, key_names[keys->fields[i]]);
		append(&labels, "=\"");
		if (row)
			append_value(&labels, keys->fields[i], &row->key);
		else
			append(&labels, OTHER);
		append(&labels, "\"");
	}
	return labels.used < SERIES_LABELS_SIZE;
}

/* Exact, and without trailing zeros, as Prometheus compares a bucket's bound as text. */
static struct short_text seconds(uint64_t ns)
{
	struct short_text out;
	int end = snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S,
			   ns % NS_PER_S);

	while (out.text[end - 1] == '0')
		end--;
	out.text[out.text[end - 1] == '.' ? end - 1 : end] = '\0';
	return out;
}

static void describe(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP wakelat_%s %s\n# TYPE wakelat_%s %s\n", name, help, name, type);
}

static void print_single(FILE *out, const char *name, const char *type, const char *help,
			 uint64_t value)
{
	describe(out, name, type, help);
	fprintf(out, "wakelat_%s %" PRIu64 "\n", name, value);
}

static void begin_sample(FILE *out, const char *name, const char *labels)
{
	fprintf(out, *labels ? "wakelat_%s{%s} " : "wakelat_%s%s ", name, labels);
}

static void print_histogram(FILE *out, const struct series *series)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < SERIES_BUCKETS; i++) {
		struct short_text bound = seconds(UINT64_C(1) << (SERIES_FIRST_LOG2 + i));

		count += series->buckets[i];
		fprintf(out, "wakelat_wait_seconds_bucket{%s%sle=\"%s\"} %" PRIu64 "\n",
			series->labels, *series->labels ? "," : "",
			i < SERIES_BUCKETS - 1 ? bound.text : "+Inf", count);
	}
	begin_sample(out, "wait_seconds_sum", series->labels);
	fprintf(out, "%s\n", seconds(series->sum_ns).text);
	begin_sample(out, "wait_seconds_count", series->labels);
	fprintf(out, "%" PRIu64 "\n", count);
}

static void print_run_time(FILE *out, const struct series *series)
{
	begin_sample(out, "run_seconds_total", series->labels);
	fprintf(out, "%s\n", seconds(series->run_ns).text);
}

static void print_each(FILE *out, const struct series_snapshot *snapshot,
		       void (*print)(FILE *out, const struct series *series))
{
	for (size_t i = 0; i < snapshot->count; i++)
		print(out, &snapshot->named[i]);
	print(out, &snapshot->other);
}

static int by_labels(const void *a, const void *b)
{
	return strcmp(((const struct series *)a)->labels, ((const struct series *)b)->labels);
}

void metrics_print_waits(FILE *out, const struct key_list *keys, struct series_snapshot *snapshot)
{
	qsort(snapshot->named, snapshot->count, sizeof(struct series), by_labels);
	metrics_labels(snapshot->other.labels, keys, NULL);

	describe(out, "build_info", "gauge", "The version of wakelat. Always 1.");
	fputs("wakelat_build_info{version=\"" WAKELAT_VERSION "\"} 1\n", out);
	describe(out, "wait_seconds", "histogram",
		 "Time that a thread was runnable but not running.");
	print_each(out, snapshot, print_histogram);
	describe(out, "run_seconds_total", "counter", "Time that the same threads ran.");
	print_each(out, snapshot, print_run_time);
	print_single(out, "dropped_waits_total", "counter",
		     "Waits that found no room in the kernel's table.", snapshot->dropped);
	print_single(out, "discarded_waits_total", "counter",
		     "Waits whose start or end was not seen.", snapshot->discarded);
	print_single(out, "series", "gauge", "Label sets in use, besides \"other\".",
		     snapshot->count);
	print_single(out, "series_limit", "gauge",
		     "Label sets past this number are filed under \"other\".", snapshot->limit);
}

struct group {
	char labels[SERIES_LABELS_SIZE];
	bool live;
	struct wakelat_decision decision;
};

/* Threads park once a lease has run out, whatever the entry still says. */
static struct group group_of(const struct decision_entry *entry, uint64_t now_ns)
{
	struct group group = { .live = entry->decision.valid_until_ns > now_ns };
	struct labels labels = { group.labels, 0 };

	append(&labels, "group=\"");
	append_name(&labels, entry->group.name, sizeof(entry->group.name));
	append(&labels, "\"");
	if (group.live)
		group.decision = entry->decision;
	return group;
}

void metrics_print_groups(FILE *out, const struct decision_entry *entries, int count,
			  uint64_t now_ns)
{
	print_single(out, "groups_readable", "gauge",
		     "0 if the pinned map of decisions cannot be read.", count >= 0);
	if (count <= 0)
		return;
	describe(out, "group_live", "gauge", "1 while the group's governor renews its lease.");
	for (int i = 0; i < count; i++) {
		struct group group = group_of(&entries[i], now_ns);

		fprintf(out, "wakelat_group_live{%s} %d\n", group.labels, group.live);
	}
	describe(out, "group_state", "gauge", "1 for the state that the group is in.");
	for (int i = 0; i < count; i++) {
		struct group group = group_of(&entries[i], now_ns);

		for (enum state state = 0; state < STATES; state++)
			fprintf(out, "wakelat_group_state{%s,state=\"%s\"} %d\n", group.labels,
				state_name(state), group.decision.state == state);
	}
	describe(out, "group_spin_seconds", "gauge", "How long a role may spin before it parks.");
	for (int i = 0; i < count; i++) {
		struct group group = group_of(&entries[i], now_ns);

		fprintf(out, "wakelat_group_spin_seconds{%s,role=\"dispatcher\"} %s\n",
			group.labels, seconds(group.decision.dispatcher_spin_ns).text);
		fprintf(out, "wakelat_group_spin_seconds{%s,role=\"worker\"} %s\n", group.labels,
			seconds(group.decision.worker_spin_ns).text);
	}
}
