#include "lines/open_waits.h"

#include "explain/thresholds.h"

enum {
	OPEN_WAITS_LISTED = 10
};

static int longest_first(const void *left, const void *right)
{
	const struct thread_times *a = *(void *const *)left, *b = *(void *const *)right;

	return a->open_ns != b->open_ns ? COMPARE(b->open_ns, a->open_ns) : COMPARE(a->key, b->key);
}

/* Returns how many have waited for at least `least_ns`. */
static size_t sort_threads(struct hash_map *threads, uint64_t least_ns)
{
	size_t count = 0;

	if (threads->count)
		qsort(threads->items, threads->count, sizeof(void *), longest_first);
	while (count < threads->count &&
	       ((const struct thread_times *)threads->items[count])->open_ns >= least_ns)
		count++;
	return count;
}

void open_waits_print(FILE *out, struct interval *interval)
{
	size_t count = sort_threads(&interval->threads, STARVED_NS);

	if (count)
		fputs("\nStill waiting for a CPU, and not counted above:\n", out);
	for (size_t i = 0; i < MIN(count, OPEN_WAITS_LISTED); i++) {
		const struct thread_times *times = interval->threads.items[i];

		fputs("    ", out);
		text_print(out, times->who.comm, COMM_SIZE, COMM_SIZE);
		fprintf(out, " pid %7u  tid %7u  for %s\n", times->who.pid, times->who.tid,
			format_duration(times->open_ns).text);
	}
	if (count > OPEN_WAITS_LISTED)
		fprintf(out, "    and %zu more\n", count - OPEN_WAITS_LISTED);
}

void open_wait_json(struct json *json, const struct identity *who, uint64_t ns)
{
	json_begin_object(json, NULL);
	json_name(json, "comm", who->comm, COMM_SIZE);
	json_uint(json, "pid", who->pid);
	json_uint(json, "tid", who->tid);
	json_uint(json, "ns", ns);
	json_end_object(json);
}

void open_waits_json(struct json *json, struct interval *interval)
{
	size_t count = sort_threads(&interval->threads, OPEN_WAIT_NS);

	json_begin_array(json, "open_waits");
	for (size_t i = 0; i < count; i++) {
		const struct thread_times *times = interval->threads.items[i];

		open_wait_json(json, &times->who, times->open_ns);
	}
	json_end_array(json);
}
