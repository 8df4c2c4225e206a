#include "explain/reports.h"

#include <errno.h>
#include <stdio.h>

#include "explain/ranking.h"

/* Leads from the rows, which have a thread's ids, to its report. */
struct thread_report {
	uint32_t tid;
	struct report *report;
};

/* It borrows from `who` and from the names. */
static struct key thread_key(const struct identity *who, unsigned int mask,
			     const struct namer *names)
{
	struct wait_key thread = { .pid = who->pid, .tid = who->tid, .cgroup = who->cgroup };
	struct key key;

	if (!mask)
		return (struct key){ 0 };
	memcpy(thread.comm, who->comm, COMM_SIZE);
	memcpy(thread.process, who->process, COMM_SIZE);
	key = key_of(&thread, cgroup_of(names, who->cgroup), workload_of(names, who));
	return key_project(&key, mask);
}

static char *subject_of(const struct key *key, const struct key_list *keys)
{
	char room[KEY_TEXT_SIZE], *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (unsigned int i = 0; i < keys->count; i++) {
		enum key_field field = keys->fields[i];
		const char *value = key_text(key, field, room);

		fputs(i ? ", " : "", out);
		if (!*value)
			fprintf(out, "no %s", key_names[field]);
		else if (key_descriptors[field].type == KEY_TYPE_NUMBER)
			fprintf(out, "%s %s", key_names[field], value);
		else
			fputs(value, out);
	}
	if (!fclose(out))
		return text;
	free(text);
	return NULL;
}

static struct report *report_for(struct reports *reports, const struct key *key, bool is_keyed)
{
	struct report *report = key_map_find_or_add(&reports->map, key);

	if (!report || report->reports)
		return report;
	report->reports = reports;
	report->summary = summary_empty(reports->interval);
	report->subject = is_keyed ? subject_of(key, &reports->opts.keys)
				   : strdup(reports->opts.subject ? reports->opts.subject : "");
	return report->subject ? report : NULL;
}

static int add_threads(struct reports *reports, struct hash_map *by_tid)
{
	const struct hash_map *threads = &reports->interval->threads;
	unsigned int mask = key_list_mask(&reports->opts.keys);

	foreach_in_map (const struct thread_times, times, threads) {
		struct key key = thread_key(&times->who, mask, reports->opts.names);
		struct report *report = report_for(reports, &key, mask);
		struct thread_report *link =
			mask ? hash_map_find_or_add(by_tid, &times->who.tid) : NULL;

		if (!report || (mask && !link) || summary_add(&report->summary, times))
			return -ENOMEM;
		if (link)
			link->report = report;
	}
	return reports->map.count || report_for(reports, &(struct key){ 0 }, false) ? 0 : -ENOMEM;
}

static int add_rows(struct reports *reports, const struct hash_map *by_tid)
{
	size_t count;
	struct row **rows = table_rows(reports->interval->table, &count);

	for (size_t i = 0; i < count; i++) {
		const struct thread_report *link = hash_map_find(by_tid, &rows[i]->key.tid);
		struct report *report = link		? link->report
					: by_tid->count ? NULL
							: reports->map.items[0];

		if (report && row_merge(&report->summary.waits, rows[i]))
			return -ENOMEM;
	}
	return 0;
}

static void note_workload(struct report *report, const char *name)
{
	report->served_by = !report->served_by || !strcmp(report->served_by, name) ? name : "";
}

static int add_services(struct reports *reports)
{
	const struct hash_map *services = &reports->interval->services;
	unsigned int mask = key_list_mask(&reports->opts.keys);

	foreach_in_map (const struct service, service, services) {
		struct key key = thread_key(&service->who, mask, reports->opts.names);
		struct report *report = report_for(reports, &key, mask);

		if (!report || service_merge(&report->summary.service, service))
			return -ENOMEM;
		if (service->requests.count)
			note_workload(report, workload_of(reports->opts.names, &service->who).name);
	}
	return 0;
}

static int compare_with_usual(struct report *report)
{
	const struct reports_opts *opts = &report->reports->opts;
	struct peer_text backend;
	struct outline outline;
	struct usual usual;

	if (!opts->usual_of || !report->served_by || !*report->served_by)
		return 0;
	usual = opts->usual_of(opts->history, report->served_by);
	if (!usual.over_ns)
		return 0;
	if (outline_of(&report->summary.service.requests, opts->names, &outline, &backend))
		return -ENOMEM;
	report->change = change_of(&usual, &outline, &backend);
	foreach (finding, &report->findings)
		finding->is_usual = change_excuses(&report->change, finding->kind);
	return 0;
}

bool report_has_news(const struct report *report)
{
	foreach (finding, &report->findings)
		if (!finding->is_usual)
			return true;
	return false;
}

static int judge(struct report *report)
{
	const struct reports_opts *opts = &report->reports->opts;
	struct selection_notes notes = opts->notes;

	/* With keys, each report is of a part on purpose. */
	if (opts->keys.count)
		notes.omissions = NULL;
	if (summary_finish(&report->summary))
		return -ENOMEM;
	if (findings_of(&report->summary, report->reports->interval, opts->names, notes,
			&report->findings))
		return -ENOMEM;
	return compare_with_usual(report);
}

static int fill(struct reports *reports)
{
	struct hash_map by_tid = HASH_MAP_OF(struct thread_report, tid);
	int result = add_threads(reports, &by_tid);

	if (!result)
		result = add_rows(reports, &by_tid);
	hash_map_release(&by_tid);
	if (!result)
		result = add_services(reports);
	reports->items = (struct report **)reports->map.items;
	reports->count = reports->map.count;
	for (size_t i = 0; !result && i < reports->count; i++)
		result = judge(reports->items[i]);
	if (!result)
		rank_reports(reports->items, reports->count);
	return result;
}

int reports_new(const struct interval *interval, const struct reports_opts *opts,
		struct reports **out)
{
	struct reports *reports = malloc(sizeof(*reports));

	if (!reports)
		return -ENOMEM;
	*reports =
		(struct reports){ *opts, interval, .map = HASH_MAP_OF(struct report, entry.slot) };
	if (fill(reports)) {
		reports_free(reports);
		return -ENOMEM;
	}
	*out = reports;
	return 0;
}

void reports_free(struct reports *reports)
{
	if (!reports)
		return;
	foreach_in_map (struct report, report, &reports->map) {
		findings_release(&report->findings);
		summary_release(&report->summary);
		free(report->subject);
		free(report->entry.strings);
	}
	hash_map_release(&reports->map);
	free(reports);
}
