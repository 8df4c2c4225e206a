#include "sched/options.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/units.h"

struct watch_opts watch_defaults(void)
{
	return (struct watch_opts){ .style = {
					    .keys = { { KEY_COMM, KEY_PID }, 2 },
					    .order = { SORT_WAIT, false },
					    .top = TOP_NOT_GIVEN,
					    .bucket_ns = DEFAULT_BUCKET_NS,
					    .size = DEFAULT_ROW_COUNT,
					    .kinds = ALL_KINDS,
				    } };
}

/* Not common_pid, which is a thread's id in a hist trigger and would read here as a process's. */
static const struct option_alias key_aliases[] = {
	{ "common_comm", "comm" }, { "execname", "comm" },
	{ "command", "comm" },	   { "tgid", "pid" },
	{ "lwp", "tid" },	   { "common_cpu", "cpu" },
	{ "psr", "cpu" },	   { "service", "unit" },
	{ "ns", "namespace" },	   { 0 },
};

static int add_key(void *field, const char *text, struct error *err)
{
	struct key_list *keys = field;
	int key = option_choice(option_unalias(text, key_aliases), key_names, err);

	if (key < 0)
		return !option_is(text, "none")
			       ? key
			       : error_input(err,
					     "'none' stands alone; leave it or the other keys out");
	if (key_list_mask(keys) & KEY_BIT(key))
		return error_input(err, "'%s' is listed twice; leave one out", text);
	keys->fields[keys->count++] = key;
	return 0;
}

int option_keys(void *field, const char *text, struct error *err)
{
	((struct key_list *)field)->count = 0;
	return option_is(text, "none") ? 0 : option_list(field, text, add_key, err);
}

static int set_kind(void *field, const char *text, struct error *err)
{
	int kind = option_choice(text, kind_names, err);

	if (kind >= 0)
		*(unsigned int *)field = KIND_BIT(kind);
	return kind;
}

int option_from(void *field, const char *text, struct error *err)
{
	int choice = option_choice(text, (const char *const[]){ "wakeup", "waking", NULL }, err);

	*(bool *)field = choice == 1;
	return choice;
}

int option_size(void *field, const char *text, struct error *err)
{
	return parse_size(text, 1, MAX_ROW_COUNT, field, err);
}

static int set_histogram(void *field, const char *text, struct error *err)
{
	int choice = option_choice(text, (const char *const[]){ "log2", "linear", NULL }, err);

	*(enum histogram_style *)field = choice ? HISTOGRAM_LINEAR : HISTOGRAM_LOG2;
	return choice;
}

static int set_bucket(void *field, const char *text, struct error *err)
{
	struct watch_opts *opts = field;

	opts->bucket_given = true;
	return option_duration(&opts->style.bucket_ns, text, err);
}

/* JSON's names for the figures, and other usual ones. */
static const struct option_alias sort_aliases[] = {
	{ "count", "hitcount" }, { "hits", "hitcount" }, { "waits", "hitcount" },
	{ "sum", "wait" },	 { "total", "wait" },	 { "wait_percent", "wait%" },
	{ "median", "p50" },	 { "p99.9", "p999" },	 { 0 },
};

static const struct option_alias direction_aliases[] = {
	{ "asc", "ascending" },
	{ "desc", "descending" },
	{ 0 },
};

static int set_sort(void *field, const char *text, struct error *err)
{
	static const char *const directions[] = { "ascending", "descending", NULL };
	const char *dot = strrchr(text, '.');
	size_t length = dot && dot[1] != '9' ? (size_t)(dot - text) : strlen(text);
	int direction = 0, choice;
	char name[64];

	if (text[length])
		direction = option_choice(option_unalias(text + length + 1, direction_aliases),
					  directions, err);
	if (direction < 0)
		return direction;
	if (length > strlen("_ns") &&
	    !strncasecmp(text + length - strlen("_ns"), "_ns", strlen("_ns")))
		length -= strlen("_ns");
	snprintf(name, sizeof(name), "%.*s", (int)length, text);
	choice = option_choice(option_unalias(option_unalias(name, sort_aliases), key_aliases),
			       sort_names, err);
	if (choice >= 0)
		*(struct order *)field = (struct order){ choice, direction };
	return choice;
}

