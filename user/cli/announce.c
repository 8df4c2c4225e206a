#include "cli/announce.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

static void describe_ids(const char *singular, const char *plural, const struct id_list *list)
{
	if (list->count == 1)
		fprintf(stderr, " of %s %u", singular, list->ids[0]);
	else if (list->count)
		fprintf(stderr, " of %u %s", list->count, plural);
}

static void describe_name(const char *label, const char *name)
{
	if (!name)
		return;
	fprintf(stderr, " %s '", label);
	text_print_message(stderr, name);
	fputc('\'', stderr);
}

void announce(const char *what, const struct session_opts *opts, const struct selector *selector)
{
	const struct selection *whom = &opts->selection;

	fputs("Tracing ", stderr);
	text_print_message(stderr, what);
	describe_ids("process", "processes", &whom->pids);
	describe_ids("thread", "threads", &whom->tids);
	describe_name("of", whom->by_descent ? opts->command[0] : NULL);
	describe_name("of threads named", whom->comm);
	describe_name("in cgroup", whom->cgroup);
	if (whom->by_cpu)
		fputs(" on the chosen CPUs", stderr);
	if (selector_in_pid_namespace(selector))
		fputs(" in this pid namespace", stderr);
	if (opts->interval_ns)
		fprintf(stderr, ", a report every %s",
			format_exact_duration(opts->interval_ns).text);
	if (opts->count)
		fprintf(stderr, ", %" PRIu64 " in all", opts->count);
	if (opts->duration_ns)
		fprintf(stderr, ", for %s", format_exact_duration(opts->duration_ns).text);
	if (opts->command)
		fprintf(stderr, "%s until the command ends.\n", opts->duration_ns ? " or" : ",");
	else
		fputs("; Ctrl-C ends it.\n", stderr);
}
