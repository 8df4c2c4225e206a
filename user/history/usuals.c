#include "history/usuals.h"

#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "lines/usual.h"

struct minutes {
	uint64_t workload; /* a hash of its name */
	VECTOR(struct minute {
		struct time_span span;
		struct outline outline;
	})
	list;
	bool is_sorted;
};

struct usuals usuals_empty(void)
{
	return (struct usuals){ HASH_MAP_OF(struct minutes, workload) };
}

void usuals_release(struct usuals *usuals)
{
	for (size_t i = 0; i < usuals->workloads.count; i++)
		free(((struct minutes *)usuals->workloads.items[i])->list.items);
	hash_map_release(&usuals->workloads);
}

int usuals_add(struct usuals *usuals, const struct past_line *line)
{
	struct minute minute = { .span = line->span };
	char name[WORKLOAD_NAME_BYTES];
	struct minutes *minutes;
	struct peer_text unused;

	if (line->json.type != LINE_USUAL)
		return 0;
	minute.outline = outline_read(line->json.requests, &unused);
	if (!minute.outline.count)
		return 0;
	field_bytes(line->json.workload, name, sizeof(name));
	minutes = hash_map_find_or_add(&usuals->workloads,
				       &(uint64_t){ hash_bytes(name, strlen(name)) });
	if (!minutes || !vector_push(&minutes->list, minute))
		return -ENOMEM;
	minutes->is_sorted = false;
	return 0;
}

struct loading {
	struct usuals *usuals;
	struct error *err;
};

static int load_line(const struct past_line *line, void *context)
{
	struct loading *loading = context;

	return usuals_add(loading->usuals, line) ? error_no_memory(loading->err) : 0;
}

static void name_bad_file(const char *path, const char *problem, void *context)
{
	(void)context;
	note("%s: %s", path, problem);
}

int usuals_load(struct usuals *usuals, const char *directory, struct error *err)
{
	const struct history_visitor visitor = { load_line, name_bad_file,
						 &(struct loading){ usuals, err } };

	if (!directory && access(DEFAULT_HISTORY_DIR, R_OK | X_OK))
		return 0;
	return history_read(directory ? directory : DEFAULT_HISTORY_DIR,
			    span_ending_at(clock_ns(CLOCK_REALTIME), USUAL_WINDOW_NS), &visitor,
			    err);
}

static int quickest_first(const void *a, const void *b)
{
	return COMPARE(((const struct minute *)a)->outline.p99_ns,
		       ((const struct minute *)b)->outline.p99_ns);
}

/* The last minute of a serve that was stopped is short, so each counts by its length. */
struct usual usuals_find(struct usuals *usuals, const char *workload, struct time_span incident)
{
	uint64_t key = hash_bytes(workload, strnlen(workload, WORKLOAD_NAME_BYTES - 1)), ns = 0;
	struct minutes *minutes = hash_map_find(&usuals->workloads, &key);
	struct usual usual = { 0 };

	if (!minutes)
		return usual;
	if (!minutes->is_sorted)
		vector_sort(&minutes->list, quickest_first);
	minutes->is_sorted = true;
	foreach (minute, &minutes->list)
		usual.over_ns +=
			spans_overlap(minute->span, incident) ? 0 : span_length(minute->span);
	foreach (minute, &minutes->list) {
		if (spans_overlap(minute->span, incident) || ns > usual.over_ns / 2)
			continue;
		usual.outline = minute->outline;
		ns += span_length(minute->span) + 1;
	}
	return usual;
}

struct usual usual_of_workload(void *usuals, const char *workload)
{
	return usuals_find(usuals, workload, (struct time_span){ 0 });
}