static int set_top(void *field, const char *text, struct error *err)
{
	return parse_count(text, 0, UINT32_MAX, field, err);
}

/* runqlat prints histograms, so each of its flags asks for them. */
static int as_runqlat(struct waits_style *style, const char *keys, struct error *err)
{
	if (style->histogram == HISTOGRAM_NONE)
		style->histogram = HISTOGRAM_LOG2;
	return keys ? option_keys(&style->keys, keys, err) : 0;
}

static int set_per_process(void *field, const char *text, struct error *err)
{
	(void)text;
	return as_runqlat(field, "comm,pid", err);
}

static int set_per_thread(void *field, const char *text, struct error *err)
{
	(void)text;
	return as_runqlat(field, "comm,tid", err);
}

static int set_milliseconds(void *field, const char *text, struct error *err)
{
	(void)text;
	((struct waits_style *)field)->in_ms = true;
	return as_runqlat(field, NULL, err);
}

#define AT(member) offsetof(struct watch_opts, member)

const struct option_spec counting_options[] = {
	{ "keys", 0, "LIST", "comm, pid, tid, cpu, cgroup, workload, pod...; or none", option_keys,
	  AT(style.keys) },
	{ "kind", 0, "woken|preempted", "count one kind of wait (default: both)", set_kind,
	  AT(style.kinds) },
	{ "from", 0, "wakeup|waking", "where a woken wait starts (default wakeup)", option_from,
	  AT(from_waking) },
	{ "size", 0, "N", "rows that the kernel holds at once (default 16384)", option_size,
	  AT(style.size) },
	{ 0 },
};

const struct option_spec table_options[] = {
	{ "hist", 0, "log2|linear", "print each row's histogram", set_histogram,
	  AT(style.histogram) },
	{ "bucket", 0, "TIME", "width of the 80 linear buckets (default 1024ns)", set_bucket, 0 },
	{ "sort", 0, "FIELD[.descending]", "wait, hitcount, wait%, run, p50, p99, max or a key",
	  set_sort, AT(style.order) },
	{ "top", 0, "N", "rows in a table; 0 is all (on a terminal: 20)", set_top, AT(style.top) },
	{ "pids", 'P', NULL, "a histogram per process", set_per_process, AT(style) },
	{ "tids", 'L', NULL, "a histogram per thread", set_per_thread, AT(style) },
	{ "milliseconds", 'm', NULL, "histograms in milliseconds", set_milliseconds, AT(style) },
	{ "timestamp", 'T', NULL, "print the time above each table", option_flag,
	  AT(style.timestamp) },
	{ 0 },
};

int watch_options_finish(struct watch_opts *opts, bool json, struct error *err)
{
	struct waits_style *style = &opts->style;
	enum sort_field field = style->order.field;

	if (field >= SORT_FIRST_KEY &&
	    !(key_list_mask(&style->keys) & KEY_BIT(field - SORT_FIRST_KEY)))
		return error_input(err, "--sort: '%s' is not among the keys; add it to --keys",
				   sort_names[field]);
	if (opts->bucket_given && !json && style->histogram == HISTOGRAM_LOG2)
		return error_input(err,
				   "--bucket sets the width of linear buckets; add --hist linear");
	if (opts->bucket_given)
		style->histogram = HISTOGRAM_LINEAR;
	if (json && style->top && style->top != TOP_NOT_GIVEN)
		note("--top shortens tables only: a JSON line keeps every row, so that its counts "
		     "add up");
	return 0;
}

struct collector_opts watch_collector_opts(const struct watch_opts *opts, bool json)
{
	const struct waits_style *style = &opts->style;

	return (struct collector_opts){
		.keys = key_list_mask(&style->keys),
		.kinds = style->kinds,
		.from_waking = opts->from_waking,
		.bucket_ns = json || style->histogram == HISTOGRAM_LINEAR ? style->bucket_ns : 0,
		.row_count = style->size,
	};
}
