#include "cli/session_options.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/stray_pid.h"
#include "sys/workload_paths.h"

#define SHORTEST_INTERVAL_NS NS_PER_MS

static int add_id(void *field, const char *text, struct error *err)
{
	struct id_list *list = field;
	uint64_t id;

	if (parse_number(text, 1, INT32_MAX, &id, err))
		return -EINVAL;
	for (unsigned int i = 0; i < list->count; i++)
		if (list->ids[i] == id)
			return 0;
	if (list->count == SELECT_MAX_IDS)
		return error_input(err,
				   "at most %d ids can be listed; select more with --comm or -c",
				   SELECT_MAX_IDS);
	list->ids[list->count++] = id;
	return 0;
}

static int set_ids(void *field, const char *text, struct error *err)
{
	return option_list(field, text, add_id, err);
}

/* -p and --children may come in either order. */
static int set_pids(void *field, const char *text, struct error *err)
{
	struct selection *whom = field;

	return set_ids(whom->has_children ? &whom->ancestors : &whom->pids, text, err);
}

static int set_children(void *field, const char *text, struct error *err)
{
	struct selection *whom = field;

	(void)text;
	(void)err;
	if (!whom->has_children)
		whom->ancestors = whom->pids;
	whom->pids.count = 0;
	whom->has_children = true;
	return 0;
}

static int add_cpu_range(void *field, const char *text, struct error *err)
{
	struct selection *selection = field;
	uint64_t first, last;

	if (parse_range(text, SELECT_MAX_CPUS - 1, &first, &last, err))
		return -EINVAL;
	selection->by_cpu = true;
	for (; first <= last; first++)
		selection->cpus[first / 8] |= 1 << first % 8;
	return 0;
}

static int set_cpus(void *field, const char *text, struct error *err)
{
	return option_list(field, text, add_cpu_range, err);
}

/* A name may be given as we print it. `text` is part of argv, so it can be changed. */
static void unescape_name(const char *text, bool is_unit)
{
	const char *backslash = strstr(text, "\\x5c");

	/* In a unit's name we print one before each x. Any other is systemd's own. */
	if (!(is_unit || workload_form(text) == FORM_OF_UNIT) || !backslash || backslash[4] == 'x')
		text_unescape((char *)text);
}

static int set_name(void *field, const char *text, struct error *err)
{
	unescape_name(text, false);
	return option_once(field, text, err);
}

static int set_unit(void *field, const char *text, struct error *err)
{
	unescape_name(text, true);
	return option_once(field, text, err);
}

/* Stands for the selectors that the form of the name calls for. */
static int set_workload(void *field, const char *text, struct error *err)
{
	struct selection *whom = field;
	char *container;

	unescape_name(text, false);
	switch (workload_form(text)) {
	case FORM_OF_UNIT:
		return option_once(&whom->unit, text, err);
	case FORM_OF_CONTAINER:
		return option_once(&whom->container, text, err);
	case FORM_OF_POD:
		container = strrchr(text, '/');
		*container++ = '\0';
		return option_once(&whom->pod, text, err)
			       ?: option_once(&whom->container, container, err);
	case FORM_OF_PROCESS:
		break;
	}
	whom->target_is_bare = true;
	return option_once(&whom->target, text, err);
}

static int set_interval(void *field, const char *text, struct error *err)
{
	if (option_seconds(field, text, err))
		return -EINVAL;
	if (*(uint64_t *)field < SHORTEST_INTERVAL_NS)
		return error_input(err, "'%s' is too short to report in; give 1ms or more", text);
	return 0;
}

#define AT(member) offsetof(struct session_opts, member)

