#include "cmd/serve/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "fastpath/machine.h"
#include "cmd/serve/exposition.h"

static void add_key(struct labels *labels, enum key_field field, const struct key *key)
{
	char room[KEY_TEXT_SIZE];
	const char *text = key ? key_text(key, field, room) : NULL;

	/* Without the pid, which would make a series for each process. */
	if (key && field == KEY_WAKER && key->waker.type == WAKER_TASK)
		*strrchr(room, '[') = '\0';
	labels_add(labels, key_names[field], text, WHOLE_STRING);
}

bool metrics_labels(char text[SERIES_LABELS_SIZE], const struct key_list *keys, unsigned int hidden,
		    const struct row *row)
{
	struct labels labels = { memset(text, 0, SERIES_LABELS_SIZE), SERIES_LABELS_SIZE, 0 };

	for (unsigned int i = 0; i < keys->count; i++)
		add_key(&labels, keys->fields[i],
			hidden & KEY_BIT(keys->fields[i]) ? NULL : &row->key);
	return labels.used < SERIES_LABELS_SIZE;
}

static void print_histogram(FILE *out, const struct series *series)
{
	exposition_histogram(out, "wakelat_wait_seconds", series->labels, series->counts.buckets,
			     SERIES_BUCKETS, SERIES_FIRST_LOG2, series->counts.sum_ns);
}

static void print_run_time(FILE *out, const struct series *series)
{
	exposition_begin(out, "wakelat_", "run_seconds_total", series->labels);
	fprintf(out, "%s\n", exposition_seconds(series->counts.run_ns).text);
}

static void print_each(FILE *out, const struct series_snapshot *snapshot,
		       void (*print)(FILE *out, const struct series *series))
{
	for (size_t i = 0; i < snapshot->count; i++)
		print(out, &snapshot->named[i]);
	print(out, &snapshot->other);
}

void metrics_print_waits(FILE *out, const struct key_list *keys, struct series_snapshot *snapshot)
{
	metrics_labels(snapshot->other.labels, keys, ~0U, NULL);

	exposition_describe(out, "wakelat_build_info", "gauge",
			    "The version of wakelat. Always 1.");
	fputs("wakelat_build_info{version=\"" WAKELAT_VERSION "\"} 1\n", out);
	exposition_describe(out, "wakelat_wait_seconds", "histogram",
			    "Time that a thread was runnable but not running.");
	print_each(out, snapshot, print_histogram);
	exposition_describe(out, "wakelat_run_seconds_total", "counter",
			    "Time that the same threads ran.");
	print_each(out, snapshot, print_run_time);
	exposition_single(out, "wakelat_dropped_waits_total", "counter",
			  "Waits that found no room in the kernel's table.", snapshot->dropped);
	exposition_single(out, "wakelat_discarded_waits_total", "counter",
			  "Waits whose start or end was not seen.", snapshot->discarded);
	exposition_single(out, "wakelat_series", "gauge", "Label sets in use, besides \"other\".",
			  snapshot->count);
	exposition_single(out, "wakelat_series_limit", "gauge",
			  "Label sets past this number are filed under \"other\".",
			  snapshot->limit);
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
	struct labels labels = { group.labels, sizeof(group.labels), 0 };

	labels_add_plain(&labels, "group", entry->group.name, sizeof(entry->group.name));
	if (group.live)
		group.decision = entry->decision;
	return group;
}

void metrics_print_groups(FILE *out, const struct decision_entry *entries, int count,
			  uint64_t now_ns)
{
	exposition_single(out, "wakelat_groups_readable", "gauge",
			  "0 if the pinned map of decisions cannot be read.", count >= 0);
	if (count <= 0)
		return;
	exposition_describe(out, "wakelat_group_live", "gauge",
			    "1 while the group's governor renews its lease.");
	for (int i = 0; i < count; i++) {
		struct group group = group_of(&entries[i], now_ns);

		fprintf(out, "wakelat_group_live{%s} %d\n", group.labels, group.live);
	}
	exposition_describe(out, "wakelat_group_state", "gauge",
			    "1 for the state that the group is in.");
	for (int i = 0; i < count; i++) {
		struct group group = group_of(&entries[i], now_ns);

		for (enum state state = 0; state < STATES; state++)
			fprintf(out, "wakelat_group_state{%s,state=\"%s\"} %d\n", group.labels,
				state_name(state), group.decision.state == state);
	}
	exposition_describe(out, "wakelat_group_spin_seconds", "gauge",
			    "How long a role may spin before it parks.");
	for (int i = 0; i < count; i++) {
		struct group group = group_of(&entries[i], now_ns);

		fprintf(out, "wakelat_group_spin_seconds{%s,role=\"dispatcher\"} %s\n",
			group.labels, exposition_seconds(group.decision.dispatcher_spin_ns).text);
		fprintf(out, "wakelat_group_spin_seconds{%s,role=\"worker\"} %s\n", group.labels,
			exposition_seconds(group.decision.worker_spin_ns).text);
	}
	exposition_describe(out, "wakelat_group_idle_poll", "gauge",
			    "1 while the group's idle CPUs are asked to poll.");
	for (int i = 0; i < count; i++) {
		struct group group = group_of(&entries[i], now_ns);

		fprintf(out, "wakelat_group_idle_poll{%s} %d\n", group.labels,
			!!group.decision.idle_poll);
	}
}