const struct option_spec selector_options[] = {
	{ "pid", 'p', "PID,...", "these processes, with all their threads", set_pids,
	  AT(selection) },
	{ "children", 0, NULL, "with -p: also their descendants, present and later", set_children,
	  AT(selection) },
	{ "tid", 't', "TID,...", "these threads", set_ids, AT(selection.tids) },
	{ "comm", 0, "GLOB", "threads whose name matches", option_once, AT(selection.comm) },
	{ "process", 0, "GLOB", "processes whose name matches, with all their threads", option_once,
	  AT(selection.process) },
	{ "unit", 0, "NAME", "this systemd unit", set_unit, AT(selection.unit) },
	{ "pod", 0, "[NAMESPACE/]NAME", "this Kubernetes pod", set_name, AT(selection.pod) },
	{ "container", 0, "NAME|ID", "containers of this name, or the one whose id starts so",
	  set_name, AT(selection.container) },
	{ "workload", 0, "NAME", "this workload, by the name that a report gives it", set_workload,
	  AT(selection) },
	{ "cgroup", 'c', "PATH", "this cgroup and its descendants", set_name,
	  AT(selection.cgroup) },
	{ "cpu", 0, "LIST", "these CPUs, as in 0,2-3", set_cpus, AT(selection) },
	{ "host-root", 0, "DIR", "where the host's files are mounted, for pods' names", option_text,
	  AT(selection.host_root) },
	{ 0 },
};

const struct option_spec machine_options[] = {
	{ "all", 'a', NULL, "with CMD: measure the whole machine meanwhile", option_flag, AT(all) },
	{ 0 },
};

const struct option_spec command_options[] = {
	{ "user", 0, "NAME", "run CMD as this user", option_text, AT(user) },
	{ 0 },
};

const struct option_spec interval_options[] = {
	{ "interval", 'i', "TIME", "report each interval, as in 10ms or 1.5s", set_interval,
	  AT(interval_ns) },
	{ 0 },
};

const struct option_spec run_options[] = {
	{ "duration", 'd', "TIME", "stop after this long", option_seconds, AT(duration_ns) },
	{ "json", 0, NULL, "print one JSON object a line", option_flag, AT(json) },
	{ "output", 'o', "FILE", "write the report to this file", option_text, AT(output) },
	{ 0 },
};

static int take_words(struct session_opts *opts, char **words, int count, struct error *err)
{
	if (count <= 0)
		return 0;
	if (count > 2 && opts->selection.pids.count && !words[2][strspn(words[2], "0123456789")])
		return error_input(err,
				   "'%s' is not expected here; for several pids, quote the list or "
				   "join it with commas, as in -p \"$(pidof NAME)\" or -p %u,%s",
				   words[2], opts->selection.pids.ids[0], words[0]);
	if (count > 2 || !strchr(".0123456789", *words[0]))
		return error_input(
			err, "'%s' is not expected here; to run a command, put '--' before it",
			words[strchr(".0123456789", *words[0]) ? 2 : 0]);
	note_if_pid(words[0], &opts->selection.pids);
	if (opts->interval_ns)
		return error_input(err,
				   "both -i and '%s' give an interval; keep one, and stop with -d",
				   words[0]);
	if (set_interval(&opts->interval_ns, words[0], err)) {
		error_prefix(err, "INTERVAL: ");
		return -EINVAL;
	}
	if (count == 2 && option_count(&opts->count, words[1], err)) {
		error_prefix(err, "COUNT: ");
		return -EINVAL;
	}
	return 0;
}

int session_options_finish(struct session_opts *opts, const struct arguments *args, int first_word,
			   struct error *err)
{
	struct selection *selection = &opts->selection;

	opts->command = args->command;
	selection->command = opts->command ? opts->command[0] : NULL;
	selection->by_descent = opts->command && !opts->all;
	if (opts->user && !opts->command)
		return error_input(err, "--user names who runs a command; add '-- CMD'");
	if (selection->by_descent &&
	    (selection->pids.count || selection->tids.count || selection->ancestors.count))
		return error_input(
			err,
			"a new command has none of the ids of -p or -t; give one or the other%s",
			opts->lacks_all ? "" : ", or add -a to measure those while it runs");
	return take_words(opts, args->words + first_word, args->count - first_word, err);
}

void set_target(struct selection *whom, const char *word)
{
	unescape_name(word, false);
	whom->target = word;
}

int take_target(struct session_opts *opts, const struct arguments *args)
{
	const char *word = args->count ? args->words[0] : "";
	struct error ignored;
	uint64_t ns;

	/* A number that is written wrongly should be called that. */
	if (opts->selection.target || !word[strspn(word, "0123456789.,:+- ")] ||
	    !parse_duration(word, NS_PER_S, &ns, &ignored))
		return 0;
	set_target(&opts->selection, word);
	return 1;
}
